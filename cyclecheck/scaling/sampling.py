"""In what order samples are taken, and for how long."""

from __future__ import annotations

import random
from dataclasses import dataclass
from numbers import Real
from typing import Callable, Iterable, Iterator, TypeVar

from cyclecheck.errors import InputError

Point = TypeVar("Point", bound=float)
Reading = TypeVar("Reading")


@dataclass(frozen=True)
class Budget:
    """How much one claim may sample before it is called inconclusive.

    The three rounds that an exact counter needs are taken whatever the budget. The seconds start
    after the first round, which may include compiling.
    """

    samples: int = 1000
    seconds: float = 20.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (isinstance(value, Real) and float(value) >= 0):
                raise InputError(f"A budget's {name} must be zero or more, not {value!r}.")


DEFAULT_BUDGET = Budget()


def shuffled_rounds(
    measure: Callable[[Point], Reading], points: Iterable[Point], seed: int | None = None
) -> Iterator[dict[Point, Reading]]:
    """Measure every point once a round, in a new order each time, for as long as asked.

    A slow spell then hits a whole round alike, and drift favours no point.
    """
    order = sorted(set(points))
    shuffle = random.Random(None if seed is None else int(seed)).shuffle
    while True:
        shuffle(order)
        yield {point: measure(point) for point in order}
