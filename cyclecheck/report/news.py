"""What changed last night, in words. The page, the Markdown and the terminal all show this."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Iterator, Mapping, Sequence

from cyclecheck.report import wording
from cyclecheck.runs.folder import NIGHT
from cyclecheck.runs.history.night import Job, last_night
from cyclecheck.runs.history.reader import Entry, History, PastRun, Timeline
from cyclecheck.runs.history.table import format_labels
from cyclecheck.runs.history.trends import Change, Trend, differences
from cyclecheck.scaling import format_count

KINDS = {
    "regressed": "regressed",
    "failed": "failed",
    "changed": "changed level",
    "unfinished": "unfinished",
    "unreadable": "unreadable",
    "missing": "missing",
    "inconclusive": "inconclusive",
    "running": "still running",
    "no-baseline": "with no baseline",
    "new": "new",
}
"""Most pressing first, each with the words that follow its count."""

_DIGESTS = ("commit", "graph digest")
_MESSAGE_LINES = 6


@dataclass(frozen=True)
class Finding:
    kind: str
    title: str
    lines: Sequence[str] = ()
    size: float | None = None  # the relative change
    about: Timeline | PastRun | None = None

    @property
    def figure(self) -> str:
        return "" if self.size is None else format_change(self.size)


@dataclass(frozen=True)
class News:
    jobs: Sequence[Job]
    findings: Sequence[Finding]
    on_host: bool
    passed_over: Sequence[str]  # why, for each unreadable run of an earlier night

    @property
    def notices(self) -> list[str]:
        return [*[wording.HOST_CAVEAT] * self.on_host, *self.passed_over]

    @property
    def headline(self) -> str:
        tally = Counter(finding.kind for finding in self.findings)
        if not tally and not any(job.run.timelines for job in self.jobs):
            return "Nothing was measured"
        return ", ".join(f"{n} {KINDS[kind]}" for kind, n in tally.items()) or "No change found"


def news_of(history: History, trends: Mapping[Timeline, Sequence[Trend]]) -> News:
    jobs = last_night(history)
    findings = [finding for job in jobs for finding in _of_job(job, trends)]
    # What a damaged run held is unknown, so one that may be last night's is a finding itself.
    older = [run.name for run in history.runs if run.name < jobs[0].run.name]
    passed_over = []
    for name, reason in sorted(history.unreadable.items()):
        if name > max(older, default=jobs[0].run.name):
            findings.append(Finding("unreadable", f"run {name} was passed over", [reason]))
        else:
            passed_over.append(f"Passed over: {reason}")
    on_host = any(t.latest.origin.device == "host" for job in jobs for t in job.run.timelines)
    findings.sort(key=lambda f: (list(KINDS).index(f.kind), -(f.size or 0), f.title))
    return News(jobs, findings, on_host, passed_over)


def describe_job(job: Job) -> str:
    """Such as "sdk=3.3 · IPU, ipu-cycles · 12 passed · 40 series · commit 1a2b3c4d5e6f"."""
    run, tally = job.run, Counter(report.outcome for report in job.tests)
    parts = (
        format_labels(run.info.labels),
        wording.devices(timeline.latest for timeline in run.timelines),
        ", ".join(f"{number} {outcome}" for outcome, number in sorted(tally.items())),
        f"{len(run.timelines)} series",
        run.info.commit and f"commit {run.info.commit[:12]}",
    )
    return " · ".join(filter(None, parts))


def title(timeline: Timeline, *, with_labels: bool = True) -> str:
    result = timeline.latest
    test = result.test.split("::", 1)[-1]
    label = result.subject.label
    name = "" if label == test or (label in test and not result.subject.name) else label
    counter = result.counter if result.counter != "outer" else ""
    labels = format_labels(timeline.last_run.info.labels) if with_labels else ""
    return " · ".join(filter(None, [test, name, counter, labels]))


def format_change(share: float) -> str:
    if abs(share) < 5e-5:
        return "0%"
    return f"{share:+,.{2 if abs(share) < 0.01 else 1 if abs(share) < 1 else 0}%}"


def describe_levels(change: Change) -> str:
    levels = [format_count(level) for level in (change.before, change.after)]
    if levels[0] == levels[1]:
        levels = [f"{level:,.7g}" for level in (change.before, change.after)]
    return f"{change.metric}: {' to '.join(levels)}"


def describe_size(metric: str, size: float) -> str:
    base = " of the count at the smallest point" if metric == "overhead" else ""
    return format_change(size) + base


def what_differed(before: Entry, after: Entry) -> list[str]:
    def shown(name: str, value: object) -> str:
        return "none" if value is None else str(value)[: 12 if name in _DIGESTS else None]

    found = differences(before, after)
    lines = [f"{name}: {shown(name, old)} → {shown(name, new)}" for name, old, new in found]
    return lines or ["same commit, versions, graph, engine options and machine"]


def _of_job(job: Job, trends: Mapping[Timeline, Sequence[Trend]]) -> Iterator[Finding]:
    run = job.run
    current = [timeline for timeline in run.timelines if timeline.last_run is run]
    new = set(job.new)
    for timeline in current:
        yield from _of_timeline(timeline, trends[timeline], timeline in new)
    yield from _of_tests(job, current)
    for timeline in job.missing:
        last_seen = f"last measured in run {timeline.last_run.name}"
        yield Finding("missing", title(timeline), [last_seen], about=timeline)
    for problem in run.info.problems:
        yield Finding("failed", f"run {run.name}", [problem], about=run)
    if run.is_live:
        yield Finding("running", f"run {run.name} is still being written", about=run)
    elif not run.info.finished:
        cure = f"--cycle-resume={run.name} measures what it left out"
        yield Finding("unfinished", f"run {run.name} did not finish", [cure], about=run)


def _of_tests(job: Job, current: Sequence[Timeline]) -> Iterator[Finding]:
    """A test that failed for a regression alone has been counted once already."""
    results = [timeline.latest for timeline in current]
    explained = {r.test for r in results if r.regressed} & {r.test for r in job.tests if r.excused}
    explained -= {r.test for r in results if r.outcome == "fail"}
    labels = format_labels(job.run.info.labels)
    for report in job.tests:
        if report.outcome in ("failed", "inconclusive") and report.test not in explained:
            name = " · ".join(filter(None, [report.test.split("::", 1)[-1], labels]))
            own = [r for r in results if r.test == report.test and r.outcome != "pass" and r.claims]
            lines = report.message.splitlines() or [r.headline(r.worst_claim) for r in own]
            name = name or f"run {job.run.name}"
            yield Finding(report.outcome, name, lines[:_MESSAGE_LINES], about=job.run)


def _of_timeline(timeline: Timeline, trends: Sequence[Trend], is_new: bool) -> Iterator[Finding]:
    """At most one finding: the most pressing."""
    gate, entries = timeline.latest.gate, timeline.entries
    changes = [change for trend in trends for change in trend.changes if change.is_new]
    if gate and (gate.outcome == "regressed" or (gate.outcome == "inconclusive" and not changes)):
        lines = [*gate.evidence, *_since_baseline(entries, gate.baseline)]
        yield Finding(gate.outcome, title(timeline), lines, gate.change, timeline)
    elif (gated := _last_gated_tonight(entries)) and gated.gate == "regressed":
        reason = f"it regressed in run {gated.run.name}, and has not been gated since"
        yield Finding("regressed", title(timeline), [reason], about=timeline)
    elif changes:
        largest = max(changes, key=lambda change: abs(change.size))
        lines = [f"{describe_levels(c)}, {describe_size(c.metric, c.size)}" for c in changes]
        at = largest.index
        if at < len(entries) - 1:
            lines.append(f"it began in run {entries[at].run.name}, and only now is clear")
        lines += what_differed(entries[at - 1], entries[at])
        yield Finding("changed", title(timeline), lines, largest.size, timeline)
    elif gate and gate.outcome == "no-baseline":
        yield Finding(gate.outcome, title(timeline), gate.evidence, about=timeline)
    elif is_new:
        reason = "no earlier run has this series with the same labels, fingerprint and points"
        yield Finding("new", title(timeline), [reason], about=timeline)


def _last_gated_tonight(entries: Sequence[Entry]) -> Entry | None:
    since = entries[-1].run.started - NIGHT
    return next((e for e in reversed(entries) if e.gate and e.run.started >= since), None)


def _since_baseline(entries: Sequence[Entry], baseline: str | None) -> list[str]:
    """What differed on the first night that the gate did not pass, which may be days ago."""
    at = len(entries) - 1
    while (
        at > 1 and entries[at - 1].gate == entries[-1].gate and entries[at - 1].run.name != baseline
    ):
        at -= 1
    if at == 0:
        return []
    since = [f"{entries[at].gate} since run {entries[at].run.name}"] * (at < len(entries) - 1)
    return since + what_differed(entries[at - 1], entries[at])
