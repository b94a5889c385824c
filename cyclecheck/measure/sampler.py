"""Sources sampled in shuffled rounds, and the claims judged on those rounds."""

from __future__ import annotations

from contextlib import nullcontext
from functools import cached_property
from itertools import count
from typing import Callable, ContextManager, Iterator, Mapping

from cyclecheck.errors import InputError
from cyclecheck.measure.meter import Judge, Meter
from cyclecheck.progress import progress
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.origin import Origin, merged
from cyclecheck.results.quantity import MEMORY, drift_of
from cyclecheck.results.result import Result
from cyclecheck.scaling import Round, Verdict, shuffled_rounds
from cyclecheck.scaling.sampling import IpuRound, SteadyRound
from cyclecheck.scaling.wording import BYTES, Nouns
from cyclecheck.sources.source import Source

_ON_A_CPU = "a CPU also slows where data outgrows its cache; --cycle-clock=instructions does not"


class Sampler:
    """Samples on demand, and keeps every round, so that a second claim starts from the first's."""

    def __init__(
        self,
        subject: SeriesId,
        sources: Mapping[float, Source],
        reference: Callable[[], float] | None = None,
        watch: Callable[[float], ContextManager[object]] = nullcontext,
    ) -> None:
        """Each sample is taken within `watch` of its point."""
        self._watch = watch
        self.subject, self._sources, self._reference = subject, sources, reference
        self.meter = Meter(subject, sources)
        self._references: list[float] = []
        self._rounds: list[dict[float, dict[str, float]]] = []
        first = next(iter(sources.values())).counters
        self._verdicts: dict[str, list[Verdict]] = {
            name: [] for name in first if all(name in s.counters for s in sources.values())
        }
        self._orders = shuffled_rounds(lambda x: x, sources, seed=0)

    @property
    def origin(self) -> Origin:
        origins = [source.origin for source in self._sources.values()]
        return merged(origins, is_comparison=self.subject.against is not None)

    def nouns(self, counter: str) -> Nouns:
        return Nouns(self.subject.parameter, BYTES if counter == MEMORY else self.origin.unit)

    def sample_round(self, reference: float | None = None) -> dict[float, dict[str, float]]:
        """`reference` is what the reference work counted, in a round that others share."""
        progress.debug("sampling %s, round %d", self.subject.label, len(self._rounds) + 1)
        taken = {}
        # Sampled outside the generator, which a device error would otherwise finish for good.
        for x in next(self._orders):
            with self._watch(x):
                taken[x] = self._sample(x)
        if self._reference:
            self._references.append(reference or self._reference())
        self._rounds.append(taken)
        return taken

    def judge(self, counter: str, judge: Judge) -> Verdict:
        if counter == MEMORY:
            return self.meter.judge(judge)
        if counter not in self._verdicts:
            raise InputError(
                f"{self.subject.label} has no counter {counter!r}; it has "
                f"{', '.join([*self._verdicts, MEMORY])}. Config(counters=...) switches others on."
            )
        verdict = judge(self._replay(counter))
        verdict.heading = f"{self.subject.sentence(counter, verdict)} ({self.origin})"
        on_cpu = drift_of(self.origin.device, self.origin.unit).follows_cpu_speed
        if on_cpu and verdict.outcome == "fail" and verdict.fit and not verdict.negated:
            verdict.evidence += (_ON_A_CPU,)
        self._verdicts[counter].append(verdict)
        return verdict

    def results(self, test: str = "") -> list[Result]:
        """One for each counter of cycles, once anything has been sampled."""
        return [
            Result.of_rounds(
                self.subject,
                self.origin,
                [_of(counter, taken) for taken in self._rounds],
                verdicts,
                test=test,
                counter=counter,
                reference=tuple(self._references),
                compile_seconds=tuple(
                    self._sources[x].compile_seconds for x in sorted(self._sources)
                ),
            )
            for counter, verdicts in self._verdicts.items()
            if self._rounds
        ]

    def _replay(self, counter: str) -> Iterator[Round]:
        for index in count():
            if index == len(self._rounds):
                self.sample_round()
            yield self._kind_of_round(_of(counter, self._rounds[index]))

    @cached_property
    def _kind_of_round(self) -> Callable[[Round], Round]:
        """Tells a claim what the clock allows. Of another program's clock we know nothing."""
        origin = self.origin
        if origin.device == "ipu":
            return IpuRound
        steady = origin.on_host and not drift_of(origin.device, origin.unit).follows_cpu_speed
        return SteadyRound if steady else dict

    def _sample(self, x: float) -> dict[str, float]:
        counts = self._sources[x].sample()
        for counter, value in counts.items():
            if not 0 < value < float("inf"):
                where = f" at {self.subject.parameter}={x}" if self.subject.parameter else ""
                raise InputError(
                    f"{self.subject.label} counted {value} on {counter}{where}. A count must be "
                    "positive: check that the workload does work that the clock can see."
                )
        return counts


def _of(counter: str, taken: Mapping[float, Mapping[str, float]]) -> Round:
    return {x: counts[counter] for x, counts in taken.items()}
