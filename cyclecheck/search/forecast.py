"""Guess a figure at every setting, from the settings at which it is known.

The guess is a Gaussian process, which is to say that like settings have like figures. It only
chooses what to try next, and is never reported.
"""

from __future__ import annotations

from typing import Mapping, NamedTuple

import numpy as np

from cyclecheck.search.grid import Floats, Grid

_REACH = 0.6  # the share of a name's range over which a figure keeps its course
_SHARED, _JOINT = 4.0, 0.3  # weights, beside 1 for the effect of each name alone
_SWINGS = 0.2 * 1.5 ** np.arange(8)  # how far one name may move a figure


class Forecast(NamedTuple):
    """Each has an entry for each row of the grid."""

    middle: Floats
    spread: Floats

    def chance_below(self, bound: float) -> Floats:
        """By the logistic curve, which is close to the normal one and allows for more surprises."""
        return 0.5 + 0.5 * np.tanh(0.85 * (bound - self.middle) / self.spread)


def forecast(grid: Grid, known: Mapping[int, float], roughness: float) -> Forecast:
    """`roughness` is how far any one figure may stray from what its neighbours suggest."""
    rows, figures = list(known), np.array(list(known.values()))
    likeness, offsets = _likeness(grid, rows), figures - figures.mean()

    def covariance(swing: float) -> Floats:
        return swing**2 * likeness[rows] + roughness**2 * np.eye(len(rows))

    def surprise(swing: float) -> float:
        """The lower it is, the better this swing explains the known figures."""
        among = covariance(swing)
        return float(offsets @ np.linalg.solve(among, offsets) + np.linalg.slogdet(among)[1])

    swing = min(_SWINGS, key=surprise)
    weights = swing**2 * likeness @ np.linalg.inv(covariance(swing))
    unexplained = likeness.max() - (weights * likeness).sum(axis=1)
    spread = np.sqrt(swing**2 * unexplained + roughness**2)
    return Forecast(figures.mean() + weights @ offsets, spread)


def _likeness(grid: Grid, rows: list[int]) -> Floats:
    """Of every setting to each of these. Names act mostly alone, and a little together."""
    alone = np.zeros((len(grid.places), len(rows)))
    together = np.ones_like(alone)
    for ranks, size, ordered in zip(grid.ranks.T, grid.sizes, grid.ordered):
        steps = np.abs(ranks[:, None] - ranks[rows])
        if ordered:
            by_steps = _matern(np.linspace(0, 1 / _REACH, size))
        else:  # any two choices are equally far apart
            by_steps = _matern(np.sign(np.arange(size, dtype=float)))
        alone += by_steps[steps]
        together *= by_steps[steps]
    return _SHARED + alone + _JOINT * together


def _matern(distances: Floats) -> Floats:
    """Matérn's 5/2 kernel, which falls from 1 and expects curves that are smooth but may turn."""
    scaled = 5**0.5 * distances
    return np.asarray((1 + scaled + scaled**2 / 3) * np.exp(-scaled))
