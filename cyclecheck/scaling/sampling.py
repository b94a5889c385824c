"""In what order samples are taken, and for how long."""

from __future__ import annotations

import random
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Callable, Dict, Iterable, Iterator, TypeVar

from cyclecheck.errors import InputError
from cyclecheck.scaling.verdict import Round

Point = TypeVar("Point", bound=float)
Reading = TypeVar("Reading")


# How far the default seconds stretch on an IPU. benchmarks/ipu_trials.py shows what that settles.
IPU_ROUNDS, IPU_SECONDS = 100, 3600


class SteadyRound(Dict[float, float]):
    """From a clock that is fine and ignores the CPU's speed, so that two agree by no accident."""


class IpuRound(SteadyRound):
    """From an IPU, where a round can take longer than all the default seconds."""


class _Default(float):
    """A limit that nobody chose."""


@dataclass(frozen=True)
class Budget:
    """How much one claim may sample before it is called inconclusive.

    The two or three rounds that an exact counter needs are taken whatever the budget. The seconds
    start after the first round, and leave out waiting for a device and loading it. Unless you give
    them, on an IPU they stretch to 100 rounds, or to an hour if that comes first.
    """

    samples: int = 1000
    seconds: float = _Default(20)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (isinstance(value, Real) and float(value) >= 0):
                raise InputError(f"A budget's {name} must be zero or more, not {value!r}.")

    def spent(self, last: Round, rounds: int, seconds: float) -> str | None:
        """The limit that rules out another round, if one does."""
        if (rounds + 1) * len(last) > self.samples:
            return f"{self.samples} samples"
        if seconds < self.seconds:
            return None
        if not (isinstance(last, IpuRound) and isinstance(self.seconds, _Default)):
            return f"{self.seconds:g} seconds"
        if rounds >= IPU_ROUNDS:
            return f"{IPU_ROUNDS} rounds"
        return f"{IPU_SECONDS} seconds" if seconds >= IPU_SECONDS else None


DEFAULT_BUDGET = Budget()


class _Stopwatch(threading.local):
    """The time that budgets are charged for."""

    _stopped_for = 0.0

    def read(self) -> float:
        return time.monotonic() - self._stopped_for

    @contextmanager
    def stopped(self) -> Iterator[None]:
        reading = self.read()
        try:
            yield
        finally:
            self._stopped_for = time.monotonic() - reading


stopwatch = _Stopwatch()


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
