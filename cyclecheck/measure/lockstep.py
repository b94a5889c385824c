"""Several sweeps sampled in the same rounds, so that a slow spell hits them all alike."""

from __future__ import annotations

from itertools import count
from typing import Callable, Iterable, Iterator, Sequence

from cyclecheck.measure.sampler import Sampler
from cyclecheck.scaling import Round, shuffled_rounds
from cyclecheck.scaling.decision import EXACT_ROUNDS
from cyclecheck.scaling.sampling import stopwatch


class Lockstep:
    """Whenever one of its samplers needs another round, all of them take one."""

    def __init__(
        self, samplers: Sequence[Sampler], reference: Callable[[], float] | None = None
    ) -> None:
        self.samplers, self._reference = samplers, reference
        self._orders = shuffled_rounds(lambda index: index, range(len(samplers)), seed=0)
        self._taken = 0

    def sample_round(self) -> None:
        # Each stores the same count of the reference work, which marks the rounds as shared.
        reference = self._reference() if self._reference else None
        for index in next(self._orders):
            self.samplers[index].sample_round(reference)
        self._taken += 1

    def in_step(self, rounds: Iterable[Round], deadline: float) -> Iterator[Round]:
        """The rounds of one sampler. Past the deadline, only those that were taken already."""
        own = iter(rounds)
        for index in count():
            if index == self._taken:
                if index >= EXACT_ROUNDS and stopwatch.read() > deadline:
                    return
                self.sample_round()
            yield next(own)
