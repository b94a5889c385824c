"""A space of settings: each name, with the values that it may take."""

from __future__ import annotations

import math
from itertools import product
from numbers import Real
from typing import Any, Mapping, Sequence, Tuple

from cyclecheck.errors import InputError

MOST_SETTINGS = 10_000

Space = Mapping[str, Sequence[Any]]
Place = Tuple[int, ...]
"""One setting of a space: for each name, the index of its value in the user's list."""


def check_space(space: Space) -> None:
    """Refuse a space that has nothing to try, too much, or one setting twice."""
    for name, values in space.items():
        if len(values) == 0:
            raise InputError(f"{name} has no values to try. Give it some, or leave it out.")
    size = math.prod(map(len, space.values()))
    if size > MOST_SETTINGS:
        raise InputError(
            f"The space has {size:,} settings, and the limit is {MOST_SETTINGS:,}. "
            "Give fewer values, and search again around the winner."
        )
    for name, values in space.items():
        seen = set()
        for text in map(repr, values):
            if text in seen:
                raise InputError(f"{name} has the value {text} twice. Give each value once.")
            seen.add(text)


def places(space: Space) -> list[Place]:
    """Every setting, in the user's order."""
    return list(product(*(range(len(values)) for values in space.values())))


def values_at(space: Space, place: Place) -> dict[str, Any]:
    return {name: values[index] for (name, values), index in zip(space.items(), place)}


def is_numeric(values: Sequence[Any]) -> bool:
    """Whether the values have an order. True and False are a choice, and have none."""
    return all(isinstance(v, Real) and not isinstance(v, bool) and math.isfinite(v) for v in values)


def ascending(values: Sequence[Any]) -> list[int]:
    """The indices of numbers from the least to the greatest. Other values keep their order."""
    indices = list(range(len(values)))
    return sorted(indices, key=values.__getitem__) if is_numeric(values) else indices


def moved(place: Place, axis: int, index: int) -> Place:
    """The same setting, but for one value."""
    return (*place[:axis], index, *place[axis + 1 :])
