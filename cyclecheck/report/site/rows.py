"""What the site says of each series and of each run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Iterator, Mapping, Sequence

from cyclecheck.history.news import KINDS
from cyclecheck.history.reader import History, PastRun, Timeline
from cyclecheck.history.steps import Step, since_first
from cyclecheck.history.trends import Trend
from cyclecheck.report.site.cards import Card
from cyclecheck.report.site.overview import Overview
from cyclecheck.report.words import findings, wording
from cyclecheck.results.ranking import is_off_its_fit
from cyclecheck.runs.folder import TestReport
from cyclecheck.scaling.wording import count_form, format_point

STATUSES = (*KINDS, "ok", "earlier")
"""Most pressing first."""


@dataclass(frozen=True)
class SeriesRow:
    timeline: Timeline
    trends: Sequence[Trend]  # the first is the one to quote
    levels: Sequence[Step]
    card: Card | None  # in the news
    status: str

    @cached_property
    def misfit(self) -> bool:
        """It lacks the shape that was fitted, so its slope and overhead describe nothing."""
        return is_off_its_fit(self.timeline.latest)

    @cached_property
    def steps(self) -> list[Step]:
        """Newest first. One that is in the news has the size that it has there."""
        told = self.card.item.steps if self.card and self.card.account.size else ()
        by_run = {step.after.run.place: step for step in (*self.levels, *told) if step.finding}
        return [by_run[place] for place in sorted(by_run, reverse=True)]

    @cached_property
    def since_first(self) -> float | None:
        finding = since_first(self.timeline, self.levels)
        return finding.size if finding else None

    def accounts(self) -> Iterator[tuple[Step, findings.Account]]:
        """Operators must be read from disk, so they come only with a changed graph."""
        for step in self.steps:
            digests = {each.origin.graph_digest for each in (step.before, step.after) if each}
            finding = (step.with_cause() if len(digests) > 1 else step).finding
            if finding:
                yield step, findings.of_finding(finding)

    @property
    def figure(self) -> str:
        """The latest value of the first trend, so that what is read is what is sorted and drawn."""
        result, trend = self.timeline.latest, self.trends[0]
        if result.fit is None or result.is_memory:
            return wording.figure(result)
        if trend.metric == "slope":
            cost = count_form(result.origin.unit)(trend.values[-1])
            return f"{cost} per {wording.per(result, result.fit)}"
        where = "on average" if trend.x is None else f"at {format_point(trend.x)}"
        return f"{wording.counted(result, trend.values[-1])} {where}"

    @property
    def sides(self) -> dict[str, str]:
        """Of a comparison, the name of the session behind each metric."""
        result = self.timeline.latest
        return wording.sides(result) if result.subject.against else {}

    @cached_property
    def compiles(self) -> list[float]:
        """The seconds of its longest compile, in each run that had one."""
        return [e.compile_seconds for e in self.timeline.entries if e.compile_seconds is not None]

    def heading(self, trend: Trend) -> str:
        result = self.timeline.latest
        if result.fit and trend.metric == "slope":
            return f"Cost per {wording.per(result, result.fit)}"
        what = "Overhead" if trend.metric == "overhead" else "Count"
        if result.is_memory:
            what = "Memory on the host" if result.origin.on_host else "Fullest tile"
        where = f"of {self.sides[trend.metric]}" if self.sides else ""
        if result.fit and trend.metric == "count":
            parameter = result.subject.parameter
            where = "on average" if trend.x is None else f"at {parameter}={format_point(trend.x)}"
        return " ".join(filter(None, [what, wording.span(result), where]))

    def overall(self, trend: Trend) -> str:
        """An overhead may be near zero, so it gets no percentage."""
        if trend.overall is None:
            return ""
        if (size := wording.format_change(trend.overall)) == "0%":
            return "unchanged since the first runs"
        if trend.metric == "overhead":
            form = count_form(self.timeline.latest.origin.unit)
            return f"{form(trend.values[0])} to {form(trend.values[-1])} since the first run"
        return f"{size} since the first runs"


def series_rows(
    trends: Mapping[Timeline, Sequence[Trend]],
    steps: Mapping[Timeline, Sequence[Step]],
    overview: Overview,
) -> list[SeriesRow]:
    cards = {card.item.timeline: card for card in reversed(overview.cards)}
    kinds = {t: c.item.kind for c in overview.cards for t in c.item.companions}
    kinds.update({timeline: card.item.kind for timeline, card in cards.items() if timeline})
    reports = _reports(list(trends), overview)

    def status(timeline: Timeline) -> str:
        own = kinds.get(timeline, "earlier")
        test = reports.get(timeline)
        if test is None:
            return own
        if test.outcome == "failed" and not test.excused:
            return "failed"
        if timeline.latest.outcome == "fail" and test.outcome != "xfailed":
            return "failed"
        return min(own, test.outcome if test.outcome in STATUSES else "ok", key=STATUSES.index)

    rows = [SeriesRow(t, trends[t], steps[t], cards.get(t), status(t)) for t in trends]
    return sorted(rows, key=lambda row: STATUSES.index(row.status))


def tests_without_a_row(rows: Sequence[SeriesRow], overview: Overview) -> list[Card]:
    """Those that failed before they ever measured anything."""
    shown = {row.timeline.latest.test for row in rows if row.status != "earlier"}
    failed = (card for card in overview.cards if card.item.kind == "failed")
    return [card for card in failed if card.item.test and card.item.test.test not in shown]


def _reports(timelines: Sequence[Timeline], overview: Overview) -> dict[Timeline, TestReport]:
    """How each one's test ended last night. One that crashed speaks for what it measured last."""
    by_test: dict[str, list[Timeline]] = {}
    for timeline in timelines:
        by_test.setdefault(timeline.latest.test, []).append(timeline)
    reports = {}
    for job in overview.jobs:
        for report in job.tests:
            own = [t for t in by_test.get(report.test, ()) if t.labels == job.run.info.labels]
            runs = {job.run}
            if report.outcome == "failed" and not report.missing:
                before = (each.last_run for each in own if each.last_run.place < job.run.place)
                last = max(before, key=lambda run: run.place, default=job.run)
                if not (report.excused and any(each.last_run is job.run for each in own)):
                    runs.add(last)
            reports.update({each: report for each in own if each.last_run in runs})
    return reports


def run_outcomes(history: History) -> dict[PastRun, Counter[str]]:
    """How each run's tests ended, and how many of its series regressed."""
    tests = {run: {each.test: each.outcome for each in run.info.tests} for run in history.runs}
    unlisted: dict[PastRun, dict[str, set[str]]] = {run: {} for run in history.runs}
    regressed: Counter[PastRun] = Counter()
    for timeline in history.timelines:
        test = timeline.latest.test
        for entry in timeline.entries:
            if entry.gate == "regressed":
                regressed[entry.run] += 1
            if test not in tests[entry.run]:
                unlisted[entry.run].setdefault(test, set()).add(entry.outcome)
    return {
        run: Counter(regressed=regressed[run])
        + Counter([*tests[run].values(), *map(_by_claims, unlisted[run].values())])
        for run in history.runs
    }


def _by_claims(outcomes: set[str]) -> str:
    """A command lists no tests, and a killed run may not have listed its last."""
    if "fail" in outcomes:
        return "failed"
    return "inconclusive" if "inconclusive" in outcomes else "measured"
