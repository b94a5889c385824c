"""The Valgrind that is installed: where it is, which version, and what processor it presents."""

from __future__ import annotations

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from cyclecheck.errors import DeviceError

_FIRST_FAST = (3, 23)  # 3.20 is slow, and those in between are untried
_HOW_TO_GET = (
    "Install Valgrind {}.{} or later, with `conda install -c conda-forge valgrind` or from "
    "valgrind.org or your distribution, and put it on PATH".format(*_FIRST_FAST)
)


@dataclass(frozen=True)
class Valgrind:
    path: Path
    version: str
    architecture: str
    instruction_set: str

    @property
    def vgdb(self) -> Path:
        return self.path.with_name("vgdb")

    @property
    def warning(self) -> str | None:
        if tuple(map(int, self.version.split(".")[:2])) >= _FIRST_FAST:
            return None
        return (
            f"This Valgrind ({self.version}) runs matrix products 20 to 40 times slower than "
            f"recent ones. {_HOW_TO_GET}."
        )


def find_valgrind() -> Valgrind:
    found = shutil.which("valgrind")
    if found is None:
        raise unusable(f"it needs Valgrind, which is not on PATH. {_HOW_TO_GET}.")
    path = Path(found).resolve()
    command = [str(path), "--command-line-only=yes", "--tool=none", "--vgdb=no", "-v", "/bin/true"]
    try:
        said = subprocess.run(command, capture_output=True, text=True, errors="replace").stderr
    except OSError as error:
        said = str(error)
    version = re.search(r"Using Valgrind-(\d+(?:\.\d+)+)", said)
    processor = re.search(r"Arch and hwcaps: (\w+), \w+, (\S+)", said)
    if not version or not processor:
        raise unusable(f"{path} does not run. {_HOW_TO_GET}. It said:\n{said.strip()}")
    valgrind = Valgrind(path, version[1], processor[1].lower(), _instruction_set(processor[2]))
    if not valgrind.vgdb.exists():
        raise unusable(f"{valgrind.vgdb} is missing. Some distributions have it in valgrind-gdb.")
    return valgrind


def _instruction_set(capabilities: str) -> str:
    """On x86, Valgrind presents one fixed processor for each level of AVX, whatever is under it."""
    levels = [each for each in capabilities.split("-") if each.startswith("avx")]
    return max(levels, default=capabilities)


def unusable(cause: str) -> DeviceError:
    return DeviceError(f"The instructions clock cannot be used: {cause}")
