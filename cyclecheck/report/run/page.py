"""Everything that derives from a run: its tables, its plots and its one-page report."""

from __future__ import annotations

import base64
import hashlib
import shlex
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from cyclecheck.history.reader import timeline_name
from cyclecheck.report.rendering import html_environment
from cyclecheck.report.words import profile
from cyclecheck.report.words.family_text import FamilySummary, summaries
from cyclecheck.report.words.titles import variant_labels
from cyclecheck.results.ranking import is_off_its_fit
from cyclecheck.results.result import OUTCOMES, Result, profiled
from cyclecheck.runs.folder import Run, TestReport
from cyclecheck.runs.tables import write_tables

_WORST_FIRST = ("failed", "inconclusive", "passed", "skipped")
_PAGE = "index.html"
_UNLINKED, _LINKED = "no-history", "in-history"  # classes of the page, which are equally long


@dataclass(frozen=True)
class _Section:
    report: TestReport
    results: Sequence[Result]  # the worst first

    @property
    def has_claims(self) -> bool:
        return any(result.claims or result.regressed for result in self.results)

    @property
    def leads_with_claims(self) -> bool:
        """One that did not hold says more than the `assert` that tripped over it."""
        return any(result.outcome in ("fail", "inconclusive") for result in self.results)

    @property
    def is_troubled(self) -> bool:
        return self.report.outcome in ("failed", "inconclusive")

    @property
    def has_details(self) -> bool:
        return bool(self.results) or self.is_troubled

    @property
    def message(self) -> str:
        """Why the test did not pass, unless one of its claims or gates already says so."""
        headlines = [r.headline(claim) for r in self.results for claim in r.claims]
        headlines += [
            f"regressed against {r.gate.baseline}"
            for r in self.results
            if r.gate and self.report.excused
        ]
        said = any(headline in self.report.message for headline in headlines)
        return "" if said else self.report.message


def write_report(run: Run) -> Path:
    """Returns the path of the page."""
    write_tables(run)
    families, sections = summaries(run.results), _sections(run)
    trends = {r.key: f"../series/{timeline_name(r, run.info.labels)}.html" for r in run.results}
    drawn = all((run.folder / link).exists() for link in ("../index.html", *trends.values()))
    html = (
        html_environment()
        .get_template("run.html")
        .render(
            run=run,
            command=shlex.join(run.info.command),
            families=families,
            in_a_figure={m.result.key for each in families for m in each.family.members},
            variants=variant_labels(run.results),
            sections=sections,
            tally=Counter(section.report.outcome for section in sections),
            gated=any(result.gate for result in run.results),
            pictures=_draw(run, families),
            tables=sorted(path.name for path in run.folder.glob("*.csv")),
            trends=trends,
            history=_LINKED if drawn else _UNLINKED,
            anchor=anchor,
            is_off_its_fit=is_off_its_fit,
            profile=profile,
            profiled={result.key for result in profiled(run.results)},
        )
    )
    page = run.folder / _PAGE
    page.write_text(html, "utf-8", errors="backslashreplace")
    return page


def link_to_history(folder: Path) -> None:
    """Show a run page's links to the history, which were hidden while they led nowhere.

    One word near its top is overwritten: to draw a year of pages again would take an hour.
    """
    with suppress(OSError), (folder / _PAGE).open("r+b") as page:
        if (at := page.read(100).find(_UNLINKED.encode())) >= 0:
            page.seek(at)
            page.write(_LINKED.encode())


def anchor(test: str) -> str:
    """The same in every run, so that the history can link to it."""
    return f"test-{hashlib.sha256(test.encode(errors='backslashreplace')).hexdigest()[:8]}"


def _draw(run: Run, families: Sequence[FamilySummary]) -> dict[str, list[str]]:
    """By the path of each plot, its halves in base64."""
    # Not at the top: matplotlib is slow to load.
    from cyclecheck.report.charts.family_plot import save_family_plot
    from cyclecheck.report.charts.plots import save_sweep_plot

    # A plot is slow to draw, and an inner counter that merely came along is in its family's.
    inner = {r.key for each in families for member in each.family.members for r in member.inner}
    sweeps = [r for r in run.results if r.fit and (r.claims or r.regressed or r.key not in inner)]
    if sweeps or families:
        (run.folder / "plots").mkdir(exist_ok=True)
    pictures = {}
    for summary in families:
        path = summary.family.plot_path
        pictures[path] = save_family_plot(summary, run.folder / path)
    for result in sweeps:
        pictures[result.plot_path] = save_sweep_plot(result, run.folder / result.plot_path)
    return {path: [base64.b64encode(png).decode() for png in pictures[path]] for path in pictures}


def _sections(run: Run) -> list[_Section]:
    reports = run.tests
    results: dict[str, list[Result]] = {test: [] for test in reports}
    for result in sorted(run.results, key=lambda r: OUTCOMES.index(r.outcome) * (not r.regressed)):
        results[result.test].append(result)
    return sorted(
        (_Section(report, results[test]) for test, report in reports.items()),
        key=lambda s: (_WORST_FIRST.index(s.report.outcome), not s.has_claims, s.report.test),
    )
