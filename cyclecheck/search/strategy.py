"""The search: always try the setting that is most likely to meet the limits and beat the leader.

It opens with the middle of the space and one change to each name, which shows what each does. When
no untried setting has much of a chance, it ends with the leader's neighbours, so that the answer
can say what stopped it. They differ from the leader in one choice, or by a few steps in one number.
Values that are not all numbers are choices, with no order. docs/method.md states the assumptions.
"""

from __future__ import annotations

import math
from typing import Callable, Mapping, NamedTuple

import numpy as np

from cyclecheck.search.answers import Answer, Limits, cheapest
from cyclecheck.search.forecast import forecast
from cyclecheck.search.grid import Floats, Grid
from cyclecheck.search.ruling import ruled_out
from cyclecheck.search.space import Place, Space, check_space, moved, places

MOST_TRIALS = 200

_WORTHWHILE = 0.02  # the gain over the leader that is worth a compilation
_HOPELESS = 0.05  # the chances of all untried settings together, at which the search ends
_PATIENCE = 25  # or it ends after this many tries with no such gain
_ROUGHNESS = 0.03  # the share by which a count, a time or a size strays from its trend
_LAST_LOOK = 2  # steps from the leader, as padding can make one value dear and the next cheap
_FLUKES, _LEAST_CHANCE = 0.3, 0.05  # a refusal makes its neighbours less likely, never impossible


class Searched(NamedTuple):
    answers: Mapping[Place, Answer]  # in the order in which they were tried
    ruled_out: Mapping[Place, Place]  # an untried setting, and the failure that rules it out


def search(
    space: Space,
    limits: Limits,
    attempt: Callable[[Place], Answer],
    *,
    exhaustive: bool = False,
    noise: float = 0.0,
) -> Searched:
    """Look for the setting with the lowest count per item among those that meet the limits.

    `attempt` tries one setting, whose values are `values_at(space, place)`. It is called at most
    once for each, and what it raises passes through. The next setting depends on nothing but the
    arguments and the answers so far, so a search that is given stored answers retraces its steps.

    `noise` is the share by which two readings of one setting may differ, such as 0.05, and 0 on an
    exact clock. `exhaustive` tries every setting, and rules out none.
    """
    check_space(space)
    if exhaustive:
        return Searched({place: attempt(place) for place in places(space)}, {})
    grid = Grid(space)
    answers: dict[int, Answer] = {}
    while len(answers) < MOST_TRIALS:
        row = _opening(grid, answers)
        if row is None:
            row = _most_promising(grid, limits, answers, noise)
        if row is None:
            break
        answers[row] = attempt(grid.places[row])
    failures = ruled_out(grid, limits, answers, noise)
    return Searched(
        {grid.places[row]: answer for row, answer in answers.items()},
        {grid.places[row]: grid.places[failure] for row, failure in failures.items()},
    )


def _opening(grid: Grid, answers: Mapping[int, Answer]) -> int | None:
    """The middle, and then each name at an end: the top if the middle met the limits."""
    middle = tuple(size // 2 for size in grid.sizes)
    if not answers:
        return grid.row(middle)
    has_room = answers[grid.row(middle)].status == "measured"
    for axis, size in enumerate(grid.sizes):
        end = size - 1 if has_room and size > 2 else 0  # of two values, the middle is the second
        probe = grid.row(moved(middle, axis, end))
        if probe not in answers:
            return probe
    return None


def _most_promising(
    grid: Grid, limits: Limits, answers: Mapping[int, Answer], noise: float
) -> int | None:
    wanted = np.ones(len(grid.places), bool)
    wanted[[*answers, *ruled_out(grid, limits, answers, noise)]] = False
    chances = _chances(grid, limits, answers, noise)
    ranked = cheapest(answers)
    if ranked and (chances[wanted].sum() < _HOPELESS or _is_stale(answers, noise)):
        wanted &= grid.neighbours(ranked[0], _LAST_LOOK)
    return int(np.where(wanted, chances, -1).argmax()) if wanted.any() else None


def _is_stale(answers: Mapping[int, Answer], noise: float) -> bool:
    """In a fine space, hundreds of settings near the leader each have a slight chance."""
    earlier = dict(list(answers.items())[:-_PATIENCE])
    return _target(earlier, noise) < _leading(answers)


def _leading(answers: Mapping[int, Answer]) -> float:
    counts = (answers[row].count_per_item for row in cheapest(answers))
    return next(filter(None, counts), math.inf)


def _target(answers: Mapping[int, Answer], noise: float) -> float:
    """The count per item that would be a real gain."""
    return _leading(answers) / (1 + _WORTHWHILE + noise / 2)


def _chances(grid: Grid, limits: Limits, answers: Mapping[int, Answer], noise: float) -> Floats:
    """For each setting, the chance that it runs, meets the limits and beats the leader."""

    def below(bound: float | None, figures: Mapping[int, float | None], noise: float) -> Floats:
        logs = {row: math.log(figure) for row, figure in figures.items() if figure}
        if not (bound and logs):
            return np.ones(len(grid.places))
        return forecast(grid, logs, math.hypot(_ROUGHNESS, noise / 2)).chance_below(math.log(bound))

    counts = {row: answer.count_per_item for row, answer in answers.items()}
    seconds = {row: answer.seconds for row, answer in answers.items()}
    memory = {row: answer.memory for row, answer in answers.items()}
    room = _room(limits, answers)
    return (
        below(_target(answers, noise), counts, noise)
        * below(limits.seconds, seconds, noise)
        * below(room, memory, 0)
        * _not_refused(grid, answers, room)
    )


def _room(limits: Limits, answers: Mapping[int, Answer]) -> float | None:
    """The most memory allowed. None if only failures give theirs, as all would look too large."""
    if any(answer.count_per_item and not answer.memory for answer in answers.values()):
        return None
    bounds = [limits.memory, *(answer.capacity for answer in answers.values())]
    return min(filter(None, bounds), default=None)


def _not_refused(grid: Grid, answers: Mapping[int, Answer], room: float | None) -> Floats:
    """The chance of escaping the failures that no figure explains, such as being invalid."""

    def is_explained(answer: Answer) -> bool:
        return bool(answer.count_per_item or (answer.memory and room and answer.memory > room))

    known = {row: float(is_explained(answer)) for row, answer in answers.items()}
    return np.clip(forecast(grid, known, _FLUKES).middle, _LEAST_CHANCE, 1)
