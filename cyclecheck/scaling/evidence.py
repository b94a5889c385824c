"""The lines that explain a verdict on a shape."""

from __future__ import annotations

import re

import numpy as np

from cyclecheck.scaling.samples import Floats
from cyclecheck.scaling.shapes import CONSTANT, SHAPES, Shape, knots, misfit, relative_range
from cyclecheck.scaling.verdict import Bend, Fit, Outcome
from cyclecheck.scaling.wording import (
    format_count,
    format_point,
    format_share,
    format_some,
    format_tolerance,
    with_interval,
)


def shape_evidence(
    outcome: Outcome, fit: Fit, shape: Shape, tolerance: float, per: str, flat: bool
) -> list[str]:
    """The numbers, then what they look like instead, or as well."""
    points, counts = np.array(fit.points), np.array(fit.counts)
    if fit.bend is None:
        lines = _extremes(points, counts)
    else:
        lines = _costs(fit, fit.bend, per_shape(per, shape.formula))
    lines[-1] += f", tolerance {format_tolerance(tolerance)}"

    others = {o.name: misfit(o, points, counts) for o in SHAPES.values() if o is not shape}
    fitting = sorted((name for name in others if others[name] < tolerance), key=others.__getitem__)
    if outcome == "pass" and fit.bend and (strays := _unjudged_strays(fit, tolerance)):
        lines.append(f"off the line, but too near an end to be judged: {strays}")
    if outcome == "pass" and fitting:
        lines.append(f"also within the tolerance: {', '.join(fitting)}; a wider sweep would tell")
    elif outcome == "fail" and flat:
        lines.append("the count does not rise: constant fits")
    elif outcome == "fail" and fitting:
        lines.append(f"{fitting[0]} fits, to within {format_share(others[fitting[0]])}")
    elif outcome == "fail":
        lines.append(_cause(fit, shape))
    return lines


def per_shape(per: str, formula: str) -> str:
    """What a cost is per, when the count follows `formula` and a cost per x would be per `per`."""
    if formula == "x":
        return per
    name = per[len("unit of ") :] if per.startswith("unit of ") else "x"
    return "unit of " + re.sub(r"\bx\b", lambda _: name, formula)


def _costs(fit: Fit, bend: Bend, per: str) -> list[str]:
    first, at, last = map(format_point, (fit.points[0], bend.at, fit.points[-1]))
    below, above = _columns(
        (f"{first} to {at}", f"{format_count(bend.below)} per {per}"),
        (f"{at} to {last}", f"{format_count(bend.above)} per {per}"),
    )
    return [below, f"{above}   bend {with_interval(bend.size, bend.interval, format_share)}"]


def _extremes(points: Floats, counts: Floats) -> list[str]:
    order = np.argsort(counts, kind="stable")
    lowest, highest = _columns(
        (f"lowest at {format_point(points[order[0]])}", format_count(counts[order[0]])),
        (f"highest at {format_point(points[order[-1]])}", format_count(counts[order[-1]])),
    )
    return [lowest, f"{highest}   range {format_share(relative_range(counts))}"]


def _cause(fit: Fit, shape: Shape) -> str:
    """What is wrong, when no other shape explains it."""
    if (fit.counts[-1] - fit.counts[0]) * (fit.scaled[-1] - fit.scaled[0]) < 0:
        return f"the count falls as {shape.formula} grows"
    off_chord = np.abs(fit.counts - _chord(fit))
    knee = format_point(fit.points[1 + int(off_chord[1:-1].argmax())])
    return f"no {'rising' if shape is CONSTANT else 'other'} shape fits: the knee is at {knee}"


def _unjudged_strays(fit: Fit, tolerance: float) -> str:
    chord = _chord(fit)
    strays = np.abs(fit.counts - chord) > tolerance * chord
    strays[knots(np.array(fit.scaled))] = False
    return format_some([format_point(fit.points[at]) for at in np.flatnonzero(strays)])


def _chord(fit: Fit) -> Floats:
    """At each point, the straight line from the first count to the last."""
    along = (np.array(fit.scaled) - fit.scaled[0]) / (fit.scaled[-1] - fit.scaled[0])
    chord: Floats = fit.counts[0] + along * (fit.counts[-1] - fit.counts[0])
    return chord


def _columns(*rows: tuple[str, str]) -> list[str]:
    width = max(len(label) for label, _ in rows)
    return [f"{label:{width}}   {value}" for label, value in rows]
