"""Slope, overhead and bend, each with its interval."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable

import numpy as np

from cyclecheck.errors import InputError
from cyclecheck.scaling.bends import Axis
from cyclecheck.scaling.contrasts import Contrasts
from cyclecheck.scaling.estimators import Estimator, estimators
from cyclecheck.scaling.samples import Floats, Samples
from cyclecheck.scaling.shapes import CONSTANT, Expect, Shape, Sum, checked_points, shape_of
from cyclecheck.scaling.sums import best_sum, coefficient_weights
from cyclecheck.scaling.verdict import Bend, Fit, Interval, Round


def fit_rounds(rounds: Iterable[Round], expect: Expect = "linear") -> Fit:
    """Fit rounds already taken, claiming nothing about them."""
    shape = shape_of(expect)
    samples = Samples.by_round(list(rounds))
    checked_points(samples.points.tolist(), expect)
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


def fit_shape(estimator: Estimator, shape: Shape | Sum) -> Fit:
    points, counts = estimator.samples.points, estimator.samples.typical
    axis, terms = shape.axis(points, counts), {}
    if isinstance(shape, Sum):
        columns = shape.scale(points)
        constant, coefficients = best_sum(columns, counts)
        terms = {term.name: size for term, size in zip(shape.terms, coefficients.tolist())}
        # The intervals come from a fit of every term: noise may be all that left one at zero.
        weights, rates = coefficient_weights(columns, counts), np.ptp(columns, 0) / np.ptp(points)
        slope = _about(float(rates @ coefficients), estimator, rates @ weights[1:])
        overhead = _about(constant, estimator, weights[0])
    else:
        weights = slope_weights(axis.scaled)
        slope = estimate(estimator, Contrasts.over_all(weights))
        overhead = estimate(
            estimator, Contrasts.over_all(1 / len(points) - axis.scaled.mean() * weights)
        )
    return Fit(
        shape.name,
        tuple(points.tolist()),
        tuple(axis.scaled.tolist()),
        tuple(counts.tolist()),
        *slope,
        *overhead,
        bend=None if shape is CONSTANT else largest_bend(estimator, axis),
        terms=terms,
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


def largest_bend(estimator: Estimator, axis: Axis) -> Bend:
    counts = estimator.samples.typical
    sizes = axis.bends(counts)
    knot = axis.knots[[sizes.argmax()]]
    below, above = replace(axis, knots=knot).costs()
    gap = replace(below, weights=below.weights - above.weights)
    signed = float(np.copysign(sizes.max(), gap.of(counts)[0]))
    return Bend(
        at=float(estimator.samples.points[knot[0]]),
        below=float(below.of(counts)[0]),
        above=float(above.of(counts)[0]),
        size=abs(signed),
        interval=unsigned(ratio_interval(estimator, gap, above, signed)),
    )


def _about(value: float, estimator: Estimator, weights: Floats) -> tuple[float, Interval | None]:
    """The value, as uncertain as this weighted sum of the counts is."""
    centre, ends = estimate(estimator, Contrasts.over_all(weights))
    return value, ends and (value + (ends[0] - centre), value + (ends[1] - centre))


def _holding(value: float, interval: Interval | None) -> Interval | None:
    """Estimates come from the typical counts and bounds from the rounds, so they can just part."""
    return interval and (min(interval[0], value), max(interval[1], value))
