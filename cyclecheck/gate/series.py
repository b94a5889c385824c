"""The baseline of one series, whose points may have changed over the nights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterable, NamedTuple, Sequence

from cyclecheck.gate.entry import BaselineEntry
from cyclecheck.gate.rule import judge
from cyclecheck.results.finding import Gate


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
        held = _worst(self.anchors, new)
        gains = held.gate.finding.gains if held and held.gate.finding else []
        gained = [new.at({shift.x for shift in gains})] if gains else []
        anchors = _useful([*gained, *self.anchors, new])
        return replace(self, lasts=_useful([new, *self.lasts]), anchors=anchors)

    def accepting(self, new: BaselineEntry) -> SeriesBaseline:
        """What shares a point with it is out of date at its other points too."""

        def apart(entries: Iterable[BaselineEntry]) -> list[BaselineEntry]:
            return [each for each in entries if set(each.points).isdisjoint(new.points)]

        return replace(self, lasts=apart(self.lasts), anchors=apart(self.anchors)).holding(new, new)

    def holding(self, last: BaselineEntry, anchor: BaselineEntry) -> SeriesBaseline:
        """With these before all others."""
        lasts, anchors = _useful([last, *self.lasts]), _useful([anchor, *self.anchors])
        return replace(self.measured_as(last), lasts=lasts, anchors=anchors)

    def measured_as(self, entry: BaselineEntry) -> SeriesBaseline:
        return replace(self, selections=self.selections.union(entry.selections or ()))


def _worst(entries: Iterable[BaselineEntry], new: BaselineEntry) -> Judged | None:
    """Against the entry that has the most pressing point, with the points of the others too."""
    left, found = set(new.points), []
    for old in entries:
        if shared := left.intersection(old.points):
            gate = judge(old.at(shared), new)
            found += [(old, gate, gate.finding)] if gate.finding else []
            left -= shared
    if not found:
        return None
    old, gate, worst = max(found, key=lambda each: each[2].lead.urgency)
    shifts = sorted((shift for *_, each in found for shift in each.shifts), key=lambda s: s.x)
    whole = replace(worst, shifts=tuple(shifts), new_points=tuple(sorted(left)))
    return Judged(old, replace(gate, finding=whole))


def _useful(entries: Iterable[BaselineEntry]) -> list[BaselineEntry]:
    """Those with a point that none before them has."""
    kept: list[BaselineEntry] = []
    for entry in entries:
        if set(entry.points).difference(*(each.points for each in kept)):
            kept.append(entry)
    return kept
