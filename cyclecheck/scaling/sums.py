"""The arithmetic of a sum of shapes. `columns` has a row for each point, and a column a term."""

from __future__ import annotations

from itertools import combinations
from typing import Callable

import numpy as np

from cyclecheck.scaling.samples import Floats

NEGLIGIBLE = 1e-9  # of the counts; a smaller term is a rounding error


def coefficient_weights(columns: Floats, counts: Floats) -> Floats:
    """What each count contributes to the overhead, and then to each term, by least squares.

    Errors are taken relative to the counts, as noise is, or the largest point would set them all.
    """
    design = np.column_stack([np.ones(len(counts)), columns]) / counts[:, None]
    sizes = np.abs(design).max(axis=0)  # x^3 would otherwise drown the overhead in rounding
    weights: Floats = np.linalg.pinv(design / sizes) / sizes[:, None] / counts
    return weights


def best_sum(columns: Floats, counts: Floats) -> tuple[float, Floats]:
    """The overhead and the coefficients that fit best, of those with no negative term."""
    terms = range(columns.shape[1])
    fits = []
    for size in reversed(range(len(terms) + 1)):
        for chosen in map(list, combinations(terms, size)):
            overhead, *found = coefficient_weights(columns[:, chosen], counts) @ counts
            if np.all(found * np.ptp(columns[:, chosen], axis=0) > NEGLIGIBLE * np.ptp(counts)):
                coefficients = np.zeros(len(terms))
                coefficients[chosen] = found
                if size == len(terms):
                    return float(overhead), coefficients
                error = np.linalg.norm((overhead + columns @ coefficients) / counts - 1)
                fits.append((error, float(overhead), coefficients))
    return min(fits, key=lambda fit: fit[0])[1:]


def crossing(slower: Callable[[Floats], Floats], faster: Callable[[Floats], Floats]) -> float:
    """The x from which the faster-growing term is the larger; 0 or infinite if out of all reach."""
    x = np.geomspace(1e-9, 1e18, 2701)
    lead = faster(x) - slower(x)
    behind = np.flatnonzero(lead < 0)
    if not behind.size or lead[-1] < 0:
        return np.inf if behind.size else 0.0
    around = slice(behind[-1], behind[-1] + 2)
    return float(np.interp(0, lead[around], x[around]))
