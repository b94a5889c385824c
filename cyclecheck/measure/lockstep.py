"""Several sweeps sampled in the same rounds, so that a slow spell hits them all alike."""

from __future__ import annotations

import math
from itertools import count
from typing import Callable, Iterable, Iterator, Mapping, Sequence, Tuple

from cyclecheck.measure.sampler import Sampler
from cyclecheck.results.identity import SeriesId
from cyclecheck.scaling import Round, shuffled_rounds
from cyclecheck.scaling.decision import EXACT_ROUNDS
from cyclecheck.scaling.sampling import stopwatch
from cyclecheck.sources.source import Source

Series = Tuple[SeriesId, Mapping[float, Source]]


class Lockstep:
    """Whenever one of its samplers needs another round, all of them take one."""

    def __init__(
        self, series: Sequence[Series], reference: Callable[[], float] | None = None
    ) -> None:
        self._reference, self._pace = reference, math.nan
        # Each stores the same count of the reference work, which marks the rounds as shared.
        shared = (lambda: self._pace) if reference else None
        self.samplers = [Sampler(subject, sources, shared) for subject, sources in series]
        self._orders = shuffled_rounds(lambda index: index, range(len(series)), seed=0)
        self._taken = 0

    def sample_round(self) -> None:
        if self._reference:
            self._pace = self._reference()
        for index in next(self._orders):
            self.samplers[index].sample_round()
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
