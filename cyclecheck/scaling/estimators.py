"""Two ways to put bounds on a contrast: by rank over many rounds, or by spread over a few."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import lru_cache
from statistics import NormalDist
from typing import Protocol

import numpy as np

from cyclecheck.scaling.contrasts import Contrasts
from cyclecheck.scaling.samples import Floats, Samples
from cyclecheck.scaling.verdict import Interval

RISK = 0.025  # that the truth lies beyond one end of an interval


class Estimator(Protocol):
    samples: Samples

    def bounds(self, contrasts: Contrasts, risk: float = RISK) -> tuple[Floats, Floats]:
        """A lower and an upper bound for each contrast, each wrong with at most this risk."""

    def ratio(self, top: Contrasts, bottom: Contrasts) -> Interval | None:
        """The ratio of two contrasts of the same points; None if the bottom may be zero."""


class Ranks:
    """The median over rounds, bounded by a sign test that may be repeated after every round.

    It assumes nothing about the shape of the noise, and what slows a whole round cancels out.
    """

    def __init__(self, samples: Samples, table: Floats) -> None:
        self.samples, self._table = samples, table

    def bounds(self, contrasts: Contrasts, risk: float = RISK) -> tuple[Floats, Floats]:
        return median_bounds(contrasts.of(self._table), risk)

    def ratio(self, top: Contrasts, bottom: Contrasts) -> Interval | None:
        tops, bottoms = top.of(self._table), bottom.of(self._table)
        ratios = np.divide(tops, bottoms, out=np.copysign(np.inf, tops), where=bottoms > 0)
        (low,), (high,) = median_bounds(ratios, RISK)
        return (float(low), float(high)) if np.isfinite([low, high]).all() else None


class Levels(ABC):
    """One level for each point, whose errors are independent and roughly bell-shaped."""

    def __init__(self, samples: Samples, levels: Floats) -> None:
        self.samples, self.levels = samples, levels

    @abstractmethod
    def errors(self, risk: float) -> Floats:
        """How far the truth may lie from each level."""

    def bounds(self, contrasts: Contrasts, risk: float = RISK) -> tuple[Floats, Floats]:
        centre = contrasts.of(self.levels)
        reach = np.linalg.norm(self._reaches(contrasts, risk), axis=1)
        return centre - reach, centre + reach

    def ratio(self, top: Contrasts, bottom: Contrasts) -> Interval | None:
        # Fieller's interval: every r for which `top - r * bottom` could be zero.
        (over,), (under,) = top.of(self.levels), bottom.of(self.levels)
        if under <= 0:
            return None
        centre = over / under
        (of_top,), (of_bottom,) = self._reaches(top, RISK), self._reaches(bottom, RISK)
        error, drift = (of_top - centre * of_bottom) / under, of_bottom / under
        firmness = 1 - drift @ drift
        if firmness <= 0:
            return None
        lean = error @ drift
        reach = math.sqrt(lean**2 + firmness * (error @ error))
        return float(centre - (lean + reach) / firmness), float(centre - (lean - reach) / firmness)

    def _reaches(self, contrasts: Contrasts, risk: float) -> Floats:
        """How far the noise at each point could move each contrast."""
        reaches: Floats = contrasts.weights * self.errors(risk)[contrasts.indexes]
        return reaches


class Spread(Levels):
    """Trimmed means with Yuen's t bounds, for samples too few or too uneven to rank by round.

    With no noise to measure, the bounds close on the counts as given.
    """

    def __init__(self, samples: Samples) -> None:
        means, squares, kept = samples.trimmed
        super().__init__(samples, means)
        variance, self._freedom = _pooled(squares, kept.astype(float) - 1)
        self._standard_errors: Floats = means * np.sqrt(variance / kept)

    def errors(self, risk: float) -> Floats:
        t = 0.0 if self.samples.noise is None else student_t(self._freedom, risk)
        return t * self._standard_errors


def estimators(samples: Samples) -> list[Estimator]:
    """Those that suit the samples, the one that assumes least first."""
    table = samples.table
    if table is None or dissent_allowed(len(table), RISK) < 0:
        return [Spread(samples)]
    return [Ranks(samples, table), Spread(samples)]


@lru_cache(maxsize=4096)
def dissent_allowed(rounds: int, risk: float) -> int:
    """How many rounds may fall on the wrong side of a bound on their median; -1 if too few.

    Were the bound the true median, each round would be a fair coin. The odds that the coin is
    biased, under Jeffreys' prior, are a martingale, so by Ville's inequality they reach `1 / p`
    with probability at most `p`, however often we look. Half of that falls on each side.
    """

    def log_odds(against: int) -> float:
        beta = math.lgamma(against + 0.5) + math.lgamma(rounds - against + 0.5)
        return rounds * math.log(2) + beta - math.lgamma(rounds + 1) - math.log(math.pi)

    against = rounds // 2
    while against >= 0 and log_odds(against) < -math.log(2 * risk):
        against -= 1
    return against


def student_t(freedom: float, risk: float) -> float:
    """The t that is exceeded with this risk, by Wallace's approximation, which errs wide."""
    z = -NormalDist().inv_cdf(risk) * (8 * freedom + 3) / (8 * freedom + 1)
    return math.sqrt(freedom * math.expm1(z * z / freedom))


def median_bounds(values: Floats, risk: float = RISK) -> tuple[Floats, Floats]:
    """Of each column, over the rounds. They are infinite if the rounds are too few."""
    dissent = dissent_allowed(len(values), risk)
    if dissent < 0:
        return np.full(values.shape[1], -np.inf), np.full(values.shape[1], np.inf)
    ranked = np.sort(values, axis=0)
    return ranked[dissent], ranked[-1 - dissent]


def _pooled(squares: Floats, freedom: Floats) -> tuple[Floats, float]:
    """Each point's relative variance, and the fewest degrees of freedom behind any of them.

    A point with few repeats borrows from its neighbours, and only then from the whole sweep,
    because small counts are often far noisier than large ones.
    """

    def with_neighbours(values: Floats) -> Floats:
        return np.convolve(values, np.ones(5))[2:-2].astype(float)

    nearby = with_neighbours(freedom)
    enough = [freedom >= 10, nearby >= 3]
    squares = np.select(enough, [squares, with_neighbours(squares)], squares.sum())
    freedom = np.select(enough, [freedom, nearby], max(freedom.sum(), 1))
    return squares / freedom, float(freedom.min())
