"""What `sweep` prints: its verdicts, and what else it measured."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Sequence

from cyclecheck.report.terminal.text import print_lines
from cyclecheck.report.terminal.verdicts import print_verdicts
from cyclecheck.report.words import memory, profile, wording
from cyclecheck.report.words.family_text import family_lines
from cyclecheck.report.words.titles import variant_labels
from cyclecheck.results.failure import Failure
from cyclecheck.results.result import Result
from cyclecheck.runs.absentees import failed_settings

_UNJUDGED = "too few points are left to show a shape, so each is a count of its own"


def print_sweep(
    results: Sequence[Result],
    failures: Sequence[Failure],
    notes: Sequence[str],
    page: Path,
    *,
    as_json: bool,
) -> None:
    """The text leaves the failures to the error with which the command ends."""
    outer = [result for result in results if result.counter == "outer"]
    variants = variant_labels(outer)

    def named(result: Result) -> Result:
        """For printing only, since a name is part of the key."""
        variant = variants.get(result.subject.key(result.test, "outer"))
        name = f"{result.subject.label} ({variant})"
        return replace(result, subject=replace(result.subject, name=name)) if variant else result

    judged = [result for result in outer if result.claims]
    counts = [named(result) for result in outer if not result.claims]
    sizes = [named(result) for result in results if result.is_memory]
    print_verdicts(
        list(map(named, judged)),
        [page.parent / result.plot_path for result in judged],
        [*notes, *([_UNJUDGED] if counts else []), *memory.absences_among(map(named, outer))],
        page=page if as_json else None,
        as_json=as_json,
        more_keys={
            "failures": list(map(asdict, failures)),
            "measured": list(map(_figures, [*counts, *sizes])),
        },
    )
    if not as_json:
        figures = [f"{each.headline(None)}: {wording.figure(each)}" for each in (*counts, *sizes)]
        profiles = [line for block in profile.summaries(outer) for line in block]
        families = family_lines(results, failed_settings(failures))
        summary = [*figures, *families, *profiles, *wording.caveats(results)]
        print_lines([*summary, f"report: {page}"])


def _figures(result: Result) -> dict[str, Any]:
    return {
        "name": result.subject.label,
        "counter": result.counter,
        "unit": result.origin.unit,
        "points": result.points if result.fit else None,
        "counts": result.counts,
    }
