"""Source: the one seam between measuring and judging."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Protocol, Sequence

from cyclecheck.errors import InputError
from cyclecheck.results.footprint import Footprint
from cyclecheck.results.origin import Origin


class Reading(NamedTuple):
    """The memory of one point."""

    footprint: Footprint
    origin: Origin  # in bytes, with a fingerprint of what changes memory
    weights: str | None  # a packed inventory, in which each weight costs its bytes


class Source(Protocol):
    """One point of a measurement. Constructing it checks the settings and holds nothing."""

    @property
    def counters(self) -> Sequence[str]: ...

    @property
    def origin(self) -> Origin:
        """Known once prepared. Its notes may grow while sampling."""

    @property
    def compile_seconds(self) -> float | None:
        """Known once prepared. None if nothing was compiled, as on a hit in the cache."""

    def prepare(self) -> None:
        """Do the slow work, once: take the device and compile."""

    def sample(self) -> dict[str, float]:
        """One reading of every counter, from a run that is warmed up if the device needs that."""

    def memory(self) -> Reading:
        """Once prepared, and after closing too. It runs no step, and may raise NoMemory."""

    def close(self) -> None:
        """Give back whatever is held. Safe at any time, and more than once."""


class WorkloadSource(Source, Protocol):
    """The Source behind a Session, or behind a point of a Sweep."""

    @property
    def framework(self) -> str: ...

    def read(self, counter: str) -> float:
        """One counter of the last sample, without running."""


def last_count(counts: Mapping[str, float], counter: str, label: str) -> float:
    if counter not in counts:
        cure = f"It has {', '.join(counts)}" if counts else "Call run(), with a counter switched on"
        raise InputError(f"{label} has no count of {counter!r} to read. {cure}.")
    return counts[counter]


def closed(label: str) -> InputError:
    return InputError(f"{label} is closed. Measure it before its test or block ends.")
