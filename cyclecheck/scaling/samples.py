"""Counts, checked and arranged by point."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Mapping, NamedTuple, Sequence

import numpy as np
from numpy.typing import NDArray

from cyclecheck.errors import InputError
from cyclecheck.scaling.verdict import Round

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

EXACT_SPREAD = 0.001
TRIM = 0.2  # of a point's counts, at each end


class Trimmed(NamedTuple):
    """What is left at each point once its extremes are set aside."""

    means: Floats
    squares: Floats  # of deviations, relative to the mean, with the extremes pulled in
    kept: Indexes


@dataclass(frozen=True, eq=False)
class Samples:
    points: Floats  # rising
    sizes: Indexes  # how many counts each point has
    values: Floats  # the counts, point after point, each point's in the order they were taken
    in_rounds: bool = False  # known to be, where otherwise we can only guess

    @classmethod
    def by_point(cls, counts: Mapping[float, Sequence[float]]) -> Samples:
        points = sorted(counts)
        groups = [counts[point] for point in points]
        try:
            sizes = np.fromiter(map(len, groups), np.intp)
        except TypeError:
            point = next(point for point in points if np.ndim(counts[point]) == 0)
            raise InputError(
                f"The counts at {point} must be a list, even if there is only one, "
                f"not {counts[point]!r}."
            ) from None
        if not sizes.all():
            raise InputError(f"The point {points[sizes.argmin()]} has no count.")
        values = list(chain.from_iterable(groups))
        try:
            floats = np.fromiter(values, float)
        except (TypeError, ValueError):
            floats = np.fromiter(map(_float_or_nan, values), float)
        usable = np.isfinite(floats) & (floats > 0)
        if not usable.all():
            first = usable.argmin()
            point = points[np.searchsorted(sizes.cumsum(), first, side="right")]
            raise InputError(
                f"The count at {point} is {values[first]}, but a count must be a finite number "
                "above zero. Check that the counter is on, and that the work ran."
            )
        return cls(np.array(points, float), sizes, floats)

    @classmethod
    def by_round(cls, rounds: Sequence[Round]) -> Samples:
        if not rounds or not rounds[0]:
            raise InputError("There are no samples.")
        points = rounds[0].keys()
        for counts in rounds:
            if counts.keys() != points:
                raise InputError(
                    f"Every round must have the same points, but one has {sorted(points)} "
                    f"and another {sorted(counts)}."
                )
        samples = cls.by_point({point: [counts[point] for counts in rounds] for point in points})
        return replace(samples, in_rounds=True)

    @cached_property
    def starts(self) -> Indexes:
        """Where each point's counts begin."""
        return np.append(0, self.sizes[:-1].cumsum())

    @cached_property
    def ranked(self) -> Floats:
        """The values, with each point's in rising order."""
        return self.values[np.lexsort((self.values, self.spread_out(self.points)))]

    def spread_out(self, per_point: Floats) -> Floats:
        """One number a point, repeated to line up with the values."""
        return np.repeat(per_point, self.sizes)

    def sums(self, per_value: Floats) -> Floats:
        return np.add.reduceat(per_value, self.starts)

    def squares(self, per_value: Floats) -> Floats:
        """At each point, the sum of squared deviations from its mean."""
        return self.sums((per_value - self.spread_out(self.sums(per_value) / self.sizes)) ** 2)

    def quantile(self, share: float) -> Floats:
        """At each point, the count that has this share of the others below it."""
        return self.ranked[self.starts + (share * (self.sizes - 1)).astype(np.intp)]

    @cached_property
    def table(self) -> Floats | None:
        """A row for each round, if the counts could have been taken in rounds."""
        if self.sizes.min() < self.sizes.max():
            return None
        table = self.values.reshape(len(self.points), -1).T
        # Counts that were sorted before we got them line up like rounds, and agree far too well.
        steps = np.diff(table, axis=0)
        return table if self.in_rounds or (np.any(steps > 0) and np.any(steps < 0)) else None

    @cached_property
    def trimmed(self) -> Trimmed:
        cut = (TRIM * self.sizes).astype(np.intp)
        kept = self.sizes - 2 * cut
        low, high = self.ranked[self.starts + cut], self.ranked[self.starts + cut + kept - 1]
        # Measured from the lowest count kept, so that identical counts give exactly no variance.
        excess = np.clip(self.values - self.spread_out(low), 0, self.spread_out(high - low))
        means = low + (self.sums(excess) - cut * (high - low)) / kept
        return Trimmed(means, self.squares(excess / self.spread_out(means)), kept)

    @cached_property
    def typical(self) -> Floats:
        """One count for each point, for a fit to rest on."""
        coarse = np.count_nonzero(np.diff(self.ranked) == 0) > len(self.values) / 2
        if self.table is None or coarse:  # a median would round to a whole tick of a coarse clock
            return self.trimmed.means
        # Plain medians could come from a slow spell at one point and a fast one at the next.
        pace = np.median(self.table / self.quantile(0.5), axis=1, keepdims=True)
        counts: Floats = np.median(self.table / pace, axis=0) * np.median(pace)
        return counts

    @cached_property
    def exact(self) -> bool:
        return bool(np.all(self.quantile(1) < self.quantile(0) * (1 + EXACT_SPREAD)))

    @cached_property
    def noise(self) -> float | None:
        """The standard deviation at a point relative to its level, pooled over the points."""
        repeats = len(self.values) - len(self.points)
        if repeats < 2:  # one repeat says next to nothing about the spread
            return None
        relative = self.values / self.spread_out(self.quantile(0.5))
        return float(np.sqrt(self.squares(relative).sum() / repeats))


def is_exact(counts: Sequence[float]) -> bool:
    return max(counts) < min(counts) * (1 + EXACT_SPREAD)


def _float_or_nan(value: float) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan
