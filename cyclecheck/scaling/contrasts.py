"""Weighted sums of counts. Every slope, overhead and margin that we estimate is one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cyclecheck.scaling.samples import Floats, Indexes

ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Contrasts:
    """A row for each sum: `offset + sum(weights * counts[indexes])`."""

    indexes: Indexes
    weights: Floats
    offset: float = 0.0

    @classmethod
    def over_all(cls, weights: ArrayLike, offset: float = 0.0) -> Contrasts:
        """Sums that have a weight for every point."""
        rows = np.atleast_2d(np.asarray(weights, float))
        return cls(np.broadcast_to(np.arange(rows.shape[1]), rows.shape), rows, offset)

    def of(self, counts: Floats) -> Floats:
        """The sums for one count a point, or for each row of a table of them."""
        picked = counts[..., self.indexes]
        sums = np.einsum("...ij,ij->...i", picked, self.weights) + self.offset
        sizes = np.einsum("...ij,ij->...i", picked, np.abs(self.weights))
        # A flat series must come to zero, not to a rounding error whose sign depends on the unit.
        return np.where(np.abs(sums) > ROUNDING * sizes, sums, 0.0)
