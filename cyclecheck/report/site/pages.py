"""Everything that derives from a folder of runs: its site, its summary and its table."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from cyclecheck.errors import InputError
from cyclecheck.history.news import KINDS, news_of
from cyclecheck.history.reader import History, PastRun, Timeline, read_history
from cyclecheck.history.steps import level_steps
from cyclecheck.history.table import format_labels, history_table, trend_table
from cyclecheck.history.trends import trends_of
from cyclecheck.memory import without_collecting
from cyclecheck.report.rendering import html_environment, leave_marker
from cyclecheck.report.run.page import link_to_history, write_report
from cyclecheck.report.site import cards, charts
from cyclecheck.report.site.links import PAGE, Links
from cyclecheck.report.site.overview import Overview, counted, describe_job, overview_of
from cyclecheck.report.site.rows import (
    STATUSES,
    SeriesRow,
    run_outcomes,
    series_rows,
    tests_without_a_row,
)
from cyclecheck.report.site.summary import (
    append_step_summary,
    gate_markdown,
    markdown,
    terminal_lines,
)
from cyclecheck.report.words.family_text import families_markdown
from cyclecheck.report.words.titles import Title, titles_of
from cyclecheck.report.words.tuning import answer
from cyclecheck.runs.absentees import absentees_of
from cyclecheck.runs.folder import RESULTS, is_run, read_run
from cyclecheck.runs.tables import write_csv
from cyclecheck.runs.writer import write_whole

_OF_A_SERIES = re.compile(r"[\w-]+-[0-9a-f]{8}-[0-9a-f]{8}\.(html|csv)")
_SPARE_PLOTS = 12  # a few seconds' worth


def report_on(folder: Path, step_summary: Path | None = None) -> list[str]:
    """Draw a folder of runs, or one run. Returns what to tell the user."""
    # A history makes no garbage in cycles, and searching it for some takes a third of the time.
    with without_collecting():
        history = read_history(folder)
        trends = {timeline: trends_of(timeline) for timeline in history.timelines}
    steps = {timeline: level_steps(timeline, each) for timeline, each in trends.items()}
    titles = titles_of(history.timelines)
    found = overview_of(news_of(history, steps), titles)
    tables = []
    for job in found.jobs:
        results = [t.latest for t in job.run.timelines if t.last_run is job.run]
        tables += [gate_markdown(results), families_markdown(results, absentees_of(job.run.info))]
    summary = "\n".join(filter(None, [markdown(found), *tables]))
    notes: list[str] = []
    try:
        if not is_run(folder):
            notes += _draw_neglected(history.runs)
            write_csv(folder / "history.csv", *history_table(trends))
            _write_site(folder, history, found, titles, series_rows(trends, steps, found))
            for run in history.runs:
                link_to_history(run.folder)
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
    return [*terminal_lines(found), *notes, f"report: {folder / PAGE}"]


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
    page = run.folder / PAGE
    if run.is_live or not page.exists():
        return not run.is_live
    # Drawn, then resumed, then killed again.
    return not run.info.finished and page.stat().st_mtime < (run.folder / RESULTS).stat().st_mtime


def _write_site(
    folder: Path,
    history: History,
    found: Overview,
    titles: Mapping[Timeline, Title],
    rows: Sequence[SeriesRow],
) -> None:
    environment, links = html_environment(), Links(history.runs)
    environment.globals.update(
        answer=answer,
        cards=cards,
        charts=charts,
        kinds=KINDS,
        counted=counted,
        describe_job=describe_job,
        format_labels=format_labels,
        statuses=STATUSES,
        links=links,
        titles=titles,
        measured={timeline for job in found.jobs for timeline in job.run.timelines},
    )
    (folder / "series").mkdir(exist_ok=True)
    stale = {path for path in (folder / "series").iterdir() if _OF_A_SERIES.fullmatch(path.name)}
    template = environment.get_template("site_series.html")
    for row in rows:
        page = folder / links.page(row.timeline)
        page.write_text(template.render(row=row), "utf-8", errors="backslashreplace")
        write_csv(page.with_suffix(".csv"), *trend_table(row.timeline, row.trends))
        stale -= {page, page.with_suffix(".csv")}
    index = environment.get_template("site.html").render(
        history=history,
        found=found,
        rows=rows,
        rowless=tests_without_a_row(rows, found),
        outcomes=run_outcomes(history),
    )
    leave_marker(folder)
    write_whole(folder / PAGE, index)
    for page in stale:
        page.unlink(missing_ok=True)
