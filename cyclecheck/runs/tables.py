"""samples.csv and summary.csv."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import Iterable, Iterator, Sequence

from cyclecheck.runs.folder import Run
from cyclecheck.runs.result import Estimate, Result

_SAMPLES = ("series", "parameter", "x", "counter", "round", "value", "unit", "device")
_ESTIMATES = ("slope", "overhead", "count")
_FORMULA_SIGNS = frozenset("=+-@\t\r")


def write_tables(run: Run) -> None:
    samples = (row for result in run.results for row in _sample_rows(result))
    write_csv(run.folder / "samples.csv", _SAMPLES, samples)
    write_csv(run.folder / "summary.csv", _SUMMARY, map(_summary_row, run.results))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(_inert, rows))


def estimate_columns(names: Iterable[str]) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


def estimate_cells(estimates: Iterable[Estimate | None]) -> Iterator[float | None]:
    for each in estimates:
        yield from (each.value, *(each.interval or (None, None))) if each else (None,) * 3


_SUMMARY = (
    *("series", "test", "name", "kind", "parameter", "counter", "claim", "outcome", "shape"),
    *estimate_columns(_ESTIMATES),
    *("bend", "samples", "gate", "unit", "device"),
)


def _inert(row: Sequence[object]) -> list[object]:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    return [f"'{c}" if isinstance(c, str) and c[:1] in _FORMULA_SIGNS else c for c in row]


def _sample_rows(result: Result) -> Iterator[Sequence[object]]:
    slug, origin = result.slug, result.origin
    for number, taken in enumerate(result.rounds):
        for x, value in taken.items():
            point = (result.subject.parameter, None if result.kind == "count" else x)
            yield (slug, *point, result.counter, number, value, origin.unit, origin.device)


def _summary_row(result: Result) -> Sequence[object]:
    claim, fit = result.worst_claim, result.fit
    estimates = estimate_cells(map(result.estimates.get, _ESTIMATES))
    return (
        *(result.slug, result.test, result.subject.label, result.kind, result.subject.parameter),
        *(result.counter, claim and claim.claim, result.outcome, fit and fit.shape, *estimates),
        *(fit and fit.bend and fit.bend.size, result.samples),
        *(result.gate and result.gate.outcome, result.origin.unit, result.origin.device),
    )
