"""An early answer on a bend, when the rounds and the lowest samples tell the same story.

Interference only ever adds to a count, so the lowest samples often settle long before the rounds
can prove anything. They count for as much as they are sharp: where noise goes both ways they are
no floor, and the rounds must carry the answer. Unlike the sign test this has no proof behind it:
its weights come from simulation, and benchmarks/verdict_trials.py measures how often it errs.
"""

from __future__ import annotations

import math

import numpy as np

from cyclecheck.scaling.bends import Axis
from cyclecheck.scaling.decision import Early
from cyclecheck.scaling.estimators import Levels
from cyclecheck.scaling.samples import Floats, Samples
from cyclecheck.scaling.wording import format_share

FLOOR_SAMPLES = 3  # the lowest at a point: their mean is its floor, and their range its blur
RECENT_ROUNDS = 20  # so that one freak low sample cannot hold up an answer for ever
CLEARANCE = 0.2  # of the tolerance; a bend any closer to it is left to the sign test
FAILING_LEAD = 5  # in fewer rounds, stalls can hit every sample of a point and look like a floor


class Floors(Levels):
    """Each point's floor, give or take its blur, which holds the truth about 95% of the time."""

    def __init__(self, samples: Samples, table: Floats) -> None:
        floors, self._blur = _floors(table[-RECENT_ROUNDS:])
        super().__init__(samples, floors)

    def errors(self, risk: float) -> Floats:
        return self._blur * self.levels


def floors_agree(samples: Samples, axis: Axis, tolerance: float) -> Early | None:
    """The outcome, if the lowest samples, the typical ones and most rounds all point to it."""
    table = samples.table
    if table is None or len(table) <= FLOOR_SAMPLES:
        return None
    rounds, margins = len(table), axis.margins(tolerance)
    inside = np.sum(margins.of(table) > 0, axis=0)
    lead, straight = 2 * inside - rounds, margins.of(samples.typical) > 0

    floors = Floors(samples, table)
    above = axis.costs()[1].of(floors.levels)
    bend = float(axis.bends(floors.levels).max())
    room = margins.of(floors.levels)
    band = np.tile(tolerance * np.abs(above), 2)  # what the room would be with no bend at all
    clear = np.abs(room) > CLEARANCE * band

    # Each witness scores in units of what chance alone would do to it, and the scores add up:
    # `vote + 2.5 * room / doubt >= 3`, multiplied out because a doubt can be zero.
    vote = np.abs(lead) / math.sqrt(rounds)
    doubt = floors.bounds(margins)[1] - room
    if np.all(straight & clear & (room > 0) & (lead > 0) & (2.5 * room >= (3 - vote) * doubt)):
        return Early("pass", _reason(bend, inside.min(), rounds))

    # Noise seldom lands inside the tolerance and often outside it, so a failure needs more:
    # the floors' whole interval, which the verdict then shows, must lie beyond the tolerance.
    bent = ~straight & clear & (room + doubt < 0) & (lead <= -FAILING_LEAD)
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
    return (
        f"the least disturbed samples bend {format_share(bend)}, "
        f"and {agreeing} of {rounds} rounds give the same verdict"
    )
