"""Everything that derives from a run: its tables, its plots and its one-page report."""

from __future__ import annotations

import base64
import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from cyclecheck.report import wording
from cyclecheck.report.templates import html_environment
from cyclecheck.runs.folder import Run, TestReport
from cyclecheck.runs.result import Result
from cyclecheck.runs.tables import write_tables

_WORST_FIRST = ("failed", "inconclusive", "passed", "skipped")


@dataclass(frozen=True)
class _Section:
    report: TestReport
    results: Sequence[Result]

    @property
    def claimed(self) -> list[Result]:
        return [result for result in self.results if result.claims or result.regressed]

    @property
    def has_details(self) -> bool:
        return bool(self.results) or self.report.outcome in ("failed", "inconclusive")

    @property
    def message(self) -> str:
        """Why the test did not pass, unless one of its claims already says so."""
        headlines = [r.headline(claim) for r in self.results for claim in r.claims]
        said = any(headline in self.report.message for headline in headlines)
        return "" if said else self.report.message


def write_report(run: Run) -> Path:
    """Returns the path of the page."""
    from cyclecheck.report.plots import save_plot  # matplotlib is slow to load

    write_tables(run)
    pictures = {}
    for result in run.results:
        if result.fit:
            path = run.folder / result.plot_path
            path.parent.mkdir(exist_ok=True)
            save_plot(result, path)
            pictures[result.key] = base64.b64encode(path.read_bytes()).decode()
    sections = _sections(run)
    html = (
        html_environment()
        .get_template("run.html")
        .render(
            run=run,
            command=shlex.join(run.info.command),
            sections=sections,
            tally=Counter(section.report.outcome for section in sections),
            gated=any(result.gate for result in run.results),
            pictures=pictures,
            wording=wording,
        )
    )
    page = run.folder / "index.html"
    page.write_text(html, "utf-8", errors="backslashreplace")
    return page


def _sections(run: Run) -> list[_Section]:
    reports = run.tests
    results: dict[str, list[Result]] = {test: [] for test in reports}
    for result in run.results:
        results[result.test].append(result)
    return sorted(
        (_Section(report, results[test]) for test, report in reports.items()),
        key=lambda s: (_WORST_FIRST.index(s.report.outcome), not s.claimed, s.report.test),
    )
