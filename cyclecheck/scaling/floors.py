"""An early answer on a bend, when the rounds and the lowest samples tell the same story.

Interference only ever adds to a count, so the lowest samples settle long before the rounds can
prove anything. Neither witness is trusted alone. Unlike the sign test this has no proof behind it:
benchmarks/verdict_trials.py measures how often it errs.
"""

from __future__ import annotations

import math

import numpy as np

from cyclecheck.scaling.samples import Floats
from cyclecheck.scaling.shapes import costs_around, knots, line_margins
from cyclecheck.scaling.verdict import Outcome

FLOOR_SAMPLES = 3  # the lowest at a point, which must lie close together
PASS_LEAD = 3  # rounds inside the tolerance, less those outside
FAIL_LEAD = 5  # more, because a false alarm is what gets a check switched off


def floors_agree(table: Floats, scaled: Floats, tolerance: float) -> Outcome:
    """What the lowest samples say, if they are sharp and the rounds are on their side."""
    if len(table) <= FLOOR_SAMPLES:
        return "inconclusive"
    floors = table.min(axis=0)
    margins = line_margins(scaled, tolerance)
    room, lead = margins.of(floors), np.sign(margins.of(table)).sum(axis=0)

    # How far the bend at each knot could still move, beyond the width of the tolerance.
    below, above = costs_around(scaled, np.tile(knots(scaled), 2))
    sway = np.linalg.norm((below.weights - above.weights) * floors[above.indexes], axis=1)
    doubt = sway * _blur(table) - tolerance * np.abs(above.of(floors))

    if np.all((lead >= PASS_LEAD) & (room > 0) & (room > doubt)):
        return "pass"
    # A lead that chance alone builds up grows as the root of the number of rounds.
    needed = max(FAIL_LEAD, 1.5 * math.sqrt(len(table)))
    if np.any((-lead >= needed) & (room < 0) & (-room > 2 * doubt)):
        return "fail"
    return "inconclusive"


def _blur(table: Floats) -> float:
    """How far the lowest few samples of a point lie apart, relative to the lowest.

    Ties count once, or a coarse counter would look perfectly sharp.
    """
    lowest = (np.unique(counts)[:FLOOR_SAMPLES] for counts in table.T)
    return math.sqrt(np.mean([(counts[-1] / counts[0] - 1) ** 2 for counts in lowest]))
