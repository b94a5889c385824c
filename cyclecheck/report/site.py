"""Everything that derives from a folder of runs: its site, its summary and its table."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from cyclecheck.errors import InputError
from cyclecheck.report import charts, news, wording
from cyclecheck.report.news import KINDS, News, news_of
from cyclecheck.report.news_text import append_step_summary, markdown, terminal_lines
from cyclecheck.report.page import write_report
from cyclecheck.report.templates import html_environment
from cyclecheck.runs.folder import RESULTS, read_run
from cyclecheck.runs.history.reader import History, PastRun, Timeline, is_run, read_history
from cyclecheck.runs.history.table import COLUMNS, format_labels, table_rows
from cyclecheck.runs.history.trends import Change, Trend, trends_of
from cyclecheck.runs.tables import write_csv
from cyclecheck.runs.writer import write_whole

_PAGE = "index.html"
_SERIES_PAGE = re.compile(r"[\w-]+-[0-9a-f]{8}-[0-9a-f]{8}\.html")
_STATUSES = (*KINDS, "ok", "earlier")
_SPARE_PLOTS = 12  # a few seconds' worth


@dataclass(frozen=True)
class _Row:
    timeline: Timeline
    trends: Sequence[Trend]
    status: str

    @property
    def changes(self) -> list[Change]:
        """Newest first."""
        found = (change for trend in self.trends for change in trend.changes)
        return sorted(found, key=lambda change: -change.index)


def report_on(folder: Path, step_summary: Path | None = None) -> list[str]:
    """Draw a folder of runs, or one run. Returns what to tell the user."""
    history = read_history(folder)
    trends = {timeline: trends_of(timeline) for timeline in history.timelines}
    found = news_of(history, trends)
    summary = markdown(found)
    notes: list[str] = []
    try:
        if not is_run(folder):
            notes += _draw_neglected(history.runs)
            write_csv(folder / "history.csv", COLUMNS, table_rows(trends))
            _write_site(folder, history, found, _rows(trends, found))
        elif history.runs[0].is_live:
            raise InputError(f"{folder} is still being written, and draws itself when it ends.")
        else:
            write_report(read_run(folder))
        write_whole(folder / "summary.md", summary)
    except OSError as error:
        raise InputError(
            f"Cannot write the report in {folder}: {error.strerror}. "
            "Make room there, or copy the runs to a folder that you can write to."
        ) from None
    if step_summary:
        append_step_summary(step_summary, summary)
    return [*terminal_lines(found), *notes, f"report: {folder / _PAGE}"]


def _draw_neglected(runs: Sequence[PastRun]) -> Iterator[str]:
    """The latest run that was killed, and as many others without a page as can be drawn soon."""
    neglected = [run for run in reversed(runs) if _needs_drawing(run)]
    killed = next((run for run in neglected if not run.info.finished), None)
    spare, left = _SPARE_PLOTS, []
    for run in neglected:
        cost = 1 + sum(bool(timeline.latest.fit) for timeline in run.timelines)
        if run is not killed and cost > spare:
            left.append(run)
            continue
        spare -= cost
        try:
            yield f"drew {write_report(read_run(run.folder))}"
        except (InputError, OSError) as error:
            yield f"could not draw {run.folder}: {error}"
    if left:
        yield f"runs with no page yet: {len(left)}. To draw one: cyclecheck report {left[0].folder}"


def _needs_drawing(run: PastRun) -> bool:
    page = run.folder / _PAGE
    if run.is_live or not page.exists():
        return not run.is_live
    # Drawn, then resumed, then killed again.
    return not run.info.finished and page.stat().st_mtime < (run.folder / RESULTS).stat().st_mtime


def _rows(trends: Mapping[Timeline, Sequence[Trend]], found: News) -> list[_Row]:
    kinds = {finding.about: finding.kind for finding in reversed(found.findings)}
    tests = {(job.run, each.test): each.outcome for job in found.jobs for each in job.tests}

    def status(timeline: Timeline) -> str:
        test = tests.get((timeline.last_run, timeline.latest.test), "earlier")
        own = kinds.get(timeline, "earlier")
        return min(own, test if test in _STATUSES else "ok", key=_STATUSES.index)

    rows = [_Row(timeline, its_trends, status(timeline)) for timeline, its_trends in trends.items()]
    return sorted(rows, key=lambda row: _STATUSES.index(row.status))


def _write_site(folder: Path, history: History, found: News, rows: Sequence[_Row]) -> None:
    environment = html_environment()
    environment.globals.update(
        charts=charts,
        news=news,
        wording=wording,
        format_labels=format_labels,
        statuses=_STATUSES,
        link=lru_cache(maxsize=None)(_link),
    )
    (folder / "series").mkdir(exist_ok=True)
    stale = {path for path in (folder / "series").iterdir() if _SERIES_PAGE.fullmatch(path.name)}
    template = environment.get_template("site_series.html")
    for row in rows:
        page = folder / _link(row.timeline)
        page.write_text(template.render(row=row), "utf-8", errors="backslashreplace")
        stale.discard(page)
    index = environment.get_template("site.html").render(history=history, found=found, rows=rows)
    write_whole(folder / _PAGE, index)
    for page in stale:
        page.unlink(missing_ok=True)


def _link(target: Timeline | PastRun | None) -> str:
    """From the top of the site. Empty where there is no page."""
    if isinstance(target, Timeline):
        return f"series/{target.name}.html"
    return f"{target.name}/{_PAGE}" if target and (target.folder / _PAGE).exists() else ""
