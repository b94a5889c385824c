"""Sources sampled in shuffled rounds, and the claims judged on those rounds."""

from __future__ import annotations

import hashlib
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count
from typing import Callable, Iterable, Iterator, Literal, Mapping, Sequence

from cyclecheck.errors import Inconclusive, InputError
from cyclecheck.measure.progress import progress
from cyclecheck.measure.source import Origin, Source
from cyclecheck.measure.subject import Subject
from cyclecheck.scaling import Round, Verdict, shuffled_rounds

Kind = Literal["sweep", "count", "comparison"]
Judge = Callable[[Iterable[Round]], Verdict]

_VERBS = {"pass": "is", "fail": "is not", "inconclusive": "may or may not be"}


@dataclass(frozen=True)
class Series:
    """All that a trial learnt from one counter."""

    subject: Subject
    counter: str
    kind: Kind
    origin: Origin
    rounds: tuple[Round, ...]
    verdicts: tuple[Verdict, ...] = ()
    reference: tuple[float, ...] = ()  # the count of the device's reference work in each round


class Trial:
    """Samples on demand, and keeps every round, so that a second claim starts from the first's."""

    def __init__(
        self,
        subject: Subject,
        kind: Kind,
        sources: Mapping[float, Source],
        reference: Callable[[], float] | None = None,
    ) -> None:
        self.subject, self._kind = subject, kind
        self._sources, self._reference = sources, reference
        self._references: list[float] = []
        self._rounds: list[dict[float, dict[str, float]]] = []
        self._verdicts: dict[str, list[Verdict]] = {}
        first = next(iter(sources.values())).counters
        self._counters = [c for c in first if all(c in s.counters for s in sources.values())]
        self._orders = shuffled_rounds(lambda x: x, sources, seed=0)

    @property
    def origin(self) -> Origin:
        return _merged([source.origin for source in self._sources.values()])

    def sample_round(self) -> dict[float, dict[str, float]]:
        progress.debug("sampling %s, round %d", self.subject.label, len(self._rounds) + 1)
        # Sampled outside the generator, which a device error would otherwise finish for good.
        taken = {x: self._sample(x) for x in next(self._orders)}
        if self._reference:
            self._references.append(self._reference())
        self._rounds.append(taken)
        return taken

    def judge(self, counter: str, judge: Judge) -> Verdict:
        if counter not in self._counters:
            raise InputError(
                f"{self.subject.label} has no counter {counter!r}; it has "
                f"{', '.join(self._counters) or 'none'}. Config(counters=...) switches them on."
            )
        verdict = judge(self._replay(counter))
        self._verdicts.setdefault(counter, []).append(verdict)
        return verdict

    def require(self, counter: str, judge: Judge) -> Verdict:
        """The verdict if it is a pass; otherwise AssertionError or Inconclusive."""
        __tracebackhide__ = True
        verdict = self.judge(counter, judge)
        if verdict.outcome == "pass":
            return verdict
        heading = sentence(self.subject, counter, verdict.outcome, verdict.claim)
        message = "\n  ".join([f"{heading} ({self.origin})", *verdict.evidence])
        raise AssertionError(message) if verdict.outcome == "fail" else Inconclusive(message)

    def series(self) -> list[Series]:
        return [
            Series(
                self.subject,
                counter,
                self._kind,
                self.origin,
                tuple(_of(counter, taken) for taken in self._rounds),
                tuple(self._verdicts.get(counter, ())),
                tuple(self._references),
            )
            for counter in self._counters
            if self._rounds
        ]

    def _replay(self, counter: str) -> Iterator[Round]:
        for index in count():
            if index == len(self._rounds):
                self.sample_round()
            yield _of(counter, self._rounds[index])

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


def counted(subject: Subject, counter: str) -> str:
    return subject.label if counter == "outer" else f"{counter} of {subject.label}"


def sentence(subject: Subject, counter: str, outcome: str, claim: str) -> str:
    """Such as "sin_chain is not linear in batches_per_step"."""
    predicate = f"{_VERBS[outcome]} {claim}".replace("is not not ", "is ").replace("be not ", "be ")
    text = f"{counted(subject, counter)} {predicate}"
    return f"{text} in {subject.parameter}" if subject.parameter and " per " not in claim else text


def prepare_all(sources: Iterable[Source]) -> ExitStack:
    """Prepare every source or none. Closing what is returned closes them."""
    with ExitStack() as held:
        for source in sources:
            held.callback(source.close)
            source.prepare()
        return held.pop_all()


def _merged(origins: Sequence[Origin]) -> Origin:
    """The last point, which is the largest, names the machine."""
    digests = list(dict.fromkeys(o.graph_digest for o in origins if o.graph_digest))
    if len(digests) > 1:
        digests = [hashlib.sha256("".join(digests).encode()).hexdigest()]
    notes = tuple(dict.fromkeys(note for origin in origins for note in origin.notes))
    return replace(origins[-1], graph_digest=next(iter(digests), None), notes=notes)


def _of(counter: str, taken: Mapping[float, Mapping[str, float]]) -> Round:
    return {x: counts[counter] for x, counts in taken.items()}
