"""The baseline of one series, whose points may have changed over the nights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterable, Iterator, NamedTuple, Sequence

from cyclecheck.gate.entry import BaselineEntry
from cyclecheck.gate.rule import judge
from cyclecheck.results.finding import GATE_OUTCOMES, Gate


class Judged(NamedTuple):
    old: BaselineEntry
    gate: Gate


@dataclass(frozen=True)
class SeriesBaseline:
    """Each point is held to the first of `lasts` that has it, and to the first of `anchors`."""

    lasts: Sequence[BaselineEntry] = ()  # the latest that passed
    anchors: Sequence[BaselineEntry] = ()  # the first, the last accepted or the last clear gain
    selections: frozenset[str] = frozenset()  # of the pytest runs that have measured it

    @property
    def last(self) -> BaselineEntry:
        return self.lasts[0]

    def judge(self, new: BaselineEntry) -> Judged | None:
        """None if it has none of the new entry's points."""
        step = _worst(self.lasts, new)
        if step is None or step.gate.outcome == "regressed" or self.anchors == self.lasts:
            return step
        whole = _worst(self.anchors, new)
        if whole is None or whole.gate.outcome in ("ok", step.gate.outcome):
            return step
        return Judged(whole.old, replace(whole.gate, crept_past=step.old.run))

    def after(self, new: BaselineEntry) -> SeriesBaseline:
        """With a result that was not accepted by anyone, and may not pass."""
        judged = self.judge(new)
        if judged and judged.gate.outcome != "ok":
            return self
        if any(each.gate.finding and each.gate.finding.is_gain for each in _all(self.anchors, new)):
            return self.holding(new, new)
        return replace(
            self, lasts=_useful([new, *self.lasts]), anchors=_useful([*self.anchors, new])
        )

    def holding(self, last: BaselineEntry, anchor: BaselineEntry) -> SeriesBaseline:
        """With these before all others."""
        lasts, anchors = _useful([last, *self.lasts]), _useful([anchor, *self.anchors])
        return replace(self.measured_as(last), lasts=lasts, anchors=anchors)

    def measured_as(self, entry: BaselineEntry) -> SeriesBaseline:
        return replace(self, selections=self.selections.union(entry.selections or ()))


def _worst(entries: Iterable[BaselineEntry], new: BaselineEntry) -> Judged | None:
    return min(_all(entries, new), key=lambda j: GATE_OUTCOMES.index(j.gate.outcome), default=None)


def _all(entries: Iterable[BaselineEntry], new: BaselineEntry) -> Iterator[Judged]:
    left = set(new.points)
    for old in entries:
        if shared := left.intersection(old.points):
            yield Judged(old, judge(old, new, shared))
            left -= shared


def _useful(entries: Iterable[BaselineEntry]) -> list[BaselineEntry]:
    """Those with a point that none before them has."""
    kept: list[BaselineEntry] = []
    for entry in entries:
        if set(entry.points).difference(*(each.points for each in kept)):
            kept.append(entry)
    return kept
