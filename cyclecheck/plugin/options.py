"""The command-line options and ini keys, parsed once."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import pytest

_DEVICES = ("auto", "ipu", "host")
_CLOCKS = ("auto", "pmu", "tsc", "cpu-time")
# Each is both --cycle-NAME and the ini key cycle_NAME: its default, its metavar and its help.
_VALUED = {
    "device": ("auto", "|".join(_DEVICES), "auto takes the host only with no sign of an IPU"),
    "clock": ("auto", "|".join(_CLOCKS), "what counts on the host; auto takes the best that opens"),
    "dir": ("reports", "DIR", "where run folders are written"),
    "wait": ("600", "SECONDS", "how long a test waits for a busy IPU"),
}
_STRICT = "fail on auto taking the host, too few IPUs, an inconclusive verdict, or nothing measured"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cyclecheck")
    for name, (default, metavar, text) in _VALUED.items():
        group.addoption(f"--cycle-{name}", metavar=metavar, help=f"{text} (default: {default})")
        parser.addini(f"cycle_{name}", text)
    group.addoption("--cycle-strict", action="store_true", default=None, help=_STRICT)
    parser.addini("cycle_strict", _STRICT, type="bool", default=False)
    group.addoption(
        "--cycle-as-popart",
        action="store_true",
        default=None,
        help="make `import popart` give cyclecheck's host runtime",
    )


class Settings(NamedTuple):  # not a dataclass, which would take a millisecond to define
    device: str
    clock: str
    folder: Path
    wait_seconds: float
    strict: bool
    as_popart: bool
    requested: bool  # the command line shows that this run is for us, before any test is collected


def read_settings(config: pytest.Config) -> Settings:
    def value(name: str) -> Any:
        return config.getoption(f"cycle_{name}") or config.getini(f"cycle_{name}")

    device, clock, folder, wait = (value(name) or _VALUED[name][0] for name in _VALUED)
    for name, given, choices in (("device", device, _DEVICES), ("clock", clock, _CLOCKS)):
        if given not in choices:
            raise pytest.UsageError(f"--cycle-{name} must be {'|'.join(choices)}, not {given!r}.")
    if not str(wait).replace(".", "", 1).isdecimal():
        raise pytest.UsageError(f"--cycle-wait must be a number of seconds, not {wait!r}.")
    as_popart = bool(config.getoption("cycle_as_popart"))
    if as_popart and device == "ipu":
        raise pytest.UsageError("--cycle-as-popart runs on the host. Drop --cycle-device=ipu.")
    from_ini = config.getini("cycle_dir") and not config.getoption("cycle_dir")
    base = config.inipath.parent if from_ini and config.inipath else config.invocation_params.dir
    flags = [f"cycle_{name}" for name in (*_VALUED, "strict", "as_popart")]
    return Settings(
        device="host" if as_popart else device,
        clock=clock,
        folder=base / Path(folder).expanduser(),
        wait_seconds=float(wait),
        strict=bool(value("strict")),
        as_popart=as_popart,
        requested=any(map(config.getoption, flags))
        or config.getoption("markexpr").split()[:1] == ["requires_ipu"],
    )
