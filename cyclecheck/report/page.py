"""Everything that derives from a run: its tables, its plots and its one-page report."""

from __future__ import annotations

import base64
import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import jinja2

from cyclecheck.report import wording
from cyclecheck.report.plots import save_plot
from cyclecheck.runs.folder import Run, TestReport
from cyclecheck.runs.result import Result
from cyclecheck.runs.tables import write_tables

_WORST_FIRST = ("failed", "inconclusive", "passed", "skipped")


@dataclass(frozen=True)
class _Section:
    report: TestReport
    results: Sequence[Result]


def write_report(run: Run) -> Path:
    """Returns the path of the page."""
    write_tables(run)
    pictures = {}
    for result in run.results:
        if result.fit:
            path = run.folder / result.plot_path
            path.parent.mkdir(exist_ok=True)
            save_plot(result, path)
            pictures[result.key] = base64.b64encode(path.read_bytes()).decode()
    sections = _sections(run)
    html = _template().render(
        run=run,
        command=shlex.join(run.info.command),
        sections=sections,
        tally=Counter(section.report.outcome for section in sections),
        on_host=any(result.origin.device == "host" for result in run.results),
        pictures=pictures,
        wording=wording,
    )
    page = run.folder / "index.html"
    page.write_text(html, "utf-8", errors="backslashreplace")
    return page


def _sections(run: Run) -> list[_Section]:
    # A run that was cut short lists no tests, so its results speak for them.
    reports = {r.test: TestReport(r.test, r.test_outcome or "passed") for r in run.results}
    reports.update({report.test: report for report in run.info.tests})
    results: dict[str, list[Result]] = {test: [] for test in reports}
    for result in run.results:
        results[result.test].append(result)
    ordered = sorted(reports.values(), key=lambda r: (_WORST_FIRST.index(r.outcome), r.test))
    return [_Section(report, results[report.test]) for report in ordered]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("run.html")
