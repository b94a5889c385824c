"""How far counts are from a straight line, or from level."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cyclecheck.scaling.contrasts import Contrasts
from cyclecheck.scaling.samples import Floats, Indexes

EDGE = 0.1  # of the range; closer to an end than this, a cost per unit is mostly noise
LARGEST_BEND = 1000.0  # stands in for the infinite bend of a series that levels off


@dataclass(frozen=True, eq=False)
class Axis:
    """The points, scaled so that counts of the claimed shape are a straight line against them."""

    scaled: Floats
    knots: Indexes  # the points at which the bend is judged

    def costs(self) -> tuple[Contrasts, Contrasts]:
        """The cost per unit from the first point up to each knot, and from there up to the last."""
        scaled, at = self.scaled, self.knots
        indexes = np.column_stack([np.zeros_like(at), at, np.full_like(at, len(scaled) - 1)])
        below = np.outer(1 / (scaled[at] - scaled[0]), [-1, 1, 0])
        above = np.outer(1 / (scaled[-1] - scaled[at]), [0, -1, 1])
        return Contrasts(indexes, below), Contrasts(indexes, above)

    def bends(self, counts: Floats) -> Floats:
        """At each knot, the gap between the two costs, relative to the second."""
        below, above = (cost.of(counts) for cost in self.costs())
        gap = np.abs(below - above)
        base = np.maximum(np.abs(above), gap / LARGEST_BEND)
        sizes: Floats = np.divide(gap, base, out=np.zeros_like(gap), where=gap > 0)
        return sizes

    def margins(self, tolerance: float) -> Contrasts:
        """At each knot, the room left before the bend reaches the tolerance; then the other way.

        The two add up to a multiple of the cost per unit, so both are positive only if counts rise.
        """
        below, above = self.costs()
        room, gap = tolerance * above.weights, below.weights - above.weights
        return Contrasts(np.tile(above.indexes, (2, 1)), np.vstack([room - gap, room + gap]))

    def misfit(self, counts: Floats) -> float:
        """The tolerance that these counts need in order to pass."""
        rising = self.costs()[1].of(counts).min() > 0
        return float(self.bends(counts).max()) if rising else math.inf


def knots(values: Floats, least: int = 1) -> Indexes:
    """Those well inside the range or, if they are too few, the nearest to its middle."""
    off_centre = np.abs((values[1:-1] - values[0]) / (values[-1] - values[0]) - 0.5)
    inside = off_centre <= 0.5 - EDGE + 1e-9
    inside[np.argsort(off_centre, kind="stable")[:least]] = True
    return 1 + np.flatnonzero(inside)


def level_margins(counts: Floats, tolerance: float) -> Contrasts:
    """The room left before each point is too far above the lowest, or below the highest.

    The range of a single round will not do, because noise alone widens it.
    """
    order, size = np.argsort(counts), len(counts)
    higher = np.concatenate([order[1:], np.full(size - 2, order[-1])])
    lower = np.concatenate([np.full(size - 1, order[0]), order[1:-1]])
    middle = np.tile(order[[(size - 1) // 2, size // 2]], (len(higher), 1))
    weights = np.tile([-1, 1, tolerance / 2, tolerance / 2], (len(higher), 1))
    return Contrasts(np.column_stack([higher, lower, middle]), weights)


def relative_range(counts: Floats) -> float:
    return float(np.ptp(counts) / np.median(counts))
