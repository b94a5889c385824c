"""Read the sweeps in a file of measurements made elsewhere."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Sequence

import pandas as pd

from cyclecheck.errors import InputError
from cyclecheck.runs.outside.columns import Columns, choose_columns, filled_down, unit_columns
from cyclecheck.runs.outside.numbers import holds_a_value, is_number, read_numbers
from cyclecheck.runs.outside.table import Table, find_table
from cyclecheck.runs.outside.text import read_text
from cyclecheck.scaling.wording import EXAMPLES, format_some

_OUR_COLUMNS = {"series", "parameter", "x", "counter", "round", "value", "unit", "device"}
_OUR_LABELS = ("series", "counter", "parameter", "unit", "device")
_FORMULA_GUARD = re.compile(r"\A'(?=[-=+@])")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|(sum|mean|average|median):?", re.IGNORECASE)


@dataclass(frozen=True)
class Series:
    """One sweep, with a row of `samples` for each measurement, in the file's order."""

    name: str
    parameter: str
    unit: str
    samples: pd.DataFrame  # `x` and `count`, indexed by line; and `round`, where it is known
    device: str = "external"
    counter: str = "outer"


@dataclass(frozen=True)
class Reading:
    series: tuple[Series, ...]
    notes: tuple[str, ...]  # what was left out or assumed


def read_series(
    path: Path,
    *,
    x: str | None = None,
    y: str | None = None,
    by: Sequence[str] = (),
    decimal: str | None = None,
) -> Reading:
    """Reads a CSV, a TSV, a run's `samples.csv` or a log of PopART's cycle count test.

    `decimal` is "." or ",". Whatever is not given is worked out, or else is an `InputError`.
    """
    try:
        table = find_table(read_text(path))
        if {name.casefold() for name in table.cells.columns} >= _OUR_COLUMNS:
            return _read_ours(table, x, y, by, decimal)
        return _read_theirs(table, choose_columns(table.cells, x, y, by), decimal, path.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_theirs(table: Table, columns: Columns, decimal: str | None, file_name: str) -> Reading:
    cells, totals = _without_totals(table.cells)
    samples, notes = _samples(replace(table, cells=cells), columns, decimal)
    for column in columns.by:
        filled = filled_down(cells[column])
        if not filled.equals(cells[column]):
            notes.append(f"took each blank in {column!r} for the label above it")
        respelled = _respellings(filled)
        cells[column] = filled.replace(respelled)
        notes += [f"took {old!r} for {new!r} in {column!r}" for old, new in respelled.items()]
    series = tuple(
        Series(_name(columns.by, labels) or file_name, columns.x, columns.y, rows)
        for labels, rows in _groups(samples, cells, columns.by)
    )
    for column in unit_columns(cells, columns):
        for each in series:
            _require_one_unit(cells.loc[each.samples.index, column])
    return Reading(series, (*columns.notes, *totals, *notes))


def _require_one_unit(units: pd.Series[str]) -> None:
    written = units[units != ""].drop_duplicates()
    first = written.replace(_respellings(written)).drop_duplicates().head(2)
    if len(first) > 1 and not any(map(is_number, first)):
        found = " and ".join(f"{unit!r} on line {line}" for line, unit in first.items())
        raise InputError(
            f"column {units.name!r} has {found}, in one sweep. Convert the figures to one unit."
        )


def _read_ours(
    table: Table, x: str | None, y: str | None, by: Sequence[str], decimal: str | None
) -> Reading:
    cells = table.cells.rename(columns=str.casefold)
    is_sweep = cells["parameter"] != ""
    if not is_sweep.any():
        raise InputError("the run has no sweep, only single counts and comparisons.")
    passed_over = [_unguarded(name) for name in cells.loc[~is_sweep, "series"].unique()]
    cells = cells[is_sweep]

    columns = choose_columns(cells, x or "x", y or "value", [*_OUR_LABELS, *by])
    if table.delimiter == ",":  # as we wrote it, not as a spreadsheet saved it again
        decimal = decimal or "."
    samples, notes = _samples(replace(table, cells=cells), columns, decimal)
    samples["round"] = cells["round"]
    if passed_over:
        notes.append(f"not sweeps, so passed over: {format_some(passed_over)}")

    series = []
    for labels, rows in _groups(samples, cells, columns.by):
        name, counter, parameter, unit, device, *more = map(_unguarded, labels)
        name = ", ".join([name, *more])
        series.append(Series(name, parameter, unit, rows, device, counter))
    return Reading(tuple(series), (*columns.notes, *notes))


def _without_totals(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A `Total` row is no measurement, although a whole sweep may be called `total` or `sum`."""
    first = cells.iloc[:, 0]
    once = first.drop_duplicates(keep=False)
    totals = once[once.str.fullmatch(_TOTAL)]
    notes = [f"left out line {line}, the {label!r} row" for line, label in totals.items()]
    return cells.drop(totals.index), notes


def _samples(table: Table, columns: Columns, decimal: str | None) -> tuple[pd.DataFrame, list[str]]:
    """The parameter and count of each row, or NaN, and a note of the rows that lack either."""
    cells = table.cells[[columns.x, columns.y]]
    has_point = holds_a_value(cells[columns.x])
    complete = has_point & holds_a_value(cells[columns.y])
    if not complete.any():
        raise InputError(
            f"no row has a number in both {columns.x!r} and {columns.y!r}. Check --x and --y."
        )
    samples = read_numbers(cells[complete], decimal, delimiter=table.delimiter)
    samples.columns = pd.Index(["x", "count"])

    unusable = samples.index[(samples.abs().max(axis=1) == math.inf) | (samples["count"] <= 0)]
    if len(unusable):
        raise InputError(
            f"{_described(cells, unusable[0])} cannot be judged: a count is finite and above "
            "zero. Correct it, or write N/A to leave the row out."
        )
    # A series whose every count is missing must still come up, to be refused by name.
    samples = samples.reindex(cells.index[has_point])
    left_out = cells.index[~complete]
    if left_out.empty:
        return samples, []
    examples = format_some([_described(cells, line) for line in left_out[: EXAMPLES + 1]])
    return samples, [f"left out {len(left_out)} of {len(cells)} rows, with no number: {examples}"]


def _groups(
    samples: pd.DataFrame, cells: pd.DataFrame, by: Sequence[str]
) -> list[tuple[list[str], pd.DataFrame]]:
    if not by:
        return [([], samples.dropna())]
    labels = cells.loc[samples.index, list(by)]
    numbers = labels.groupby(list(by), sort=False).ngroup().to_numpy()
    return [
        (labels.loc[rows.index[0]].tolist(), rows.dropna())
        for _, rows in samples.groupby(numbers, sort=False)
    ]


def _respellings(labels: pd.Series[str]) -> dict[str, str]:
    """Maps each label to the first that differs from it only in letter case or spacing."""
    first: dict[str, str] = {}
    usual = {s: first.setdefault(" ".join(s.casefold().split()), s) for s in labels.unique()}
    return {old: new for old, new in usual.items() if old != new}


def _name(by: Sequence[str], labels: Sequence[str]) -> str:
    """`conv`, or `conv, replicas=2`: a label with no letter in it needs its column's name."""
    return ", ".join(
        label if any(map(str.isalpha, label)) else f"{column}={label}"
        for column, label in zip(by, labels)
    )


def _unguarded(cell: str) -> str:
    return _FORMULA_GUARD.sub("", cell)


def _described(cells: pd.DataFrame, line: int) -> str:
    values = ", ".join(f"{name} {cells[name].loc[line][:40]!r}" for name in cells.columns)
    return f"line {line} ({values})"
