"""What counts look like, where they lack the shape that was claimed."""

from __future__ import annotations

import math
from itertools import combinations, islice
from typing import Iterable

import numpy as np

from cyclecheck.errors import InputError
from cyclecheck.scaling.bends import Axis, knots, relative_range
from cyclecheck.scaling.samples import Floats
from cyclecheck.scaling.shapes import CONSTANT, SHAPES, Shape, Sum

WORTH_A_TERM = 0.02  # the least by which a sum must fit more closely than one shape
SHARPER = 4  # a smooth curve cut in two is only about twice as straight as the whole

_RISING = [shape for shape in SHAPES.values() if shape is not CONSTANT]
# Several sums usually fit, so the likeliest must come first.
_SUMS = sorted(map(Sum, combinations(_RISING, 2)), key=lambda pair: SHAPES["nlogn"] in pair.terms)


def shapes_that_fit(points: Floats, counts: Floats, tolerance: float) -> dict[str, float]:
    """Each with the tolerance that it needs, the closest first."""
    misfits = _misfits(SHAPES.values(), points, counts)
    closest = sorted(misfits.items(), key=lambda item: item[1])
    return {name: misfit for name, misfit in closest if misfit < tolerance}


def better_claims(points: Floats, counts: Floats, tolerance: float) -> dict[str, float]:
    """The closest shape that fits, and the likeliest sum that does, if it is closer."""
    claims = dict(islice(shapes_that_fit(points, counts, tolerance).items(), 1))
    limit = min([tolerance, *(misfit - WORTH_A_TERM for misfit in claims.values())])
    sums = _misfits(_SUMS, points, counts) if len(points) > 3 else {}
    claims.update(islice(((name, misfit) for name, misfit in sums.items() if misfit < limit), 1))
    return claims


def knee(points: Floats, counts: Floats, tolerance: float) -> float | None:
    """The point where two straight lines meet, if they fit far better than any smooth shape."""
    if len(points) < 4:  # two lines fit any three
        return None
    at = 1 + int(np.abs(counts - chord(points, counts))[1:-1].argmax())
    sides = [side for side in (slice(at + 1), slice(at, None)) if len(points[side]) > 2]
    bend = max(_bend(points[side], counts[side]) for side in sides)
    smooth = min(_bend(points, counts), *_misfits([*_RISING, *_SUMS], points, counts).values())
    return float(points[at]) if bend < min(tolerance, smooth / SHARPER) else None


def chord(scaled: Floats, counts: Floats) -> Floats:
    """At each point, the straight line from the first count to the last."""
    along = (scaled - scaled[0]) / (scaled[-1] - scaled[0])
    line: Floats = counts[0] + along * (counts[-1] - counts[0])
    return line


def _bend(points: Floats, counts: Floats) -> float:
    return float(Axis(points, knots(points)).bends(counts).max())


def _misfits(shapes: Iterable[Shape | Sum], points: Floats, counts: Floats) -> dict[str, float]:
    def misfit(shape: Shape | Sum) -> float:
        if shape is CONSTANT:
            return relative_range(counts)
        try:
            return shape.axis(points, counts).misfit(counts)
        except InputError:  # these points cannot show it
            return math.inf

    return {shape.name: misfit(shape) for shape in shapes}
