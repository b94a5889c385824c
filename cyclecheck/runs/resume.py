"""Finding a run to carry on with, and the tests that it has no need to measure again."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Mapping

from cyclecheck.errors import InputError
from cyclecheck.runs.folder import Run, TestReport, find_run, list_runs, read_info
from cyclecheck.runs.writer import RunWriter, current_commit


def reopen(name: str, parent: Path, labels: Mapping[str, str]) -> RunWriter | None:
    """None if `name` is "last" and no run got as far as its folder: then everything is missing."""
    folder = _last(parent, labels) if name == "last" else find_run(name, parent)
    if folder is None:
        if name == "last":
            return None
        raise InputError(f"--cycle-resume: there is no run {name!r}, here or in {parent}.")
    info = read_info(folder)
    if info.labels != labels:
        raise InputError(f"{folder} has the labels {info.labels}. Give the same to resume it.")
    if info.commit != current_commit():
        raise InputError(
            f"{folder} measured commit {info.commit}, and one run must not mix two. Check that "
            "commit out, or start a new run without --cycle-resume."
        )
    return RunWriter(folder)


def measured_tests(run: Run) -> dict[str, TestReport]:
    """A test that stored nothing is run again, whatever became of it."""
    tests = run.tests
    return {result.test: tests[result.test] for result in run.results}


def _last(parent: Path, labels: Mapping[str, str]) -> Path | None:
    for folder in reversed(list_runs(parent)):
        with suppress(InputError):  # killed before it had begun, or damaged: nothing to carry on
            info = read_info(folder)
            if info.labels == labels and info.command[:1] == ["pytest"]:
                return folder
    return None
