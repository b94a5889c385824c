"""The table of `cyclecheck bench`: in the terminal, and as bench.csv in the run folder."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator, Sequence

from cyclecheck.errors import InputError
from cyclecheck.operators.costs import has_cost
from cyclecheck.report.terminal.text import print_lines
from cyclecheck.report.words import wording
from cyclecheck.results.result import Estimate, Result
from cyclecheck.results.text import aligned
from cyclecheck.runs.tables import estimate_cells, estimate_columns, write_csv
from cyclecheck.scaling import format_count

_FIGURES = ("cost", "microseconds", "gib_per_second")
_COLUMNS = (
    *("series", "name", "operator", "outcome"),
    *estimate_columns(_FIGURES),
    *("unit", "clock_mhz", "device"),
)


def write_table(results: Sequence[Result], folder: Path) -> None:
    try:
        write_csv(folder / "bench.csv", _COLUMNS, map(_csv_row, results))
    except OSError as error:
        raise InputError(f"Cannot write bench.csv in {folder}: {error.strerror}.") from None


def print_table(results: Sequence[Result], page: Path) -> None:
    header = ("case", "outcome", f"{results[0].origin.unit} per repeat", "microseconds", "GiB/s")
    table = aligned([header, *map(_row, results)])
    print_lines([*table, "", *_remarks(results), f"report: {page}"])


def _figures(result: Result) -> list[Estimate | None]:
    cost = result.estimates["slope"] if has_cost(result) else None
    return [cost, *map(result.estimates.get, _FIGURES[1:])]


def _row(result: Result) -> tuple[str, ...]:
    cost, *derived = _figures(result)
    if cost and len(set(map(format_count, cost.interval or ()))) == 1:
        cost = Estimate(cost.value, None)  # as is usual on an IPU
    return (
        result.subject.label,
        result.outcome,
        wording.with_interval(cost) if cost else "",
        *(format_count(each.value) if each else "" for each in derived),
    )


def _csv_row(result: Result) -> Sequence[object]:
    figures = estimate_cells(_figures(result))
    subject, origin = result.subject, result.origin
    return (
        *(result.slug, subject.label, subject.workload, result.outcome, *figures),
        *(origin.unit, origin.machine.get("clock_mhz"), origin.device),
    )


def _remarks(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        if result.outcome != "pass":
            (claim,) = result.claims
            yield result.headline(claim)
            yield from (f"  {line}" for line in claim.evidence)
    notes = dict.fromkeys(note for result in results for note in result.origin.notes)
    yield from (f"note: {note}" for note in notes)
    on_host = results[0].origin.on_host
    if results[0].origin.unit == "instructions":
        yield "Instructions are not time, so the time is empty. --cycle-clock=cpu-time counts it."
    elif any(has_cost(each) and "microseconds" not in each.estimates for each in results):
        cure = "Give --clock-mhz"
        if on_host:
            cure += ", or count time with --cycle-clock=cpu-time"
        yield f"The clock rate is unknown, so the time is empty. {cure}."
    if on_host:
        yield wording.HOST_CAVEAT
