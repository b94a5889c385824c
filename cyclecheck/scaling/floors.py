"""An early answer on a bend, when the rounds and the lowest samples tell the same story.

Interference only ever adds to a count, so the lowest samples settle long before the rounds can
prove anything. Neither witness is trusted alone. Unlike the sign test this has no proof behind it:
its thresholds come from simulation, and benchmarks/verdict_trials.py measures how often it errs.
"""

from __future__ import annotations

import math

import numpy as np

from cyclecheck.scaling.samples import Floats
from cyclecheck.scaling.shapes import costs_around, knots, line_margins
from cyclecheck.scaling.verdict import Outcome

FLOOR_SAMPLES = 3  # the lowest at a point, whose spread says how sharp its floor is
CLEARANCE = 0.2  # of the tolerance; a bend any closer to it is left to the sign test


def floors_agree(table: Floats, typical: Floats, scaled: Floats, tolerance: float) -> Outcome:
    """The outcome, if the lowest samples, the typical ones and most rounds all point to it."""
    rounds, floors = len(table), table.min(axis=0)
    if rounds <= FLOOR_SAMPLES:
        return "inconclusive"
    margins = line_margins(scaled, tolerance)
    room, typical_room = margins.of(floors), margins.of(typical)
    lead = np.sign(margins.of(table)).sum(axis=0)  # rounds inside the tolerance, less those outside

    below, above = costs_around(scaled, np.tile(knots(scaled), 2))
    band = tolerance * np.abs(above.of(floors))
    sway = np.linalg.norm((below.weights - above.weights) * floors[above.indexes], axis=1)
    # Each witness is scored in units of what chance alone would do to it.
    vote, doubt = lead / math.sqrt(rounds), sway * _blur(table)

    inside = (lead >= 1) & (typical_room > 0) & (room > CLEARANCE * band)
    if np.all(inside & (vote + 2 * room / doubt >= 2)):
        return "pass"
    # Noise seldom lands inside the tolerance and often outside it, so a failure needs more.
    outside = (lead <= -3) & (typical_room < 0) & (room < -CLEARANCE * band)
    if rounds >= 5 and np.any(outside & (-vote + (band - room) / doubt >= 4)):
        return "fail"
    return "inconclusive"


def _blur(table: Floats) -> float:
    """How far the lowest few samples of a point lie apart, relative to the lowest.

    Ties count once, or a coarse counter would look perfectly sharp.
    """
    ranked = np.sort(table, axis=0)
    places = np.cumsum(np.diff(ranked, axis=0, prepend=0) > 0, axis=0)
    ceilings = np.where(places <= FLOOR_SAMPLES, ranked, 0).max(axis=0)
    return math.sqrt(np.mean((ceilings / ranked[0] - 1) ** 2))
