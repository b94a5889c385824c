"""Probe: a workload that is ready to be counted, whole and operator by operator."""

from __future__ import annotations

from typing import NamedTuple, Protocol, Sequence

import numpy as np

from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import Profile
from cyclecheck.scaling.samples import Floats


class Counts(NamedTuple):
    """What one batch cost, in each round."""

    operators: Sequence[Operator]
    rounds: Sequence[Sequence[float]]  # each has the whole batch, and then each operator
    overheads: Sequence[Sequence[float]] = ((0,),)  # what the counting itself added to each
    step: int | None = None  # as a Profile has it

    def net(self) -> Floats:
        """The rounds without their overheads."""
        counts: Floats = np.subtract(self.rounds, self.overheads, dtype=float)
        return counts

    def lowest(self) -> Profile:
        """Whatever disturbs a count adds to it."""
        return self.profile(np.min(self.rounds, axis=0) - np.min(self.overheads, axis=0))

    def profile(self, counts: Floats) -> Profile:
        total, *costs = np.maximum(counts, 0).tolist()
        operators = (o._replace(cost=round(n)) for o, n in zip(self.operators, costs))
        return Profile.of(total, operators, self.step)


class Probe(Protocol):
    def sample(self) -> None:
        """Count one more round."""

    def finish(self) -> Counts:
        """Once, after the last round."""
