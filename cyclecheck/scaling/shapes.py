"""What it means for counts to have a shape."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Callable, Iterable, Union

import numpy as np

from cyclecheck.errors import InputError
from cyclecheck.scaling.contrasts import Contrasts
from cyclecheck.scaling.samples import Floats, Indexes
from cyclecheck.scaling.sampling import Point
from cyclecheck.scaling.wording import format_point

Expect = Union[str, Callable[[float], float]]

EDGE = 0.1  # of the range; closer to an end than this, a cost per unit is mostly noise
LARGEST_BEND = 1000.0  # stands in for the infinite bend of a series that levels off


@dataclass(frozen=True)
class Shape:
    name: str
    formula: str
    function: Callable[[Floats], Floats]

    def scale(self, points: Floats) -> Floats:
        """The axis against which counts of this shape are a straight line."""
        with np.errstate(all="ignore"):
            scaled = self.function(points)
            steps = np.sign(np.diff(scaled))
        usable = np.isfinite(scaled)
        if usable.all():
            usable[1:] = steps * steps[0] > 0
        if not usable.all():
            raise InputError(
                f"{self.formula} must be finite, and only rise or only fall over the points, "
                f"but at {format_point(points[usable.argmin()])} it is {scaled[usable.argmin()]:g}."
            )
        return scaled


CONSTANT = Shape("constant", "x", lambda x: x)
SHAPES = {
    shape.name: shape
    for shape in (
        CONSTANT,
        Shape("linear", "x", lambda x: x),
        Shape("nlogn", "x log2 x", lambda x: x * np.log2(np.where(x == 0, 1, x))),
        Shape("quadratic", "x^2", lambda x: x**2),
        Shape("cubic", "x^3", lambda x: x**3),
    )
}


def shape_of(expect: Expect) -> Shape:
    if callable(expect):
        name = getattr(expect, "__name__", "")
        formula = f"{name if name.isidentifier() else 'f'}(x)"
        return Shape(f"linear in {formula}", formula, partial(_apply, expect, formula))
    if not isinstance(expect, str) or expect not in SHAPES:
        raise InputError(f"Expect {', '.join(SHAPES)} or a function of the point, not {expect!r}.")
    return SHAPES[expect]


def _apply(function: Callable[[float], float], formula: str, points: Floats) -> Floats:
    scaled = []
    for x in points.tolist():
        try:
            # Whole points go in as ints, which `math.comb` and `range` insist on.
            scaled.append(float(function(int(x) if x.is_integer() else x)))
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{formula} must give a number at every point, but at {format_point(x)} "
                f"it does not ({type(error).__name__}: {error})."
            ) from error
    return np.array(scaled)


def checked_points(points: Iterable[Point], expect: Expect = "linear") -> tuple[Point, ...]:
    """The distinct points in rising order, if they can show the expected shape."""
    if not np.iterable(points):
        raise InputError(f"The points must be a list, such as [100, 200, 300], not {points!r}.")
    given = list(points)
    for point in given:
        # The concrete types come first because they are many times quicker to check.
        if not (isinstance(point, (float, int, Real)) and math.isfinite(point)):
            raise InputError(f"A point must be a finite number, not {point!r}.")
    values, firsts = np.unique(np.array(given, float), return_index=True)
    distinct = tuple(given[index] for index in firsts.tolist())
    if len(distinct) < 3:
        raise InputError(
            "A sweep needs three distinct points or more, because a line fits any two. "
            f"This one has {' and '.join(map(format_point, distinct)) or 'none'}."
        )
    shape_of(expect).scale(values)
    return distinct


def knots(scaled: Floats) -> Indexes:
    """The points at which the bend is judged."""
    off_centre = np.abs((scaled[1:-1] - scaled[0]) / (scaled[-1] - scaled[0]) - 0.5)
    inside = np.flatnonzero(off_centre <= 0.5 - EDGE + 1e-9)
    return 1 + (inside if inside.size else off_centre.argmin(keepdims=True))


def costs_around(scaled: Floats, at: Indexes) -> tuple[Contrasts, Contrasts]:
    """The cost per unit from the first point up to each of `at`, and from there up to the last."""
    indexes = np.column_stack([np.zeros_like(at), at, np.full_like(at, len(scaled) - 1)])
    below = np.outer(1 / (scaled[at] - scaled[0]), [-1, 1, 0])
    above = np.outer(1 / (scaled[-1] - scaled[at]), [0, -1, 1])
    return Contrasts(indexes, below), Contrasts(indexes, above)


def bend_sizes(below: Floats, above: Floats) -> Floats:
    gap = np.abs(below - above)
    base = np.maximum(np.abs(above), gap / LARGEST_BEND)
    sizes: Floats = np.divide(gap, base, out=np.zeros_like(gap), where=gap > 0)
    return sizes


def line_margins(scaled: Floats, tolerance: float) -> Contrasts:
    """At each knot, the room left before the bend reaches the tolerance, one way and the other.

    The two add up to a multiple of the cost per unit, so both are positive only if the counts rise.
    """
    below, above = costs_around(scaled, knots(scaled))
    room, gap = tolerance * above.weights, below.weights - above.weights
    return Contrasts(np.tile(above.indexes, (2, 1)), np.vstack([room - gap, room + gap]))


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


def misfit(shape: Shape, points: Floats, counts: Floats) -> float:
    """The tolerance that these counts need in order to have this shape."""
    if shape is CONSTANT:
        return relative_range(counts)
    try:
        scaled = shape.scale(points)
    except InputError:
        return math.inf
    below, above = (cost.of(counts) for cost in costs_around(scaled, knots(scaled)))
    return float(bend_sizes(below, above).max()) if above.min() > 0 else math.inf
