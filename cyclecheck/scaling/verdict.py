"""What the samples say about a claim, with the evidence."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, Mapping, NoReturn, Tuple

Outcome = Literal["pass", "fail", "inconclusive"]
Interval = Tuple[float, float]
"""A 95% confidence interval."""
Round = Mapping[float, float]
"""One count for each point, in the order they were taken."""


@dataclass(frozen=True)
class Bend:
    """Where the cost per unit changes most."""

    at: float
    below: float  # cost per unit from the first point up to `at`
    above: float  # and from there up to the last
    size: float  # their gap, relative to `above`
    interval: Interval | None


@dataclass(frozen=True)
class Fit:
    """`count = overhead + slope * shape(x)`, over the points in rising order."""

    shape: str
    points: tuple[float, ...]
    scaled: tuple[float, ...]  # shape(x) at each point
    counts: tuple[float, ...]  # the typical count at each point, which the fit rests on
    slope: float
    slope_interval: Interval | None  # None when the noise is unknown
    overhead: float
    overhead_interval: Interval | None
    bend: Bend | None


@dataclass(frozen=True)
class Verdict:
    """The outcome of one claim."""

    outcome: Outcome
    claim: str  # reads on from "is" or "is not": "linear", "cheaper than B"
    evidence: tuple[str, ...]  # lines for a person: the numbers, the cause, the next step
    rounds: tuple[Round, ...] = field(repr=False)
    noise: float | None  # standard deviation at a point over its level; None if unknown
    tolerance: float | None = None
    fit: Fit | None = None  # for claims about a sweep

    @property
    def slope(self) -> float:
        return self._fitted.slope

    @property
    def slope_interval(self) -> Interval | None:
        return self._fitted.slope_interval

    @property
    def overhead(self) -> float:
        return self._fitted.overhead

    @property
    def overhead_interval(self) -> Interval | None:
        return self._fitted.overhead_interval

    @property
    def bend(self) -> Bend | None:
        return self._fitted.bend

    @property
    def samples(self) -> int:
        return sum(map(len, self.rounds))

    @property
    def _fitted(self) -> Fit:
        if self.fit is None:
            raise AttributeError(f'"{self.claim}" is not a claim about a sweep, so it has no fit.')
        return self.fit

    def __bool__(self) -> NoReturn:
        raise TypeError('A verdict has three outcomes: write `verdict.outcome == "pass"`.')
