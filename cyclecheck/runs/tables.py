"""The CSV files of a run, and its folded stacks."""

from __future__ import annotations

import csv
from itertools import chain
from pathlib import Path
from typing import Iterable, Iterator, Sequence

from cyclecheck.results.profile import cost, dearest_first, record
from cyclecheck.results.result import Estimate, Result, profiled
from cyclecheck.results.scaling_table import scaling_table
from cyclecheck.results.settings import setting_cells, table_columns
from cyclecheck.results.tuning import COLUMNS as TRIAL_COLUMNS
from cyclecheck.runs.folder import Run
from cyclecheck.runs.stacks import stacks_of_results, write_stacks
from cyclecheck.search import places

_SAMPLES = ("series", "parameter", "x", "counter", "round", "value", "unit", "device")
_OF_AN_OPERATOR = ("name", "type", "count", "share", "compute", "exchange", "shapes")
_OF_ITS_WORK = ("multiply_adds", "bytes", "stage")
_PROFILE = ("series", "test", "x", *_OF_AN_OPERATOR, "unit", "device", *_OF_ITS_WORK)
_TUNING = ("series", "test", "best", *TRIAL_COLUMNS, "unit", "device")
_ESTIMATES = ("slope", "overhead", "count")
_FORMULA_SIGNS = frozenset("=+-@\t\r")


def write_tables(run: Run) -> None:
    samples = (row for result in run.results for row in _sample_rows(result))
    write_csv(run.folder / "samples.csv", _SAMPLES, samples)
    settings = table_columns(run.results)
    summary = ((*_summary_row(result), *setting_cells(result, settings)) for result in run.results)
    write_csv(run.folder / "summary.csv", (*_SUMMARY, *settings), summary)
    write_csv(run.folder / "scaling.csv", *scaling_table(run.results))
    if results := profiled(run.results):
        write_csv(run.folder / "profile.csv", _PROFILE, chain(*map(_profile_rows, results)))
        write_stacks(run.folder / "profile.folded", stacks_of_results(results))
    if any(result.tuning for result in run.results):
        write_csv(run.folder / "tuning.csv", *_tuning_table(run.results))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(_inert, rows))


def estimate_columns(names: Iterable[str]) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


def estimate_cells(estimates: Iterable[Estimate | None]) -> list[float | None]:
    cells: list[float | None] = []
    for each in estimates:
        cells += (each.value, *(each.interval or (None, None))) if each else (None, None, None)
    return cells


_SUMMARY = (
    *("series", "test", "name", "kind", "parameter", "counter", "claim", "outcome", "shape"),
    *estimate_columns(_ESTIMATES),
    *("bend", "samples", "gate", "unit", "device"),
)


def _inert(row: Sequence[object]) -> list[object]:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    return [f"'{c}" if type(c) is str and c[:1] in _FORMULA_SIGNS else c for c in row]


def _sample_rows(result: Result) -> Iterator[Sequence[object]]:
    slug, origin = result.slug, result.origin
    for number, taken in enumerate(result.rounds):
        for x, value in taken.items():
            point = (result.subject.parameter, None if result.kind == "count" else x)
            yield (slug, *point, result.counter, number, value, origin.unit, origin.device)


def _profile_rows(result: Result) -> Iterator[Sequence[object]]:
    for profile in result.profiles:
        own = {**_of_a_series(result), "x": profile.point}
        for row in dearest_first(profile.counted_rows()):
            cells = dict(record(row), share=cost(row) / (profile.total or 1), shapes=row.shapes)
            yield [{**own, **cells}.get(column) for column in _PROFILE]


def _tuning_table(results: Iterable[Result]) -> tuple[list[str], list[list[object]]]:
    """A row for each setting of each space. The names come last, as `space.batch_size`."""
    rows = [row for result in results for row in _tuning_rows(result)]
    header = list(dict.fromkeys(chain(_TUNING, *rows)))
    return header, [list(map(row.get, header)) for row in rows]


def _tuning_rows(result: Result) -> Iterator[dict[str, object]]:
    tuning = result.tuning
    if tuning is None:
        return
    own = _of_a_series(result)
    for place in places(tuning.space):
        values = {f"space.{name}": value for name, value in tuning.values(place).items()}
        yield {**own, "best": place == tuning.winner, **tuning.cells(place), **values}


def _of_a_series(result: Result) -> dict[str, object]:
    origin = result.origin
    return {
        "series": result.slug,
        "test": result.test,
        "unit": origin.unit,
        "device": origin.device,
    }


def _summary_row(result: Result) -> Sequence[object]:
    claim, fit = result.lead, result.fit
    estimates = estimate_cells(map(result.estimates.get, _ESTIMATES))
    return (
        *(result.slug, result.test, result.subject.label, result.kind, result.subject.parameter),
        *(
            result.counter,
            None if claim is None else claim.claim,
            result.outcome,
            fit and fit.shape,
            *estimates,
        ),
        *(fit and fit.bend and fit.bend.size, result.samples),
        *(result.gate and result.gate.outcome, result.origin.unit, result.origin.device),
    )
