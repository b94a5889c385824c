"""A space as an array, with its numbers in order whatever order the user gave them in."""

from __future__ import annotations

from itertools import product

import numpy as np
from numpy.typing import NDArray

from cyclecheck.search.space import Place, Space, ascending, is_numeric

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Grid:
    """Each setting is a row, and each name a column that holds the rank of its value."""

    def __init__(self, space: Space) -> None:
        self.sizes = [len(values) for values in space.values()]
        self.ordered: Mask = np.array([is_numeric(values) for values in space.values()], bool)
        self.places: list[Place] = list(product(*map(ascending, space.values())))
        self.ranks = np.array(list(product(*map(range, self.sizes))), int)

    def row(self, ranks: Place) -> int:
        return int(np.flatnonzero((self.ranks == ranks).all(axis=1))[0])

    def neighbours(self, row: int, reach: int) -> Mask:
        """The settings that differ from this one in one name: a number by up to `reach` steps."""
        steps = np.abs(self.ranks - self.ranks[row])
        is_near = (steps[:, self.ordered] <= reach).all(axis=1)
        return np.asarray(is_near & (np.count_nonzero(steps, axis=1) == 1))
