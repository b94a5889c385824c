"""The shapes that counts can be claimed to have, and the points that can show one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Callable, Iterable, Union

import numpy as np

from cyclecheck.errors import InputError
from cyclecheck.scaling.bends import Axis, knots
from cyclecheck.scaling.samples import Floats
from cyclecheck.scaling.sampling import Point
from cyclecheck.scaling.sums import best_sum
from cyclecheck.scaling.verdict import FORMULAS
from cyclecheck.scaling.wording import format_point

Expect = Union[str, Callable[[float], float]]


@dataclass(frozen=True)
class Shape:
    name: str
    formula: str
    function: Callable[[Floats], Floats]

    def scale(self, points: Floats) -> Floats:
        """The function at each point."""
        with np.errstate(all="ignore"):
            scaled = self.function(points)
            steps = np.sign(np.diff(scaled))
        usable = np.isfinite(scaled)
        if usable.all():
            usable[1:] = steps * steps[0] > 0
        if not usable.all():
            at = usable.argmin()
            raise InputError(
                f"{self.formula} must be finite and keep to one direction over the points, but "
                f"at {format_point(points[at])} it is {scaled[at]:g}. Leave that point out."
            )
        return scaled

    def axis(self, points: Floats, counts: Floats) -> Axis:
        scaled = self.scale(points)
        return Axis(scaled, knots(scaled))


@dataclass(frozen=True)
class Sum:
    """Two shapes or more, in the proportions that suit the counts best."""

    terms: tuple[Shape, ...]  # the slowest to grow first

    @property
    def name(self) -> str:
        return "+".join(term.name for term in self.terms)

    def scale(self, points: Floats) -> Floats:
        """A column for each term."""
        columns = np.column_stack([term.scale(points) for term in self.terms])
        for term, column in zip(self.terms, columns.T):
            if column[-1] < column[0]:
                raise InputError(
                    f"Every term of {self.name} must rise over the points, but {term.formula} "
                    "falls. Use points of 1 or more."
                )
        return columns

    def axis(self, points: Floats, counts: Floats) -> Axis:
        """The fitted sum, in units of its average cost per unit of x; or x, if no term rises."""
        columns = self.scale(points)
        rise = columns @ best_sum(columns, counts)[1]
        scaled = rise * np.ptp(points) / np.ptp(rise) if rise.any() else points
        # Each term after the first can straighten one bend, and one must be left to judge.
        return Axis(scaled, knots(points, len(self.terms)))


_FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "constant": lambda x: x,
    "linear": lambda x: x,
    "nlogn": lambda x: x * np.log2(np.where(x == 0, 1, x)),
    "quadratic": lambda x: x**2,
    "cubic": lambda x: x**3,
}
SHAPES = {name: Shape(name, formula, _FUNCTIONS[name]) for name, formula in FORMULAS.items()}
CONSTANT = SHAPES["constant"]


def shape_of(expect: Expect) -> Shape | Sum:
    if callable(expect):
        name = getattr(expect, "__name__", "")
        formula = f"{name if name.isidentifier() else 'f'}(x)"
        return Shape(f"linear in {formula}", formula, partial(_apply, expect, formula))
    names = {name.strip() for name in expect.lower().split("+")} if isinstance(expect, str) else {}
    if not names or any(name not in SHAPES for name in names):
        raise InputError(
            f"{expect!r} is not a shape. Use one of {', '.join(SHAPES)}, "
            "or a sum such as linear+quadratic."
        )
    # Every shape has an overhead, so a constant adds nothing to a sum.
    terms = [shape for shape in SHAPES.values() if shape.name in names and shape is not CONSTANT]
    return Sum(tuple(terms)) if len(terms) > 1 else next(iter(terms), CONSTANT)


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
    shape = shape_of(expect)
    if isinstance(shape, Sum) and len(distinct) < len(shape.terms) + 2:
        fitted = len(shape.terms) + 1
        raise InputError(
            f"{shape.name} needs {fitted + 1} distinct points or more, because its terms and "
            f"overhead can fit any {fitted}. This sweep has {_counted(distinct)}."
        )
    if len(distinct) < 3:
        raise InputError(
            "A sweep needs three distinct points or more, because a line fits any two. "
            f"This sweep has {_counted(distinct)}."
        )
    shape.scale(values)
    return distinct


def _counted(points: tuple[float, ...]) -> str:
    """Such as "one point, at 128", for up to five points."""
    if not points:
        return "none"
    *others, last = map(format_point, points)
    if not others:
        return f"one point, at {last}"
    number = ("two", "three", "four", "five")[len(others) - 1]
    return f"{number} points, at {', '.join(others)} and {last}"
