"""Memory in words. That of the host is never called a tile's, and never said to fit."""

from __future__ import annotations

from collections import defaultdict
from typing import Iterable, Iterator

from cyclecheck.memory import format_bytes
from cyclecheck.results.footprint import Footprint
from cyclecheck.results.result import Result
from cyclecheck.scaling.wording import format_point


def figure(result: Result) -> str:
    """Such as "437 KiB, 70% of a tile", or for a sweep "1.3 MiB to 26 MiB"."""
    fullest = result.fullest
    if fullest and fullest.capacity:
        return f"{format_bytes(fullest.peak)}, {brief(fullest)}"
    return " to ".join(dict.fromkeys(map(format_bytes, (min(result.counts), max(result.counts)))))


def brief(footprint: Footprint) -> str:
    """For a narrow column: such as "70% of a tile" or "26 MiB"."""
    if footprint.capacity:
        return f"{footprint.peak / footprint.capacity:.0%} of a tile"
    return format_bytes(footprint.peak)


def share_free(headroom: float) -> str:
    return f"{headroom:.1%}" if headroom < 0.1 else f"{headroom:.0%}"


def facts(result: Result) -> Iterator[tuple[str, str]]:
    """Of its fullest point, each with its name."""
    fullest = result.fullest
    if fullest is None:
        return
    where = at_fullest(result)
    if fullest.weight_bytes is not None:
        yield f"weights{where}", format_bytes(fullest.weight_bytes)
        yield f"one batch{where}", format_bytes(fullest.peak - fullest.weight_bytes)
    if fullest.capacity:
        yield f"fullest tile{where}", fullest_tile(fullest)
    if fullest.largest:
        sizes = (f"{name} {format_bytes(size)}" for name, size in fullest.largest)
        yield "largest on that tile", ", ".join(sizes)


def at_fullest(result: Result) -> str:
    """Such as " at tokens=512". Empty unless it is a sweep."""
    parameter = result.subject.parameter
    return f" at {parameter}={format_point(result.fullest_point)}" if parameter else ""


def fullest_tile(footprint: Footprint) -> str:
    """Such as "tile 12 of IPU 0 holds 437 KiB of 624 KiB, which leaves 30% free"."""
    ipu, tile = footprint.fullest or (0, 0)
    sizes = f"{format_bytes(footprint.peak)} of {format_bytes(footprint.capacity or 0)}"
    free = share_free(footprint.headroom or 0)
    return f"tile {tile} of IPU {ipu} holds {sizes}, which leaves {free} free"


def absences(absent: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Takes the name of each measurement that has no memory, and the reason. Says each once."""
    names = defaultdict(list)
    for name, reason in absent:
        names[reason].append(name)
    for reason, (first, *others) in names.items():
        more = f" and {len(others)} more" if others else ""
        yield f"No memory was measured for {first}{more}: {reason}"


def absences_among(results: Iterable[Result]) -> Iterator[str]:
    own = (r for r in results if r.counter == "outer" and r.kind != "comparison")
    return absences((r.subject.label, r.memory_error) for r in own if r.memory_error)
