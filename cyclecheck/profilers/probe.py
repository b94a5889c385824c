"""Probe: a workload that is ready to be counted, whole and operator by operator."""

from __future__ import annotations

from typing import NamedTuple, Protocol, Sequence

from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import Profile


class Counts(NamedTuple):
    """What one batch cost, in each round."""

    operators: Sequence[Operator]
    rounds: Sequence[Sequence[float]]  # each has the whole batch, and then each operator

    def lowest(self) -> Profile:
        """Whatever disturbs a count adds to it."""
        return self.profile(list(map(min, zip(*self.rounds))))

    def profile(self, counts: Sequence[float]) -> Profile:
        total, *costs = counts
        return Profile.of(total, (o._replace(cost=round(n)) for o, n in zip(self.operators, costs)))


class Probe(Protocol):
    def sample(self) -> None:
        """Count one more round."""

    def finish(self) -> Counts:
        """Once, after the last round."""
