"""The lines that explain a verdict on a shape."""

from __future__ import annotations

import math
from typing import Callable, Iterator

import numpy as np

from cyclecheck.scaling.bends import relative_range
from cyclecheck.scaling.diagnosis import better_claims, chord, knee, shapes_that_fit
from cyclecheck.scaling.samples import Floats
from cyclecheck.scaling.shapes import SHAPES, Shape, Sum
from cyclecheck.scaling.sums import crossing
from cyclecheck.scaling.verdict import Bend, Fit
from cyclecheck.scaling.wording import (
    Nouns,
    format_point,
    format_share,
    format_some,
    format_tolerance,
    with_interval,
)


def measures(fit: Fit, tolerance: float, nouns: Nouns, rising: bool) -> list[str]:
    """What was held to the tolerance. A bend says nothing of counts that fail to rise."""
    limit = f"tolerance {format_tolerance(tolerance)}"
    if fit.bend is None:
        lowest, highest = _extremes(np.array(fit.points), np.array(fit.counts), nouns)
        return [lowest, f"{highest}, {limit}"]
    below, above = _costs(fit, fit.bend, nouns)
    bend = with_interval(fit.bend.size, fit.bend.interval, format_share)
    return [below, f"{above}   bend {bend}, {limit}" if rising else above]


def falls(fit: Fit) -> bool:
    return (fit.counts[-1] - fit.counts[0]) * (fit.scaled[-1] - fit.scaled[0]) < 0


def terms(fit: Fit, nouns: Nouns) -> Iterator[str]:
    """Each term of a sum, and where it overtakes the one before."""

    def term(name: str) -> Callable[[Floats], Floats]:
        return lambda x: fit.terms[name] * SHAPES[name].function(x)

    for name, size in fit.terms.items():
        yield f"{name} term: {nouns.cost(size, SHAPES[name].formula)}"
    present = [name for name, size in fit.terms.items() if size]
    for slower, faster in zip(present, present[1:]):
        at = crossing(term(slower), term(faster))
        about = f"at about {format_point(float(f'{at:.3g}'))}"
        if at < fit.points[0]:
            yield f"the {faster} term is larger than the {slower} one at every point"
        elif at <= fit.points[-1]:
            yield f"the {faster} term overtakes the {slower} one {about}"
        elif at < math.inf:
            yield f"the {faster} term would overtake the {slower} one {about}, beyond the sweep"


def doubts(fit: Fit, shape: Shape | Sum, tolerance: float) -> Iterator[str]:
    """What a pass leaves open."""
    points, counts = np.array(fit.points), np.array(fit.counts)
    if fit.bend:
        line = chord(np.array(fit.scaled), counts)
        strays = np.abs(counts - line) > tolerance * line
        strays[shape.axis(points, counts).knots] = False
        if strays.any():
            listed = format_some([format_point(point) for point in points[strays]])
            yield f"off the fit, but too near an end of the sweep to be judged: {listed}"
    if others := [name for name in shapes_that_fit(points, counts, tolerance) if name != fit.shape]:
        yield f"{' or '.join(others)} would pass too; a wider sweep would tell them apart"


def cause(fit: Fit, counts: Floats, tolerance: float, flat: bool) -> str:
    """What the counts that decided a failure look like instead."""
    if flat:
        return "the count does not rise: constant fits"
    points = np.array(fit.points)
    if (corner := knee(points, counts, tolerance)) is not None:
        return f"two straight lines fit: the knee is at {format_point(corner)}"
    claims = better_claims(points, counts, tolerance)
    claims.pop(fit.shape, None)
    if claims:
        return "; ".join(_fits(name, by) for name, by in claims.items())
    if falls(fit):
        return f"the count falls as {fit.formula} grows"
    if len(points) == 3:
        return "no other shape fits; with more points, a knee or a sum of shapes could show"
    steps = np.diff(counts) / np.diff(points)
    dearest = int(steps.argmax())
    span = " to ".join(map(format_point, points[dearest : dearest + 2]))
    return f"no other shape fits, and no sum of two; the count climbs fastest from {span}"


def _costs(fit: Fit, bend: Bend, nouns: Nouns) -> list[str]:
    def row(start: int, end: int, cost: float) -> tuple[str, str]:
        span = f"{format_point(fit.points[start])} to {format_point(fit.points[end])}"
        if not any(fit.terms.values()):
            return span, nouns.cost(cost, fit.formula)
        # A sum's axis means nothing to a reader, so its costs are given per unit of x.
        stretch = (fit.scaled[end] - fit.scaled[start]) / (fit.points[end] - fit.points[start])
        measured, fitted = nouns.cost(cost * stretch), nouns.count(fit.slope * stretch)
        return span, f"{measured}, where the sum gives {fitted}"

    at = fit.points.index(bend.at)
    return _columns(row(0, at, bend.below), row(at, -1, bend.above))


def _extremes(points: Floats, counts: Floats, nouns: Nouns) -> list[str]:
    order = np.argsort(counts, kind="stable")
    lowest, highest = _columns(
        (f"lowest at {format_point(points[order[0]])}", nouns.count(counts[order[0]])),
        (f"highest at {format_point(points[order[-1]])}", nouns.count(counts[order[-1]])),
    )
    return [lowest, f"{highest}   range {format_share(relative_range(counts))}"]


def _columns(*rows: tuple[str, str]) -> list[str]:
    width = max(len(label) for label, _ in rows)
    return [f"{label:{width}}   {value}" for label, value in rows]


def _fits(shape: str, misfit: float) -> str:
    share = format_share(misfit)
    return f"{shape} fits exactly" if share == "0%" else f"{shape} fits, to within {share}"
