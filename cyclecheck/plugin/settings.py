"""The options of a run, checked and parsed once."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from cyclecheck.plugin.options import SETTINGS, flag, given_options, is_requested

_CHOICES = {
    "device": ("auto", "ipu", "host"),
    "clock": ("auto", "pmu", "tsc", "cpu-time"),
    "ipu_version": ("ipu2", "ipu21", "ipu1"),
}


@dataclass(frozen=True)
class Settings:
    device: str
    clock: str
    start: Path  # where pytest was run, whatever directory a test has since changed to
    folder: Path
    baseline: str
    wait_seconds: float
    ipu_version: str
    strict: bool
    labels: list[str]
    resume: str | None
    compile_only: bool
    gateway_mode: bool
    as_popart: bool
    requested: bool


def read_settings(config: pytest.Config) -> Settings:
    given = given_options(config)
    values = {
        name: given[name] or config.getini(f"cycle_{name}") or default
        for name, (default, _, _) in SETTINGS.items()
    }
    if given["as_popart"]:
        values["device"] = given["device"] if given["device"] == "ipu" else "host"
    _check({**given, **values})

    def path(name: str) -> Path:
        """A path in the ini file starts from that file, and any other from where pytest was run."""
        in_ini = config.getini(f"cycle_{name}") and not given[name]
        base = config.inipath.parent if in_ini and config.inipath else config.invocation_params.dir
        return base / Path(values[name]).expanduser()

    baseline_is_path = values["baseline"] not in ("", "last") and path("baseline").exists()
    return Settings(
        device=values["device"],
        clock=values["clock"],
        start=config.invocation_params.dir,
        folder=path("dir"),
        baseline=str(path("baseline")) if baseline_is_path else values["baseline"],
        wait_seconds=float(values["wait"]),
        ipu_version=values["ipu_version"],
        strict=given["strict"] or config.getini("cycle_strict"),
        labels=given["label"] or [],
        resume=given["resume"],
        compile_only=given["compile_only"],
        gateway_mode=given["gateway_mode"],
        as_popart=given["as_popart"],
        requested=is_requested(config),
    )


def _check(values: dict[str, Any]) -> None:
    for name, choices in _CHOICES.items():
        if values[name] not in choices:
            raise pytest.UsageError(
                f"{flag(name)} must be {'|'.join(choices)}, not {values[name]!r}."
            )
    if not values["wait"].replace(".", "", 1).isdecimal():
        raise pytest.UsageError(f"--cycle-wait is a number of seconds, not {values['wait']!r}.")
    if values["as_popart"] and values["device"] == "ipu":
        raise pytest.UsageError("--cycle-as-popart runs on the host. Drop --cycle-device=ipu.")
    if values["compile_only"] and (values["device"] == "host" or values["resume"]):
        raise pytest.UsageError(
            "--cycle-compile-only compiles for an IPU and measures nothing, so it goes with "
            "neither the host nor --cycle-resume."
        )
