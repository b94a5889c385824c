"""Meter: the memory of a session, or of each point of a sweep, and the claims about it."""

from __future__ import annotations

from itertools import repeat
from typing import Callable, Iterable, Mapping

from cyclecheck.errors import NoMemory
from cyclecheck.progress import progress
from cyclecheck.results.footprint import Footprint
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.origin import Origin, merged
from cyclecheck.results.quantity import MEMORY
from cyclecheck.results.result import Result
from cyclecheck.scaling import Round, Verdict
from cyclecheck.scaling.sampling import SteadyRound
from cyclecheck.sources.source import Reading, Source

Judge = Callable[[Iterable[Round]], Verdict]


class Meter:
    """Reads each point once, when first asked. Memory has no noise to average away."""

    def __init__(self, subject: SeriesId, sources: Mapping[float, Source]) -> None:
        self._subject, self._sources = subject, sources
        self._readings: dict[float, Reading] = {}
        self._verdicts: list[Verdict] = []
        self._fault: Exception | None = None
        self.was_needed = False
        self.error: str | None = None  # why there is no memory, though it was asked for

    def read(self) -> None:
        """If any point has no memory, `error` says why."""
        if self._readings or self.error:
            return
        progress.debug("measuring the memory of %s", self._subject.label)
        try:
            self._readings = {
                x: _above_zero(source.memory()) for x, source in self._sources.items()
            }
        except NoMemory as error:
            self.error = str(error)
        except Exception as fault:  # of the workload, perhaps after its test has ended
            self.error, self._fault = f"{type(fault).__name__}: {fault}", fault

    def footprints(self) -> dict[float, Footprint]:
        """For a test that cannot do without them."""
        self.was_needed = True
        self.read()
        if self._fault:
            raise self._fault
        if self.error:
            raise NoMemory(f"{self._subject.label} has no memory to judge: {self.error}")
        return {x: reading.footprint for x, reading in self._readings.items()}

    def judge(self, judge: Judge) -> Verdict:
        self.footprints()
        peaks = self._peaks()
        verdict = judge(repeat(SteadyRound(peaks)))
        verdict.rounds = (peaks,)  # the others were the same reading
        verdict.heading = f"{self._subject.sentence(MEMORY, verdict)} ({self._origin})"
        self._verdicts.append(verdict)
        return verdict

    def results(self, test: str = "") -> list[Result]:
        """Its one series, if it has been measured."""
        if not self._readings:
            return []
        readings = [self._readings[x] for x in sorted(self._readings)]
        result = Result.of_rounds(
            self._subject,
            self._origin,
            [self._peaks()],
            self._verdicts,
            test=test,
            counter=MEMORY,
            came_along=not self.was_needed,
            compile_seconds=tuple(self._sources[x].compile_seconds for x in sorted(self._sources)),
            footprints=tuple(reading.footprint for reading in readings),
            weights=readings[0 if self._subject.against else -1].weights,
        )
        return [result]

    @property
    def _origin(self) -> Origin:
        origins = [reading.origin for reading in self._readings.values()]
        return merged(origins, is_comparison=self._subject.against is not None)

    def _peaks(self) -> dict[float, float]:
        return {x: reading.footprint.peak for x, reading in self._readings.items()}


def _above_zero(reading: Reading) -> Reading:
    """Claims and the gate work with ratios."""
    if not reading.footprint.peak:
        raise NoMemory("it has no weights, and a batch allocates nothing.")
    return reading
