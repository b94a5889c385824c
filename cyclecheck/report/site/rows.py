"""What the site says of each series and of each run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Callable, Mapping, Sequence

from cyclecheck.history.reader import History, Observation, PastRun, Timeline
from cyclecheck.history.trends import Change, Trend
from cyclecheck.report.site.news import KINDS, News
from cyclecheck.report.words import wording
from cyclecheck.results.ranking import is_off_its_fit
from cyclecheck.scaling import format_count
from cyclecheck.scaling.wording import format_point

STATUSES = (*KINDS, "ok", "earlier")
"""Most pressing first."""


@dataclass(frozen=True)
class SeriesRow:
    timeline: Timeline
    followed: Sequence[Trend]
    status: str

    @cached_property
    def misfit(self) -> bool:
        """It lacks the shape that was fitted, so its slope and overhead describe nothing."""
        return is_off_its_fit(self.timeline.latest)

    @cached_property
    def failing_since(self) -> int:
        return self._since(lambda entry: entry.outcome == "fail")

    @property
    def regressed_since(self) -> int:
        return self._since(lambda entry: entry.gate == "regressed")

    @cached_property
    def trends(self) -> Sequence[Trend]:
        """The first is the one to quote."""
        if self.misfit:
            return [Trend("count", [e.counts[-1] for e in self.timeline.entries], (), None)]
        return self.followed

    @property
    def changes(self) -> list[Change]:
        """Newest first."""
        end = self.failing_since if self.misfit else len(self.timeline.entries)
        found = (each for trend in self.followed for each in trend.changes if each.index < end)
        return sorted(found, key=lambda change: -change.index)

    @property
    def figure(self) -> str:
        """The latest value of the first trend, so that what is read is what is sorted and drawn."""
        result, trend = self.timeline.latest, self.trends[0]
        if result.fit is None:
            return wording.figure(result)
        value = format_count(trend.values[-1])
        if trend.metric == "slope":
            return f"{value} per {wording.per(result, result.fit)}"
        return f"{value} {f'at {format_point(result.points[-1])}' if self.misfit else 'mean count'}"

    @property
    def sides(self) -> dict[str, str]:
        """Of a comparison, the name of the session behind each metric."""
        result = self.timeline.latest
        return wording.sides(result) if result.subject.against else {}

    def heading(self, trend: Trend) -> str:
        result = self.timeline.latest
        if result.fit is None:
            return f"Count of {self.sides[trend.metric]}" if self.sides else "Count"
        if self.misfit:
            return f"Count at {result.subject.parameter}={format_point(result.points[-1])}"
        if trend.metric == "slope":
            return f"Cost per {wording.per(result, result.fit)}"
        return "Mean count" if trend.metric == "count" else trend.metric.capitalize()

    def _since(self, holds: Callable[[Observation], bool]) -> int:
        """The index of the entry from which it has held in every run."""
        entries = enumerate(self.timeline.entries)
        return max((index + 1 for index, entry in entries if not holds(entry)), default=0)


def series_rows(trends: Mapping[Timeline, Sequence[Trend]], found: News) -> list[SeriesRow]:
    kinds = {finding.about: finding.kind for finding in reversed(found.findings)}
    tests = {(job.run, report.test): report for job in found.jobs for report in job.tests}

    def status(timeline: Timeline) -> str:
        own = kinds.get(timeline, "earlier")
        test = tests.get((timeline.last_run, timeline.latest.test))
        if test is None:
            return own
        if timeline.latest.outcome == "fail" or (test.outcome == "failed" and not test.excused):
            return "failed"
        return min(own, test.outcome if test.outcome in STATUSES else "ok", key=STATUSES.index)

    rows = [SeriesRow(timeline, each, status(timeline)) for timeline, each in trends.items()]
    return sorted(rows, key=lambda row: STATUSES.index(row.status))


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
