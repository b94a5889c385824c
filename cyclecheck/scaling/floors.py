"""An early answer on a bend, when the rounds and the lowest samples tell the same story.

Interference only ever adds to a count, so the lowest samples often settle long before the rounds
can prove anything. They count for as much as they are sharp: where noise goes both ways they are
no floor, and the rounds must carry the answer. Unlike the sign test this has no proof behind it:
its weights come from simulation, and benchmarks/verdict_trials.py measures how often it errs.
"""

from __future__ import annotations

import math

import numpy as np

from cyclecheck.scaling.decision import Early
from cyclecheck.scaling.samples import Floats
from cyclecheck.scaling.shapes import bend_sizes, costs_around, knots, line_margins
from cyclecheck.scaling.wording import format_share

FLOOR_SAMPLES = 3  # the lowest at a point: their mean is its floor, and their range its blur
RECENT_ROUNDS = 20  # so that one freak low sample cannot hold up an answer for ever
CLEARANCE = 0.2  # of the tolerance; a bend any closer to it is left to the sign test
FAILING_LEAD = 5  # in fewer rounds, stalls can hit every sample of a point and look like a floor


def floors_agree(table: Floats, typical: Floats, scaled: Floats, tolerance: float) -> Early | None:
    """The outcome, if the lowest samples, the typical ones and most rounds all point to it."""
    rounds = len(table)
    if rounds <= FLOOR_SAMPLES:
        return None
    margins = line_margins(scaled, tolerance)
    inside = np.sum(margins.of(table) > 0, axis=0)
    lead, straight = 2 * inside - rounds, margins.of(typical) > 0

    floors, blur = _floors(table[-RECENT_ROUNDS:])
    below, above = (cost.of(floors) for cost in costs_around(scaled, knots(scaled)))
    bend = float(bend_sizes(below, above).max())
    room = margins.of(floors)
    band = np.tile(tolerance * np.abs(above), 2)  # what the room would be with no bend at all
    clear = np.abs(room) > CLEARANCE * band

    # Each witness scores in units of what chance alone would do to it, and the scores add up:
    # `vote + 2.5 * room / doubt >= 3`, multiplied out because a doubt can be zero.
    vote = np.abs(lead) / math.sqrt(rounds)
    doubt = blur * np.linalg.norm(margins.weights * floors[margins.indexes], axis=1)
    if np.all(straight & clear & (room > 0) & (lead > 0) & (2.5 * room >= (3 - vote) * doubt)):
        return Early("pass", _reason(bend, inside.min(), rounds))

    # Noise seldom lands inside the tolerance and often outside it, so a failure needs more.
    bent = ~straight & clear & (room < 0) & (lead <= -FAILING_LEAD)
    bent &= doubt <= 0.6 * vote * band  # floors as blurred as the band will stray by chance
    if np.any(bent & (0.5 * (band - room) >= (3.25 - vote) * doubt)):
        return Early("fail", _reason(bend, rounds - inside.min(), rounds))
    return None


def _floors(table: Floats) -> tuple[Floats, float]:
    """Each point's floor, and how far the samples behind a floor lie apart, relative to it."""
    ranked = np.sort(table, axis=0)
    floors = ranked[:FLOOR_SAMPLES].mean(axis=0)
    # Ties count once here, or a coarse counter would look perfectly sharp.
    places = np.cumsum(np.diff(ranked, axis=0, prepend=0) > 0, axis=0)
    ceilings = np.where(places <= FLOOR_SAMPLES, ranked, 0).max(axis=0)
    return floors, math.sqrt(np.mean(((ceilings - ranked[0]) / floors) ** 2))


def _reason(bend: float, agreeing: int, rounds: int) -> str:
    return f"the lowest samples bend {format_share(bend)}, and {agreeing} of {rounds} rounds agree"
