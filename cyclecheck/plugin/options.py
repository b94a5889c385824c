"""The command-line options and ini keys, as pytest is told of them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import pytest

from cyclecheck.clocks import NAMES

# Each is an ini key, cycle_NAME, as well as a flag: its default, its metavar and its help.
SETTINGS = {
    "device": (
        "auto",
        "DEVICE",
        "auto, ipu or host; auto takes the host only with no sign of an IPU",
    ),
    "clock": ("auto", "CLOCK", f"what counts on the host: auto, {', '.join(NAMES)}"),
    "clock_mhz": ("", "MHZ", "the IPU's clock rate, where it cannot be read"),
    "dir": ("reports", "DIR", "where run folders are written"),
    "baseline": ("", "last|RUN|FILE", "fail tests that have regressed against this"),
    "threshold": (
        "",
        "SHARE",
        "the rise that the gate calls a regression (default: 0.01)",
    ),
    "wait": ("600", "SECONDS", "how long a test waits for a busy IPU"),
    "ipu_version": ("ipu2", "NAME", "what --cycle-compile-only compiles for: ipu1, ipu2 or ipu21"),
}
# These are ini keys too, which are true or false.
SWITCHES = {
    "strict": "leave no way to pass by accident: a fallback, a gap or an undecided result fails",
    "memory": "store and gate the memory of every measurement",
}
_FLAGS: dict[str, dict[str, Any]] = {
    **{name: {"action": "store_true", "help": text} for name, text in SWITCHES.items()},
    "label": {"action": "append", "metavar": "KEY=VALUE", "help": "keep a history of its own"},
    "profile": {"action": "store_true", "help": "store each operator's cost with every result"},
    "resume": {"metavar": "last|RUN", "help": "measure only what that run is missing"},
    "compile_only": {"action": "store_true", "help": "fill the executable cache, with no IPU"},
    "gateway_mode": {"action": "store_true", "help": "compile for IPUs behind a gateway"},
    "as_popart": {"action": "store_true", "help": "make `import popart` give the host runtime"},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cyclecheck")
    for name, (default, metavar, text) in SETTINGS.items():
        shown = f"{text} (default: {default})" if default else text
        group.addoption(flag(name), metavar=metavar, help=shown)
        parser.addini(f"cycle_{name}", shown)
    for name, text in SWITCHES.items():
        parser.addini(f"cycle_{name}", text, type="bool", default=False)
    for name, keywords in _FLAGS.items():
        group.addoption(flag(name), **keywords)


def given_options(config: pytest.Config) -> dict[str, Any]:
    return {name: config.getoption(f"cycle_{name}") for name in (*SETTINGS, *_FLAGS)}


def is_requested(config: pytest.Config) -> bool:
    """Whether the command line shows that this run is for us, before any test is collected."""
    return any(given_options(config).values()) or selects_ours(config.getoption("markexpr"))


def is_configured(config: pytest.Config) -> bool:
    return any(config.getini(f"cycle_{name}") for name in (*SETTINGS, *SWITCHES))


def selects_ours(markexpr: str) -> bool:
    return markexpr.split()[:1] == ["requires_ipu"]


def with_outside_paths_joined(arguments: list[str], cwd: Path) -> list[str]:
    """`--cycle-dir /elsewhere` as `--cycle-dir=/elsewhere`, if that exists."""
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in map(flag, ("dir", "baseline", "resume")):
            path = Path(os.path.normpath(cwd / argument))
            if path.exists() and cwd not in (path, *path.parents):
                argument = f"{joined.pop()}={argument}"
        joined.append(argument)
    return joined


def flag(name: str) -> str:
    return f"--cycle-{name.replace('_', '-')}"
