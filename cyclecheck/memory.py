"""How much memory is left, so that what cannot fit is refused before the system kills us."""

from __future__ import annotations

import gc
import os
import re
import resource
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator, NamedTuple

from cyclecheck.errors import InputError

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_STATUS, _MEMINFO = Path("/proc/self/status"), Path("/proc/meminfo")
_ULIMITS = {"-v": (resource.RLIMIT_AS, "VmSize"), "-d": (resource.RLIMIT_DATA, "VmData")}
_NEGLIGIBLE = 2**20


class _Cap(NamedTuple):
    where: str
    size: int
    used: int
    counts_addresses: bool = False  # even those that have never been written to


def require_memory(
    size: int, task: str, cure: str, *, reserved: int = 0, error: type[Exception] = InputError
) -> None:
    """Raise unless `size` more bytes fit. `reserved` of them have addresses already."""
    for cap in _caps() if size > _NEGLIGIBLE else ():
        left = max(cap.size - cap.used, 0) + (reserved if cap.counts_addresses else 0)
        if size > left:
            raise error(
                f"{task} needs {format_bytes(size)} of memory, and {format_bytes(left)} of "
                f"{format_bytes(cap.size)} is left {cap.where}. {cure}"
            )


def memory_limit() -> int | None:
    """The most that this process could hold, counting what it holds already."""
    return min((cap.size for cap in _caps()), default=None)


@contextmanager
def without_collecting() -> Iterator[None]:
    """Python's collector of reference cycles is off meanwhile."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def format_bytes(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if abs(size) < 1024:
            return f"{size:.4g} {unit}"
        size /= 1024
    return f"{size:.4g} TiB"


def _caps() -> list[_Cap]:
    """The tightest first."""
    own, machine = _figures(_STATUS), _figures(_MEMINFO)
    held = own.get("RssAnon", 0)
    caps = [_Cap("under the cgroup's limit", size, held) for size in _cgroup_limits()]
    if "MemAvailable" in machine:
        caps.append(_Cap("on this machine", machine["MemAvailable"] + held, held))
    with suppress(ValueError, OSError):
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        caps.append(_Cap("on this machine", total, held))
    for flag, (kind, figure) in _ULIMITS.items():
        if (size := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            caps.append(_Cap(f"under `ulimit {flag}`", size, own.get(figure, 0), True))
    return sorted(caps, key=lambda cap: cap.size - cap.used)


def _figures(path: Path) -> dict[str, int]:
    with suppress(OSError):
        found = re.findall(rb"(\w+):\s*(\d+) kB", path.read_bytes())
        return {name.decode(): int(size) * 1024 for name, size in found}
    return {}


def _cgroup_limits() -> list[int]:
    """The limits that a container or a batch scheduler has set, at any level above us."""
    files = []
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controller, path = line.split(":", 2)
            name = "memory.limit_in_bytes" if controller else "memory.max"
            group = Path(path.lstrip("/"))
            files += [_CGROUPS / controller / level / name for level in (group, *group.parents)]
    limits = []
    for file in files:
        with suppress(OSError, ValueError):
            limits.append(int(file.read_text()))
    return limits
