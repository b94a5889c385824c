"""What changed last night, as values. report/site/cards.py puts each item into words."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Hashable, Iterator, Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.gate.entry import entry_of
from cyclecheck.gate.last import accepted_in
from cyclecheck.history.latest_runs import WEEK, Job, last_night
from cyclecheck.history.reader import History, Observation, PastRun, Timeline
from cyclecheck.history.steps import Regression, Step, has_halved, step_between
from cyclecheck.results.finding import Finding, Gate
from cyclecheck.results.quantity import drift_of
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import NIGHT, MissingSeries, TestReport

KINDS = (
    *("regressed", "failed", "unasserted", "tight", "dropped", "changed", "fixed", "edited"),
    *("unfinished", "unreadable", "misdated", "missing", "inconclusive", "running"),
    *("no-baseline", "new"),
)
"""Most pressing first."""


@dataclass(frozen=True)
class NewsItem:
    """It is about a series, or else a test, or else a missing series, or else a run."""

    kind: str
    run: PastRun | None  # None if it cannot be read
    timeline: Timeline | None = None
    test: TestReport | None = None
    missing: MissingSeries | None = None
    gate: Gate | None = None  # if that is what found it
    steps: Sequence[Step] = ()  # that make up the change, oldest first
    onset: Step | None = None  # to the first of the runs in which its claim has failed
    companions: Sequence[Timeline] = ()  # inner counters that moved with it
    reason: str = ""  # a run's stored problem, or why it cannot be read

    @property
    def finding(self) -> Finding | None:
        if self.gate:
            return self.gate.finding
        return self.steps[-1].finding if self.steps else None

    @property
    def size(self) -> float | None:
        if self.gate:
            return self.gate.change
        return self.finding.size if self.finding else None


@dataclass(frozen=True)
class News:
    jobs: Sequence[Job]
    items: Sequence[NewsItem]
    earlier: Sequence[NewsItem]  # damaged and misdated runs of other nights
    noisy: Mapping[Timeline, float]  # the rise that shows 9 times in 10, the noisiest first

    @property
    def measured(self) -> set[Timeline]:
        return {timeline for job in self.jobs for timeline in job.run.timelines}


class _Series(NamedTuple):
    timeline: Timeline
    steps: Sequence[Step]  # between its levels
    kin: Sequence[Timeline]  # with the same key and labels, itself among them

    def lineage(self) -> list[Observation]:
        """Its entries, with those from before its points changed."""
        if len(self.kin) == 1:
            return self.timeline.entries
        slot, last = entry_of(self.timeline.latest).slot, self.timeline.last_run
        alike = (each for each in self.kin if entry_of(each.latest).slot == slot)
        entries = (
            entry for each in alike for entry in each.entries if entry.run.place <= last.place
        )
        return sorted(entries, key=lambda entry: entry.run.place)


def news_of(history: History, steps: Mapping[Timeline, Sequence[Step]]) -> News:
    jobs = last_night(history)
    kin: dict[Hashable, list[Timeline]] = {}
    series = {}
    for timeline in history.timelines:
        own = kin.setdefault((timeline.latest.key, *sorted(timeline.labels.items())), [])
        own.append(timeline)
        series[timeline] = _Series(timeline, steps[timeline], own)
    items = [item for job in jobs for item in _of_job(job, series)]
    # What a damaged run held is unknown, so one that may be last night's is news itself.
    first = next(job.run for job in jobs if history.runs[-1].started - job.run.started <= NIGHT)
    before = history.runs[max(first.place - 1, 0)]
    recent = history.order[history.order.index(before.name) :]
    troubles = [
        *(
            (name, NewsItem("unreadable", None, reason=why))
            for name, why in history.unreadable.items()
        ),
        *((run.name, NewsItem("misdated", run)) for run in history.runs if run.misdated),
    ]
    items += [item for name, item in troubles if name in recent]
    items.sort(key=lambda item: (KINDS.index(item.kind), -abs(item.size or 0)))
    seen = {t: _least_seen(t.latest) or 0 for job in jobs for t in job.run.timelines}
    noisy = {t: seen[t] for t in sorted(seen, key=lambda t: -seen[t]) if seen[t]}
    return News(jobs, items, [item for name, item in troubles if name not in recent], noisy)


def _least_seen(result: Result) -> float | None:
    drift = drift_of(result.origin.device, result.origin.unit)
    if result.gate and result.gate.outcome != "no-baseline":
        return result.gate.least_seen
    return drift.factor * drift.luck - 1 if drift.follows_cpu_speed else None


def _of_job(job: Job, series: Mapping[Timeline, _Series]) -> Iterator[NewsItem]:
    run, new = job.run, set(job.new)
    current = [timeline for timeline in run.timelines if timeline.last_run is run]
    found = {each: item for each in current if (item := _of_series(series[each], each in new))}
    yield from _with_companions(found)
    counted = _counted_already([timeline.latest for timeline in current], job.tests)
    for report in job.tests:
        if report.outcome in ("failed", "inconclusive") and report.test not in counted:
            yield NewsItem(report.outcome, run, test=report)
    yield from (NewsItem("missing", run, timeline) for timeline in job.missing)
    yield from (NewsItem("missing", run, missing=each) for each in job.missing_unseen)
    yield from (NewsItem("failed", run, reason=problem) for problem in run.info.problems)
    if not run.info.finished:
        yield NewsItem("running" if run.is_live else "unfinished", run)


def _counted_already(results: Sequence[Result], reports: Sequence[TestReport]) -> set[str]:
    """The tests that failed for nothing but what the news says of their series."""
    objected = {r.test for r in results if r.gate and r.gate.outcome != "ok"}
    objected |= {report.test for report in reports if report.missing}
    regressed = {r.test for r in results if r.regressed}  # earlier releases stored no more
    by_the_gate = {r.test for r in reports if r.excused and (r.by_findings or r.test in regressed)}
    undecided = {r.test for r in results if r.outcome == "inconclusive"}
    return (objected & by_the_gate) - undecided | {r.test for r in results if _claim_failed(r)}


def _with_companions(found: Mapping[Timeline, NewsItem]) -> Iterator[NewsItem]:
    """An inner counter that moved as its outer one did is no news of its own."""
    groups: dict[Hashable, list[Timeline]] = {}
    for timeline in sorted(found, key=lambda each: each.latest.counter != "outer"):
        result, item = timeline.latest, found[timeline]
        moved_at = [step.after.run for step in item.steps]
        same = result.read_together, item.kind, (item.size or 0) > 0, *moved_at
        groups.setdefault(same if moved_at and not item.onset else timeline, []).append(timeline)
    for first, *others in groups.values():
        yield replace(found[first], companions=others)


def _of_series(series: _Series, is_new: bool) -> NewsItem | None:
    """The one most pressing thing about it."""
    timeline = series.timeline
    result, run, entries = timeline.latest, timeline.last_run, series.lineage()
    fresh = [step.with_cause() for step in series.steps if step.is_new]
    gate, steps = _standing(timeline, entries)
    if _claim_failed(result) or result.fails_unasserted:
        kind, onset = "unasserted" if result.fails_unasserted else "failed", _onset(entries)
        if gate is None:
            steps = [onset] if onset.finding and onset.finding.has_moved else []
            steps += [s for s in series.steps if s.after.run.place > onset.after.run.place]
        return NewsItem(kind, run, timeline, gate=gate, steps=steps, onset=onset)
    if gate and (gate.outcome == "regressed" or not fresh):
        return NewsItem(gate.outcome, run, timeline, gate=gate, steps=steps)
    if result.is_nearly_full:
        return NewsItem("tight", run, timeline, steps=fresh)
    if result.gate and result.gate.dropped:
        return NewsItem("dropped", run, timeline, gate=result.gate, steps=_last_step(entries))
    if mending := _mending(entries):
        return NewsItem("fixed", run, timeline, steps=[mending])
    if result.gate is None and len(entries) > 1 and has_halved(*entries[-2:]):
        return NewsItem("dropped", run, timeline, steps=_last_step(entries))
    if fresh:
        return NewsItem("changed", run, timeline, steps=fresh)
    if len(timeline.entries) == 1:  # no trend of its own can show what its new points brought
        moves = [step for step in _last_step(entries) if step.finding and step.finding.has_moved]
        if moves:
            return NewsItem("changed", run, timeline, steps=moves)
    if _least_seen(result) and len({e.origin.graph_digest for e in entries[-2:]}) > 1:
        return NewsItem("edited", run, timeline, steps=_last_step(entries))
    if result.gate_is("no-baseline"):
        return NewsItem("no-baseline", run, timeline, gate=result.gate)
    return NewsItem("new", run, timeline) if is_new and result.gate is None else None


def _standing(timeline: Timeline, entries: Sequence[Observation]) -> tuple[Gate | None, list[Step]]:
    """The latest gate, if it objected, and nothing since has ended the rise or accepted it."""
    at = max((at for at, entry in enumerate(entries) if entry.gate), default=-1)
    gated, latest = entries[at], entries[-1]
    is_recent = latest.run.started - gated.run.started <= WEEK
    if gated.gate not in ("regressed", "inconclusive") or not is_recent:
        return None, []
    try:
        result = timeline.latest if gated is latest else gated.whole()
        is_accepted = any(result.key in accepted_in(entry.run.folder) for entry in entries[at:-1])
    except InputError:  # a run has been deleted or damaged since it was read
        return None, []
    if result.gate is None or is_accepted:
        return None, []
    regression = Regression(result.gate, result.baseline_counts)
    if gated is not latest and result.baseline_counts and regression.is_absent_from(latest):
        return None, []
    return result.gate, [step.with_cause() for step in regression.steps(entries[: at + 1])]


def _onset(entries: Sequence[Observation]) -> Step:
    held = [at for at, entry in enumerate(entries) if entry.outcome != "fail"]
    if not held:
        return Step(None, entries[0], None)
    return step_between(entries[held[-1]], entries[held[-1] + 1]).with_cause()


def _mending(entries: Sequence[Observation]) -> Step | None:
    """The gain by which it left a regression or a failed claim behind, during its latest night."""
    dusk = entries[-1].run.started - NIGHT
    for before, after in zip(reversed(entries[:-1]), reversed(entries)):
        if after.run.started < dusk or after.alarm:
            break
        if before.alarm:
            step = step_between(before, after)
            return step.with_cause() if step.finding and step.finding.is_gain else None
    return None


def _last_step(entries: Sequence[Observation]) -> list[Step]:
    return [step_between(entries[-2], entries[-1]).with_cause()] if len(entries) > 1 else []


def _claim_failed(result: Result) -> bool:
    """And its test with it. A test may also expect the failure."""
    return result.outcome == "fail" and result.test_outcome in ("failed", None)
