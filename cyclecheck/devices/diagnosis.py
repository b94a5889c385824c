"""What this machine has to measure with, fact by fact."""

from __future__ import annotations

import platform
import sys
from typing import Callable, Iterator

from cyclecheck import __version__, clocks, sdk
from cyclecheck.devices.pool import count_ipus
from cyclecheck.errors import DeviceError


def findings() -> Iterator[tuple[str, str]]:
    """Each topic with what was found, or with what is wrong and its cure."""
    yield "cyclecheck", __version__
    yield "Python", f"{platform.python_version()} at {sys.executable}"
    yield "signs of an IPU", ", ".join(sdk.signs()) or "none"
    yield "popart", attempt(_popart)
    for name in clocks.NAMES:
        yield f"clock {name}", attempt(_clock, name)


def _popart() -> str:
    popart = sdk.import_popart()
    return f"{popart.versionString()} at {sdk.popart_path()}, with {count_ipus(popart)} IPU(s)"


def _clock(name: str) -> str:
    clock = clocks.open_clock(name)
    return f"works, in {clock.unit}" + (f", with {clock.remote}" if clock.remote else "")


def attempt(find: Callable[..., str], *arguments: str) -> str:
    try:
        return find(*arguments)
    except DeviceError as error:
        return " ".join(str(error).splitlines())
