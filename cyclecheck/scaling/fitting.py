"""Slope, overhead and bend, each with its interval."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable

import numpy as np

from cyclecheck.errors import InputError
from cyclecheck.scaling.contrasts import Contrasts
from cyclecheck.scaling.estimators import Estimator, estimators
from cyclecheck.scaling.samples import Floats, Samples
from cyclecheck.scaling.shapes import (
    CONSTANT,
    Expect,
    Shape,
    bend_sizes,
    checked_points,
    costs_around,
    knots,
    shape_of,
)
from cyclecheck.scaling.verdict import Bend, Fit, Interval, Round


def fit_rounds(rounds: Iterable[Round], expect: Expect = "linear") -> Fit:
    """Fit rounds already taken, claiming nothing about them."""
    shape = shape_of(expect)
    samples = Samples.by_round(list(rounds))
    checked_points(samples.points.tolist())
    return fit_shape(estimators(samples)[0], shape)


def typical(values: Iterable[float]) -> tuple[float, Interval | None]:
    """The median of repeats of one count, and its interval if there are three or more."""
    counts = list(values)
    if not counts:
        raise InputError("There are no samples.")
    estimator = estimators(Samples.by_point({0: counts}))[0]
    median = float(np.median(counts))
    interval = unsigned(estimate(estimator, Contrasts.over_all([1]))[1])
    return median, _holding(median, interval)


def fit_shape(estimator: Estimator, shape: Shape) -> Fit:
    points = estimator.samples.points
    scaled = shape.scale(points)
    slope = slope_weights(scaled)
    overhead = 1 / len(scaled) - scaled.mean() * slope
    return Fit(
        shape.name,
        tuple(points.tolist()),
        tuple(scaled.tolist()),
        tuple(estimator.samples.typical.tolist()),
        *estimate(estimator, Contrasts.over_all(slope)),
        *estimate(estimator, Contrasts.over_all(overhead)),
        bend=None if shape is CONSTANT else _largest_bend(estimator, scaled),
    )


def slope_weights(scaled: Floats) -> Floats:
    """What each count contributes to the least-squares slope."""
    centred: Floats = scaled - scaled.mean()
    return centred / float(centred @ centred)


def estimate(estimator: Estimator, contrast: Contrasts) -> tuple[float, Interval | None]:
    value = float(contrast.of(estimator.samples.typical)[0])
    if estimator.samples.noise is None:
        return value, None
    (low,), (high,) = estimator.bounds(contrast)
    return value, _holding(value, (float(low), float(high)))


def ratio_interval(
    estimator: Estimator, top: Contrasts, bottom: Contrasts, value: float
) -> Interval | None:
    if estimator.samples.noise is None:
        return None
    return _holding(value, estimator.ratio(top, bottom))


def unsigned(interval: Interval | None) -> Interval | None:
    """The interval of a quantity's size, from that of the quantity."""
    if interval is None:
        return None
    low, high = interval
    return max(0.0, low, -high), max(abs(low), abs(high))


def _largest_bend(estimator: Estimator, scaled: Floats) -> Bend:
    candidates = knots(scaled)
    belows, aboves = (
        cost.of(estimator.samples.typical) for cost in costs_around(scaled, candidates)
    )
    sizes = bend_sizes(belows, aboves)
    worst = int(sizes.argmax())
    below, above = costs_around(scaled, candidates[[worst]])
    gap = replace(below, weights=below.weights - above.weights)
    signed = float(np.copysign(sizes[worst], belows[worst] - aboves[worst]))
    return Bend(
        at=float(estimator.samples.points[candidates[worst]]),
        below=float(belows[worst]),
        above=float(aboves[worst]),
        size=abs(signed),
        interval=unsigned(ratio_interval(estimator, gap, above, signed)),
    )


def _holding(value: float, interval: Interval | None) -> Interval | None:
    """Estimates come from the typical counts and bounds from the rounds, so they can just part."""
    return interval and (min(interval[0], value), max(interval[1], value))
