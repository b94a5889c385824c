"""Cutting a row of counts into runs. A cut is a list of edges: 0, where each later run begins, and
the length of the row.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import deque
from heapq import heappop, heappush
from itertools import accumulate
from typing import NamedTuple, Sequence, TypeVar

_Count = TypeVar("_Count", int, float)

_REACH = 0.25  # of a run, which a tidier edge may take from it


class _Way(NamedTuple):
    """Edges up to one, and what counts against them. The least is the tidiest."""

    flaws: tuple[int, ...]
    moved: int
    edges: tuple[int, ...]


def even_cut(counts: Sequence[int], runs: int) -> list[int]:
    """No cut into that many runs has a cheaper dearest run. The others are as equal as it lets."""
    sums, length = _sums(counts), len(counts)
    most = _least_dearest(counts, runs)
    earliest = [length]  # from which the last k runs can hold all that is left
    for _ in range(runs - 1):
        earliest.append(bisect_left(sums, sums[earliest[-1]] - most))
    shares = _sums(_capped(counts, runs))
    edges = [0]
    for left in range(runs - 1, 0, -1):
        start = edges[-1]
        low = max(start + 1, earliest[left])
        high = min(length - left, bisect_right(sums, sums[start] + most) - 1)
        aim = shares[start] + (shares[-1] - shares[start]) / (left + 1)
        above = bisect_left(shares, aim, low, high)
        edges.append(min(max(above - 1, low), above, key=lambda edge: abs(shares[edge] - aim)))
    return [*edges, length]


def tidied(
    edges: Sequence[int],
    counts: Sequence[int],
    flaws: Sequence[tuple[int, ...]],
    least: float,
    most: float,
) -> list[int]:
    """The cut near this one whose edges have the least flaws in all.

    Its runs are between `least` and `most`, as this one's must be. `flaws` has a tuple for every
    place where an edge can be, the gravest kind first.
    """
    sums = _sums(counts)
    ways = [_Way(flaws[0], 0, (0,))]
    for before, edge, after in zip(edges, edges[1:], [*edges[2:], edges[-1]]):
        waiting, ways = deque(ways), []
        usable: list[_Way] = []  # a heap
        for place in _near(sums, before, edge, after):
            while waiting and sums[place] - sums[waiting[0].edges[-1]] >= least:
                heappush(usable, waiting.popleft())
            while usable and sums[place] - sums[usable[0].edges[-1]] > most:
                heappop(usable)
            if usable:
                way = usable[0]
                together = tuple(map(sum, zip(way.flaws, flaws[place])))
                moved = way.moved + abs(sums[place] - sums[edge])
                ways.append(_Way(together, moved, (*way.edges, place)))
    return list(ways[0].edges)


def fewest_runs(counts: Sequence[int], most: int) -> int:
    """That hold them all, with none above `most`, which no one count may exceed."""
    runs, held = 1, 0
    for count in counts:
        if held + count > most:
            runs, held = runs + 1, 0
        held += count
    return runs


def _least_dearest(counts: Sequence[int], runs: int) -> int:
    low, high = max(counts), sum(counts)
    while low < high:
        middle = (low + high) // 2
        if fewest_runs(counts, middle) <= runs:
            high = middle
        else:
            low = middle + 1
    return low


def _capped(counts: Sequence[int], runs: int) -> list[float]:
    """A count that overfills a run takes up only that one, so the rest share the other runs."""
    rest = sum(counts)
    for count in sorted(counts, reverse=True):
        if count <= rest / runs:
            break
        rest, runs = rest - count, runs - 1
    return [min(count, rest / runs) for count in counts]


def _near(sums: Sequence[int], before: int, edge: int, after: int) -> range:
    """Where an edge may move to. No two edges have a place in common, and the last one stays."""
    if edge == after:
        return range(edge, edge + 1)
    low = bisect_right(sums, sums[edge] - _REACH * (sums[edge] - sums[before]))
    high = bisect_left(sums, sums[edge] + _REACH * (sums[after] - sums[edge]))
    return range(min(low, edge), max(high, edge + 1))


def _sums(counts: Sequence[_Count]) -> list[_Count]:
    return list(accumulate(counts, initial=0))
