"""The command-line options and ini keys, parsed once."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, NamedTuple

import pytest

_CHOICES = {
    "device": ("auto", "ipu", "host"),
    "clock": ("auto", "pmu", "tsc", "cpu-time"),
    "ipu_version": ("ipu2", "ipu21", "ipu1"),
}
# Each is an ini key, cycle_NAME, as well as a flag: its default, its metavar and its help.
_SETTINGS = {
    "device": (
        "auto",
        "DEVICE",
        "auto, ipu or host; auto takes the host only with no sign of an IPU",
    ),
    "clock": ("auto", "CLOCK", "what counts on the host: auto, pmu, tsc or cpu-time"),
    "dir": ("reports", "DIR", "where run folders are written"),
    "baseline": ("", "last|RUN|FILE", "fail tests that have regressed against this"),
    "wait": ("600", "SECONDS", "how long a test waits for a busy IPU"),
    "ipu_version": ("ipu2", "NAME", "what --cycle-compile-only compiles for: ipu1, ipu2 or ipu21"),
}
_STRICT = "leave no way to pass by accident: a fallback, a gap or an undecided result fails"
_FLAGS: dict[str, dict[str, Any]] = {
    "strict": {"action": "store_true", "help": _STRICT},
    "label": {"action": "append", "metavar": "KEY=VALUE", "help": "keep a history of its own"},
    "resume": {"metavar": "last|RUN", "help": "measure only what that run is missing"},
    "compile_only": {"action": "store_true", "help": "fill the executable cache, with no IPU"},
    "gateway_mode": {"action": "store_true", "help": "compile for IPUs behind a gateway"},
    "as_popart": {"action": "store_true", "help": "make `import popart` give the host runtime"},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cyclecheck")
    for name, (default, metavar, text) in _SETTINGS.items():
        shown = f"{text} (default: {default})" if default else text
        group.addoption(_flag(name), metavar=metavar, help=shown)
        parser.addini(f"cycle_{name}", shown)
    parser.addini("cycle_strict", _STRICT, type="bool", default=False)
    for name, keywords in _FLAGS.items():
        group.addoption(_flag(name), **keywords)


class Settings(NamedTuple):  # not a dataclass, which would take a millisecond to define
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
    requested: bool  # the command line shows that this run is for us, before any test is collected


def read_settings(config: pytest.Config) -> Settings:
    given = {name: config.getoption(f"cycle_{name}") for name in (*_SETTINGS, *_FLAGS)}
    values = {
        name: given[name] or config.getini(f"cycle_{name}") or default
        for name, (default, _, _) in _SETTINGS.items()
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
        requested=any(given.values()) or selects_ours(config.getoption("markexpr")),
    )


def selects_ours(markexpr: str) -> bool:
    return markexpr.split()[:1] == ["requires_ipu"]


def with_outside_paths_joined(arguments: list[str], cwd: Path) -> list[str]:
    """`--cycle-dir /elsewhere` as `--cycle-dir=/elsewhere`, if that exists."""
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in map(_flag, ("dir", "baseline", "resume")):
            path = Path(os.path.normpath(cwd / argument))
            if path.exists() and cwd not in (path, *path.parents):
                argument = f"{joined.pop()}={argument}"
        joined.append(argument)
    return joined


def _check(values: dict[str, Any]) -> None:
    for name, choices in _CHOICES.items():
        if values[name] not in choices:
            raise pytest.UsageError(
                f"{_flag(name)} must be {'|'.join(choices)}, not {values[name]!r}."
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


def _flag(name: str) -> str:
    return f"--cycle-{name.replace('_', '-')}"
