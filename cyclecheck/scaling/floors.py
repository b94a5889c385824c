"""An early answer on a bend, when the rounds and the lowest samples tell the same story.

Interference only ever adds to a count, so the lowest samples settle long before the rounds can
prove anything. Neither witness is trusted alone. Unlike the sign test this has no proof behind it:
its thresholds come from simulation, and benchmarks/verdict_trials.py measures how often it errs.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from cyclecheck.scaling.decision import Early
from cyclecheck.scaling.samples import Floats
from cyclecheck.scaling.shapes import bend_sizes, costs_around, knots, line_margins
from cyclecheck.scaling.wording import format_share

FLOOR_SAMPLES = 3  # the lowest at a point, whose spread says how sharp its floor is
CLEARANCE = 0.2  # of the tolerance; a bend any closer to it is left to the sign test
RECENT_ROUNDS = 20  # so that one freak low sample cannot hold up a pass for ever


class _Floors(NamedTuple):
    """What the lowest sample of each point says about each margin, as costs per unit."""

    room: Floats  # the margin itself
    band: Floats  # what it would be with no bend at all
    doubt: Floats  # how far it could still move
    bend: float


def floors_agree(table: Floats, typical: Floats, scaled: Floats, tolerance: float) -> Early | None:
    """The outcome, if the lowest samples, the typical ones and most rounds all point to it."""
    rounds = len(table)
    if rounds <= FLOOR_SAMPLES:
        return None
    margins = line_margins(scaled, tolerance)
    inside = np.sum(margins.of(table) > 0, axis=0)
    lead, straight = 2 * inside - rounds, margins.of(typical) > 0
    # Each witness scores in units of what chance alone would do to it, and the scores add up.
    vote = lead / math.sqrt(rounds)

    if straight.all() and lead.min() >= 1:
        room, band, doubt, bend = _floors(table[-RECENT_ROUNDS:], scaled, tolerance)
        if np.all((room > CLEARANCE * band) & (2 * room >= (2 - vote) * doubt)):
            return Early("pass", _reason(bend, inside.min(), rounds))

    # Noise seldom lands inside the tolerance and often outside it, so a failure needs more.
    bent = ~straight & (lead <= -3)
    if bent.any() and rounds >= 5:
        room, band, doubt, bend = _floors(table, scaled, tolerance)
        if np.any(bent & (room < -CLEARANCE * band) & (band - room >= (4 + vote) * doubt)):
            return Early("fail", _reason(bend, rounds - inside.min(), rounds))
    return None


def _floors(table: Floats, scaled: Floats, tolerance: float) -> _Floors:
    floors = table.min(axis=0)
    below, above = costs_around(scaled, np.tile(knots(scaled), 2))
    sway = np.linalg.norm((below.weights - above.weights) * floors[above.indexes], axis=1)
    return _Floors(
        room=line_margins(scaled, tolerance).of(floors),
        band=tolerance * np.abs(above.of(floors)),
        doubt=sway * _blur(table),
        bend=float(bend_sizes(below.of(floors), above.of(floors)).max()),
    )


def _blur(table: Floats) -> float:
    """How far the lowest few samples of a point lie apart, relative to the lowest.

    Ties count once, or a coarse counter would look perfectly sharp.
    """
    ranked = np.sort(table, axis=0)
    places = np.cumsum(np.diff(ranked, axis=0, prepend=0) > 0, axis=0)
    ceilings = np.where(places <= FLOOR_SAMPLES, ranked, 0).max(axis=0)
    return math.sqrt(np.mean((ceilings / ranked[0] - 1) ** 2))


def _reason(bend: float, agreeing: int, rounds: int) -> str:
    return f"the lowest samples bend {format_share(bend)}, and {agreeing} of {rounds} rounds agree"
