"""Everything that derives from a run: its tables, its plots and its one-page report."""

from __future__ import annotations

import hashlib
import shlex
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Sequence
from urllib.parse import quote

from cyclecheck.history.reader import timeline_name
from cyclecheck.report.rendering import html_environment, leave_marker
from cyclecheck.report.run.pictures import draw, on_tiles
from cyclecheck.report.words import profile, stages, tuning, wording, work
from cyclecheck.report.words.family_text import summaries
from cyclecheck.report.words.titles import variant_labels
from cyclecheck.results.ranking import is_off_its_fit
from cyclecheck.results.result import OUTCOMES, Result, profiled
from cyclecheck.results.stages import placement_in
from cyclecheck.runs.absentees import absentees_of
from cyclecheck.runs.folder import Run, TestReport
from cyclecheck.runs.tables import write_tables

_WORST_FIRST = ("failed", "inconclusive", "passed", "xfailed", "skipped")
_PAGE = "index.html"
_TABLES = (".csv", ".folded")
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
        return "" if self.report.by_findings else self.report.message


def write_report(run: Run) -> Path:
    """Returns the path of the page."""
    write_tables(run)
    found, sections = summaries(run.results, absentees_of(run.info)), _sections(run)
    families = [each for each in found if not each.family.is_one_sweep_of_batches]
    alone = [each for each in found if each.family.is_one_sweep_of_batches]
    trends = {r.key: f"../series/{timeline_name(r, run.info.labels)}.html" for r in run.results}
    drawn = all((run.folder / link).exists() for link in ("../index.html", *trends.values()))
    pictures, undrawn = draw(run, families)
    html = (
        html_environment()
        .get_template("run.html")
        .render(
            run=run,
            command=shlex.join(run.info.command),
            families=[each for each in families if each.leads],
            quiet_families=[each for each in families if not each.leads],
            throughputs={each.family.first.key: each for each in alone},
            in_a_figure={m.result.key for each in families for m in each.family.members},
            variants=variant_labels(run.results),
            sections=sections,
            tally=Counter(section.report.outcome for section in sections),
            gated=any(result.gate for result in run.results),
            pictures=pictures,
            undrawn=undrawn,
            on_tiles=on_tiles(run.results),
            memory_beside=wording.memory_beside(run.results),
            when=_when(run),
            baseline_link=partial(_baseline_link, run),
            tables=sorted(path.name for path in run.folder.iterdir() if path.suffix in _TABLES),
            trends=trends,
            history=_LINKED if drawn else _UNLINKED,
            anchor=anchor,
            is_off_its_fit=is_off_its_fit,
            profile=profile,
            stage_words=stages,
            placement_in=placement_in,
            work=work,
            tuning_words=tuning,
            profiled={result.key for result in profiled(run.results)},
        )
    )
    leave_marker(run.folder)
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


def _when(run: Run) -> str:
    commit = f", at commit {wording.commit(run.info)}" if run.info.commit else ""
    return f"Measured on {run.info.start:%Y-%m-%d}{commit}"


def _baseline_link(run: Run, result: Result) -> str:
    """Empty if that run is not beside this one, as when a baseline file came from elsewhere."""
    name = quote(result.gate.baseline or "", safe="", errors="replace") if result.gate else ""
    is_beside = name and (run.folder.parent / name / _PAGE).is_file()
    return f"../{name}/{_PAGE}#{anchor(result.test)}" if is_beside else ""


def _sections(run: Run) -> list[_Section]:
    reports = run.tests
    results: dict[str, list[Result]] = {test: [] for test in reports}
    for result in sorted(run.results, key=lambda r: OUTCOMES.index(r.outcome) * (not r.regressed)):
        results[result.test].append(result)
    return sorted(
        (_Section(report, results[test]) for test, report in reports.items()),
        key=lambda s: (_WORST_FIRST.index(s.report.outcome), not s.has_claims, s.report.test),
    )
