"""What changed last night, in words. The page, the Markdown and the terminal all show this."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Callable, Iterator, Mapping, Sequence

from cyclecheck.clocks import drift_of
from cyclecheck.history.latest_runs import Job, last_night
from cyclecheck.history.reader import History, Observation, PastRun, Timeline
from cyclecheck.history.table import format_labels
from cyclecheck.history.trends import Trend
from cyclecheck.report.site.changes import describe_change, in_full
from cyclecheck.report.words import wording
from cyclecheck.report.words.titles import Title, titles_of
from cyclecheck.results.result import DROP, Result
from cyclecheck.runs.folder import NIGHT
from cyclecheck.scaling.wording import format_share

KINDS = {
    "regressed": "regressed",
    "failed": "failed",
    "unasserted": "failed unasserted",
    "dropped": "fell by over half",
    "changed": "changed level",
    "edited": "with a changed graph",
    "unfinished": "unfinished",
    "unreadable": "unreadable",
    "misdated": "misdated",
    "missing": "missing",
    "inconclusive": "inconclusive",
    "running": "still running",
    "no-baseline": "with no baseline",
    "new": "new",
}
"""Most pressing first, each with the words that follow its count."""

EXACT_CLOCK = "--cycle-clock=instructions counts exactly, and sees a rise of 0.1%."

_MESSAGE_LINES = 6


@dataclass(frozen=True)
class NewsItem:
    kind: str
    title: str
    lines: Sequence[str] = ()
    size: float | None = None  # the relative change
    about: Timeline | PastRun | None = None
    test: str | None = None  # its place on the run's page

    @property
    def figure(self) -> str:
        return "" if self.size is None else wording.format_change(self.size)


@dataclass(frozen=True)
class News:
    jobs: Sequence[Job]
    findings: Sequence[NewsItem]
    titles: Mapping[Timeline, Title]  # of the whole history
    on_host: bool
    noisy: Mapping[Timeline, float]  # the least rise that each could show, the noisiest first
    passed_over: Sequence[str]  # why, for each unreadable run of an earlier night

    @property
    def notices(self) -> list[str]:
        notices = [wording.HOST_CAVEAT] * self.on_host
        if self.noisy:
            names = wording.listed([str(self.titles[each]) for each in self.noisy], 2)
            where = "In the noisiest" if len(set(self.noisy.values())) > 1 else "There"
            cure = f" {EXACT_CLOCK}" * self.on_cpu_clock
            some = f"Noisy counts in {self._share}: {names}. {where},"
            lead = "All these counts are noisy, so" if len(self.noisy) == self._measured else some
            notices.append(f"{lead} {self._blindness}.{cure}")
        return [*notices, *self.passed_over]

    @property
    def on_cpu_clock(self) -> bool:
        origins = (timeline.latest.origin for timeline in self.noisy)
        return any(drift_of(each.device, each.unit).follows_cpu_speed for each in origins)

    @property
    def _measured(self) -> int:
        return len({timeline for job in self.jobs for timeline in job.run.timelines})

    @property
    def _share(self) -> str:
        return f"{len(self.noisy)} of {self._measured} series"

    @property
    def _blindness(self) -> str:
        rise = max(self.noisy.values())
        size = f"{1 + rise:.2g}x" if rise >= 1 else format_share(rise)
        return f"only a rise of {size} or more could have been seen"

    @property
    def headline(self) -> str:
        tally = Counter(finding.kind for finding in self.findings)
        if not tally and not any(job.run.timelines for job in self.jobs):
            return "Nothing was measured"
        quiet, some = "No change found", f"in {self._share} " * (len(self.noisy) < self._measured)
        quiet += f", but {some}{self._blindness}" if self.noisy else ""
        return ", ".join(f"{n} {KINDS[kind]}" for kind, n in tally.items()) or quiet


def news_of(history: History, trends: Mapping[Timeline, Sequence[Trend]]) -> News:
    jobs, titles = last_night(history), titles_of(history.timelines)
    findings = [finding for job in jobs for finding in _of_job(job, trends, titles)]
    # What a damaged run held is unknown, so one that may be last night's is a finding itself.
    earlier = history.runs[: history.runs.index(jobs[0].run)] or [jobs[0].run]
    recent = history.order[history.order.index(earlier[-1].name) + 1 :]
    passed_over = []
    for name, reason in sorted(history.unreadable.items()):
        if name in recent:
            findings.append(NewsItem("unreadable", f"run {name} was passed over", [reason]))
        else:
            passed_over.append(f"Passed over: {reason}")
    for run in (run for run in history.runs if run.misdated):
        reason = (
            f"Run {run.name} is dated {run.info.start:%Y-%m-%d %H:%M}, out of step with the runs "
            "around it. It keeps its place in the order. Check that machine's clock."
        )
        if run.name in recent or run in earlier[-1:]:
            findings.append(NewsItem("misdated", f"run {run.name}", [reason], about=run))
        else:
            passed_over.append(reason)
    findings.sort(key=lambda f: (list(KINDS).index(f.kind), -(f.size or 0), f.title))
    seen = {t: _least_seen(t.latest) or 0 for job in jobs for t in job.run.timelines}
    noisy = {t: seen[t] for t in sorted(seen, key=lambda t: -seen[t]) if seen[t]}
    on_host = any(timeline.latest.origin.on_host for timeline in seen)
    return News(jobs, findings, titles, on_host, noisy, passed_over)


def _least_seen(result: Result) -> float | None:
    drift = drift_of(result.origin.device, result.origin.unit)
    if result.gate and result.gate.outcome != "no-baseline":
        return result.gate.least_seen
    return drift.factor - 1 if drift.follows_cpu_speed else None


def describe_job(job: Job) -> str:
    """Such as "sdk=3.3 · IPU, ipu-cycles · 12 passed · 40 series · commit 1a2b3c4d5e6f"."""
    run, tally = job.run, Counter(report.outcome for report in job.tests)
    parts = (
        format_labels(run.info.labels),
        wording.devices(timeline.latest for timeline in run.timelines),
        ", ".join(f"{number} {outcome}" for outcome, number in sorted(tally.items())),
        f"{len(run.timelines)} series",
        run.info.commit
        and f"commit {run.info.commit[:12]}" + " with uncommitted changes" * run.info.dirty,
    )
    return " · ".join(filter(None, parts))


def _of_job(
    job: Job, trends: Mapping[Timeline, Sequence[Trend]], titles: Mapping[Timeline, Title]
) -> Iterator[NewsItem]:
    run, new = job.run, set(job.new)
    current = [timeline for timeline in run.timelines if timeline.last_run is run]
    for timeline in current:
        yield from _of_timeline(timeline, str(titles[timeline]), trends[timeline], timeline in new)
    yield from _of_tests(job, {timeline: titles[timeline].variant for timeline in current})
    unmeasured = {series.key: series for report in job.tests for series in report.missing}
    for series in unmeasured.values():
        reason = "it has a baseline, and its test ran without measuring it"
        yield NewsItem("missing", series.name.split("::", 1)[-1], [reason], about=run)
    for timeline in (each for each in job.missing if each.latest.key not in unmeasured):
        last_seen = f"last measured {_when(timeline.last_run)}"
        yield NewsItem("missing", str(titles[timeline]), [last_seen], about=timeline)
    for problem in run.info.problems:
        yield NewsItem("failed", f"run {run.name}", [problem], about=run)
    if run.is_live:
        yield NewsItem("running", f"run {run.name} is still being written", about=run)
    elif not run.info.finished:
        cure = f"--cycle-resume={run.name} measures what it left out"
        yield NewsItem("unfinished", f"run {run.name} did not finish", [cure], about=run)


def _of_tests(job: Job, variants: Mapping[Timeline, str]) -> Iterator[NewsItem]:
    """A test that failed for a regression or a claim has been counted once already."""
    results = [timeline.latest for timeline in variants]
    explained = {r.test for r in results if r.regressed} & {r.test for r in job.tests if r.excused}
    explained |= {r.test for r in results if _claim_failed(r)}
    labels = format_labels(job.run.info.labels)
    for report in job.tests:
        if report.outcome in ("failed", "inconclusive") and report.test not in explained:
            name = " · ".join(filter(None, [report.test.split("::", 1)[-1], labels]))
            lines = report.message.splitlines() or [
                ": ".join(filter(None, [variant, r.headline(r.lead)]))
                for r, variant in zip(results, variants.values())
                if r.test == report.test and r.outcome != "pass" and r.claims
            ]
            name = name or f"run {job.run.name}"
            yield NewsItem(
                report.outcome, name, lines[:_MESSAGE_LINES], about=job.run, test=report.test
            )


def _of_timeline(
    timeline: Timeline, title: str, trends: Sequence[Trend], is_new: bool
) -> Iterator[NewsItem]:
    """At most one finding: the most pressing."""
    gate, entries = wording.quoted_gate(timeline.latest), timeline.entries
    changes = [change for trend in trends for change in trend.changes if change.is_new]
    result = timeline.latest
    if result.lead is not None and (_claim_failed(result) or result.fails_unasserted):
        # The slope of a line through what is no longer one would mislead, so no size is quoted.
        lines = [result.headline(result.lead), *result.lead.evidence]
        lines += ["no one asserted this verdict: call .require() on it"] * result.fails_unasserted
        lines += ["the gate calls it a regression too"] * result.regressed
        lines += _since(entries, "failing", lambda entry: entry.outcome == "fail")
        kind = "unasserted" if result.fails_unasserted else "failed"
        yield NewsItem(kind, title, lines, about=timeline, test=result.test)
    elif gate and (gate.outcome == "regressed" or (gate.outcome == "inconclusive" and not changes)):
        since = _since(
            entries, gate.outcome, lambda e: e.gate == gate.outcome and e.run.name != gate.baseline
        )
        lines = list(dict.fromkeys([*gate.lines, *since]))
        yield NewsItem(gate.outcome, title, lines, gate.change, timeline)
    elif (gated := _last_gated_tonight(entries)) and gated.gate == "regressed":
        reason = f"it regressed in run {gated.run.name}, and has not been gated since"
        yield NewsItem("regressed", title, [reason], about=timeline)
    elif (fall := _fall(timeline, trends[0])) < DROP:
        lines = ["check that it still does its work: a broken workload is often a cheap one"]
        lines += in_full(*entries[-2:]) if len(entries) > 1 else []
        yield NewsItem("dropped", title, lines, fall, timeline)
    elif changes:
        largest = max(changes, key=lambda change: abs(change.size))
        lines = [describe_change(result, change) for change in changes]
        at = largest.index
        if at < len(entries) - 1:
            lines.append(f"it began {_when(entries[at].run)}, and only now is clear")
        lines += in_full(entries[at - 1], entries[at])
        yield NewsItem("changed", title, lines, largest.size, timeline)
    elif _least_seen(result) and len({e.origin.graph_digest for e in entries[-2:]}) > 1:
        lines = ["its graph changed, and this clock is too noisy to tell what that costs"]
        yield NewsItem("edited", title, [*lines, *in_full(*entries[-2:])], about=timeline)
    elif gate and gate.outcome == "no-baseline":
        yield NewsItem(gate.outcome, title, gate.evidence, about=timeline)
    elif is_new:
        reason = "no earlier run has this series with the same labels, fingerprint and points"
        yield NewsItem("new", title, [reason], about=timeline)


def _claim_failed(result: Result) -> bool:
    """And its test with it. A test may also expect the failure."""
    return result.outcome == "fail" and result.test_outcome in ("failed", None)


def _fall(timeline: Timeline, trend: Trend) -> float:
    """The latest result's change from its baseline or, with no gate, from the run before."""
    gate = wording.quoted_gate(timeline.latest)
    if gate and gate.change is not None:
        return gate.change
    *_, before, now = [trend.values[0], *trend.values]
    return now / before - 1 if before > 0 else 0


def _when(run: PastRun) -> str:
    return f"on {run.started:%Y-%m-%d}"


def _last_gated_tonight(entries: Sequence[Observation]) -> Observation | None:
    since = entries[-1].run.started - NIGHT
    return next((e for e in reversed(entries) if e.gate and e.run.started >= since), None)


def _since(
    entries: Sequence[Observation], state: str, holds: Callable[[Observation], bool]
) -> list[str]:
    """What differed on the first night in this state, which may be days ago."""
    at = len(entries) - 1
    while at > 1 and holds(entries[at - 1]):
        at -= 1
    if at == 0:
        return []
    since = [f"{state} since {entries[at].run.started:%Y-%m-%d}"] * (at < len(entries) - 1)
    return since + in_full(entries[at - 1], entries[at])
