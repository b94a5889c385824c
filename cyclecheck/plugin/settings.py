"""The options of a run, checked and parsed once."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from cyclecheck.clocks import NAMES
from cyclecheck.plugin.options import SETTINGS, SWITCHES, flag, given_options, is_requested
from cyclecheck.plugin.selection import selection_of

_CHOICES = {
    "device": ("auto", "ipu", "host"),
    "clock": ("auto", *NAMES),
    "ipu_version": ("ipu2", "ipu21", "ipu1"),
}


@dataclass(frozen=True)
class RunOptions:
    """Each is named as its flag is."""

    device: str
    clock: str
    clock_mhz: float | None
    start: Path  # where pytest was run, whatever directory a test has since changed to
    dir: Path
    baseline: str
    threshold: float | None
    wait: float  # seconds
    ipu_version: str
    strict: bool
    label: list[str]
    profile: bool
    memory: bool
    resume: str | None
    compile_only: bool
    gateway_mode: bool
    as_popart: bool
    requested: bool
    selection: str | None  # the tests that were asked for

    @property
    def stores_results(self) -> bool:
        return self.memory or not self.compile_only


def read_settings(config: pytest.Config) -> RunOptions:
    given = given_options(config)
    values: dict[str, Any] = {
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
    values.update(
        start=config.invocation_params.dir,
        baseline=str(path("baseline")) if baseline_is_path else values["baseline"],
        dir=path("dir"),
        clock_mhz=float(values["clock_mhz"] or 0) or None,
        threshold=float(values["threshold"]) if values["threshold"] else None,
        wait=float(values["wait"]),
        label=given["label"] or [],
        **{name: given[name] or config.getini(f"cycle_{name}") for name in SWITCHES},
    )
    asked = {"requested": is_requested(config), "selection": selection_of(config)}
    return RunOptions(**{**given, **values, **asked})


def _check(values: dict[str, Any]) -> None:
    for name, choices in _CHOICES.items():
        if values[name] not in choices:
            raise pytest.UsageError(
                f"{flag(name)} must be {'|'.join(choices)}, not {values[name]!r}."
            )
    if not values["wait"].replace(".", "", 1).isdecimal():
        raise pytest.UsageError(f"--cycle-wait is a number of seconds, not {values['wait']!r}.")
    share = values["threshold"] or "0"
    if not (share.replace(".", "", 1).isdecimal() and float(share) < 100):
        raise pytest.UsageError(
            f"--cycle-threshold is a share, such as 0.005 for 0.5%, not {share!r}."
        )
    mhz = values["clock_mhz"] or "1850"
    if not (mhz.replace(".", "", 1).isdecimal() and 1 <= float(mhz) < 100_000):
        raise pytest.UsageError(f"--cycle-clock-mhz is a rate in MHz, such as 1850, not {mhz!r}.")
    if values["as_popart"] and values["device"] == "ipu":
        raise pytest.UsageError("--cycle-as-popart runs on the host. Drop --cycle-device=ipu.")
    if values["compile_only"] and (values["device"] == "host" or values["resume"]):
        raise pytest.UsageError(
            "--cycle-compile-only compiles for an IPU and measures nothing, so it goes with "
            "neither the host nor --cycle-resume."
        )
