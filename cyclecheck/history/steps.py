"""Step: one move of a series, with its size and the runs on either side of it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import median
from typing import Mapping, Sequence

from cyclecheck.errors import InputError
from cyclecheck.gate.causes import cause_between
from cyclecheck.gate.entry import BaselineEntry, entry_of
from cyclecheck.gate.rule import THRESHOLD, judge
from cyclecheck.history.reader import Observation, Timeline
from cyclecheck.history.trends import NEAR, PLACED_WITHIN, Trend, ends
from cyclecheck.results.finding import DROP, Finding, Gate


@dataclass(frozen=True)
class Step:
    before: Observation | None  # None if it came before the oldest run that is kept
    after: Observation
    finding: Finding | None  # None if what it moved from is unknown
    is_gradual: bool = False  # no one run between the two stands out
    is_new: bool = False  # it could not be seen before the latest night

    def with_cause(self) -> Step:
        """Operators are read from disk, so this is for the few steps that are shown in full."""
        if self.before is None or self.finding is None or self.finding.cause:
            return self
        with suppress(InputError):  # a run may have been deleted since it was read
            old, new = entry_of(self.before.whole()), entry_of(self.after.whole())
            cause = cause_between(old, new, self.finding)
            return replace(self, finding=replace(self.finding, cause=cause))
        return self


def level_steps(timeline: Timeline, trends: Sequence[Trend]) -> list[Step]:
    """Where any trend changes its level, oldest first. The counts say by how much."""
    entries, changes = timeline.entries, [each for trend in trends for each in trend.changes]
    if not changes:
        return []
    latest = entry_of(timeline.latest)
    # Noise can place one step a run or two apart in two trends.
    apart = 0 if latest.exact and not latest.drift.follows_cpu_speed else PLACED_WITHIN
    is_new: dict[int, bool] = {}
    for trend in trends:
        known = list(is_new)
        for change in trend.changes:
            if all(abs(change.index - at) > apart for at in known):
                is_new[change.index] = change.is_new
    edges = [0, *sorted(is_new), len(entries)]
    steps = []
    for start, at, end in zip(edges, edges[1:], edges[2:]):
        sides = entries[max(start, at - NEAR) : at], entries[at : min(end, at + NEAR)]
        finding = _between_levels(latest, *sides)
        steps.append(Step(entries[at - 1], entries[at], finding, is_new=is_new[at]))
    return steps


def since_first(timeline: Timeline, levels: Sequence[Step]) -> Finding | None:
    """From the first runs to the latest, so that small steps add up."""
    entries = timeline.entries
    if len(entries) < 2:
        return None
    starts = [at for at, entry in enumerate(entries) if any(entry is s.after for s in levels)]
    first, last = ends(len(entries), starts)
    return _between_levels(entry_of(timeline.latest), entries[first], entries[last])


def step_between(before: Observation, after: Observation, threshold: float | None = None) -> Step:
    """As the gate would judge the two."""
    finding = None
    with suppress(InputError):  # a run may have been deleted since it was read
        if not set(before.points).isdisjoint(after.points):
            new = replace(entry_of(after.whole()), threshold=threshold)
            finding = judge(entry_of(before.whole()), new).finding
    return Step(before, after, finding)


class Regression:
    """One that a gate found, followed through the runs around it."""

    def __init__(self, gate: Gate, baseline: Mapping[float, float]) -> None:
        """`baseline` has the counts that the gate compared with, by point, if they are known."""
        self._gate, self._baseline = gate, baseline
        self._threshold = gate.finding.threshold if gate.finding else THRESHOLD
        # Half of it is plain to see, even where tonight's noise would hide more.
        noticeable = min(gate.least_seen or 0, (gate.change or 0) / 2)
        self._visible = max(self._threshold, noticeable)

    def is_absent_from(self, entry: Observation) -> bool:
        sizes = _sizes(self._baseline, entry)
        if entry.run.name == self._gate.baseline:
            return True
        if entry.gate in ("regressed", "inconclusive"):  # perhaps against an earlier baseline
            return bool(sizes) and max(sizes) < self._visible / 4
        # A CPU's slow night looks like a regression to anything but the gate.
        if entry.gate == "ok" and self._gate.least_seen:
            return True
        return max(sizes, default=0) < self._visible

    def steps(self, entries: Sequence[Observation]) -> list[Step]:
        """Those that led to the last entry, since the last one that was free of it."""
        free = [at for at, entry in enumerate(entries[:-1]) if self.is_absent_from(entry)]
        start = free[-1] if free else 0
        steps = [] if free else [self._inherited(entries[0])]
        level = entries[start]
        if self._gate.crept_past:
            level = next((e for e in entries if e.run.name == self._gate.baseline), level)
        for before, after in zip(entries[start:], entries[start + 1 :]):
            step = self._clear(before, after)
            if step is None and level is not before and (whole := self._clear(level, after)):
                step = replace(whole, is_gradual=True)
            if step:
                steps.append(step)
                level = after
        return steps or [Step(level, entries[-1], None, is_gradual=True)]

    def _inherited(self, oldest: Observation) -> Step:
        with suppress(InputError):
            gate = oldest.whole().gate
            if gate and gate.baseline == self._gate.baseline:
                return Step(None, oldest, gate.finding)
        return Step(None, oldest, None)

    def _clear(self, before: Observation, after: Observation) -> Step | None:
        sizes = _sizes(dict(zip(before.points, before.counts)), after)
        if max(map(abs, sizes), default=0) < self._visible / 4:  # not worth reading the two again
            return None
        step = step_between(before, after, self._threshold)
        return step if step.finding and step.finding.has_moved else None


def has_halved(before: Observation, after: Observation) -> bool:
    """At the largest point that the two share."""
    sizes = _sizes(dict(zip(before.points, before.counts)), after)
    return bool(sizes) and sizes[-1] < DROP


def _sizes(old: Mapping[float, float], entry: Observation) -> list[float]:
    return [count / old[x] - 1 for x, count in zip(entry.points, entry.counts) if x in old]


def _between_levels(
    like: BaselineEntry, before: Sequence[Observation], after: Sequence[Observation]
) -> Finding | None:
    """By the median count at each point."""

    def level(entries: Sequence[Observation]) -> BaselineEntry:
        counts = tuple(map(median, zip(*(entry.counts for entry in entries))))
        return replace(like, counts=counts, reference=None)

    return judge(level(before), level(after)).finding
