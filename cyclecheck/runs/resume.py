"""Finding a run to carry on with."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping

from cyclecheck.errors import InputError
from cyclecheck.runs.folder import Run, find_run, list_runs, read_info, read_run
from cyclecheck.runs.writer import current_commit


def run_to_resume(
    name: str, parent: Path, labels: Mapping[str, str], device: str | None = None
) -> Run | None:
    """None if `name` is "last" and there is nothing to go on: then everything is missing."""
    if name == "last":
        run = _last(parent, labels, device)
    elif folder := find_run(name, parent):
        run = read_run(folder)
    else:
        raise InputError(f"--cycle-resume: there is no run {name!r}, here or in {parent}.")
    if run is None:
        return None
    if run.info.compile_only:
        raise InputError(f"{run.folder} only compiled. Start a new run without --cycle-resume.")
    if run.info.labels != labels:
        raise InputError(f"{run.folder} has the labels {run.info.labels}. Give it the same.")
    if not _ran_on(run, device):
        raise InputError(f"{run.folder} did not run on the {device}. Give it the same device.")
    if run.info.commit != current_commit():
        raise InputError(
            f"{run.folder} measured commit {run.info.commit}, and one run must not mix two. Check "
            "that commit out, or start a new run without --cycle-resume."
        )
    return run


def _last(parent: Path, labels: Mapping[str, str], device: str | None) -> Run | None:
    try:
        for folder in reversed(list_runs(parent)):
            info = read_info(folder)
            if (
                info.labels == labels
                and info.by_pytest
                and not info.compile_only
                and _ran_on(run := read_run(folder), device)
            ):
                return run
    except InputError:
        pass  # it may be the run that was meant, and an older one must not stand in for it
    return None


def _ran_on(run: Run, device: str | None) -> bool:
    return device is None or all(r.origin.device in (device, "external") for r in run.results)
