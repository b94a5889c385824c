"""The settings that a failure speaks for, and that therefore need no try.

A setting that is too large rules out those that are larger still, and one that is too slow those
that are slower still. Which way is larger, or slower, is learned for each name from the answers:
every pair of settings that differ in that name alone must agree on it.
"""

from __future__ import annotations

from itertools import combinations
from typing import Mapping, NamedTuple

import numpy as np

from cyclecheck.search.answers import Answer, Limits
from cyclecheck.search.grid import Grid

_LATENCY_SLACK = 0.05  # a step within this share of another, or of the limit, proves nothing


class _Load(NamedTuple):
    """What a setting asks of one resource."""

    figure: float | None
    too_much: bool


def ruled_out(
    grid: Grid, limits: Limits, answers: Mapping[int, Answer], noise: float
) -> dict[int, int]:
    """By row, each untried setting that is ruled out, and the failure that does it."""
    memory = {
        row: _Load(answer.memory, answer.is_too_large)
        for row, answer in answers.items()
        if answer.status != "invalid"
    }
    slack = _LATENCY_SLACK + noise
    latency = {
        row: _Load(answer.seconds, answer.seconds > limits.seconds * (1 + slack))
        for row, answer in answers.items()
        if answer.seconds and limits.seconds
    }
    failures = {**_beyond_failures(grid, latency, slack), **_beyond_failures(grid, memory, 0)}
    return {row: failure for row, failure in failures.items() if row not in answers}


def _beyond_failures(grid: Grid, loads: Mapping[int, _Load], slack: float) -> dict[int, int]:
    directions = _directions(grid, loads, slack)
    passed = [row for row, load in loads.items() if not load.too_much]
    found: dict[int, int] = {}
    for row, load in loads.items():
        if load.too_much:
            moves = np.sign(grid.ranks - grid.ranks[row])
            beyond = ((moves == 0) | (moves == directions)).all(axis=1)
            if not beyond[passed].any():  # or the directions do not hold here
                found.update(dict.fromkeys(np.flatnonzero(beyond).tolist(), row))
    return found


def _directions(grid: Grid, loads: Mapping[int, _Load], slack: float) -> list[int]:
    """For each name, 1 if it raises the load, -1 if it lowers it, and 0 if that is not known."""
    directions = []
    for axis, ordered in enumerate(grid.ordered):
        lines: dict[bytes, list[_Load]] = {}
        for row in sorted(loads):
            lines.setdefault(np.delete(grid.ranks[row], axis).tobytes(), []).append(loads[row])
        seen = {_change(*pair, slack) for line in lines.values() for pair in combinations(line, 2)}
        seen.discard(0)
        directions.append(seen.pop() if ordered and len(seen) == 1 else 0)
    return directions


def _change(lower: _Load, higher: _Load, slack: float) -> int:
    """From a lower value of a name to a higher one: 1 for a rise, -1 for a fall, or else 0."""
    if not (lower.figure and higher.figure):
        return higher.too_much - lower.too_much
    if higher.figure > lower.figure * (1 + slack):
        return 1
    if lower.figure > higher.figure * (1 + slack):
        return -1
    return 0
