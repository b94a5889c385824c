"""Decide which rows of a table are measurements, and to which series each belongs."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import Any, Sequence

import pandas as pd

from cyclecheck.errors import InputError
from cyclecheck.importers import columns, sweeps
from cyclecheck.importers.labels import cases_of, place, summaries
from cyclecheck.importers.sweeps import LABELS_POINT, ImportedSweep, Reading
from cyclecheck.importers.table import Table
from cyclecheck.numbers import is_number
from cyclecheck.results.quantity import MEMORY
from cyclecheck.scaling.wording import format_some

_OUR_COLUMNS = {"series", "parameter", "x", "counter", "round", "value", "unit", "device"}
_OUR_LABELS = ("series", "counter", "parameter", "unit", "device")
_FORMULA_GUARD = re.compile(r"\A'(?=[-=+@])")
_CRITERION_TOTALS = ("sample_measured_value", "sample_time_nanos")
_STATISTIC = re.compile(
    r"(?i)((grand |sub)?totals?|sum|mean|median|average|avg|min|max|st?d|stdd?ev|cv):?"
)


def read_table(
    table: Table, name: str, x: str | None, y: str | None, by: Sequence[str], decimal: str | None
) -> Reading:
    """`name` is for a series that has no other."""
    if {column.casefold() for column in table.cells.columns} >= _OUR_COLUMNS:
        return _read_ours(table, x, y, by, decimal)
    notes: list[str] = []
    cells, asked = _without_summaries(table.cells, notes), bool(x and y)
    x, y, by, label, argument, guesses = columns.choose_columns(cells, x, y, by)
    for column in by:
        cells[column] = _tidied(cells[column], notes)
    refusals: list[str] = []
    if label:
        cases = _cases(cells, label, x)
        x, argument = (LABELS_POINT, argument) if x == label else (x, x)
        places = place(cases.unique(), argument, notes, refusals)
        cells = cells.assign(**{label: cases.map(places["series"]), x: cases.map(places["point"])})
        cells, parameters = cells.dropna(), dict(zip(places["series"], places["parameter"]))
        by = (label, *by) if len(parameters) > 1 or x == LABELS_POINT else by

    samples, left_out = sweeps.read_samples(cells, x, y, decimal, table.delimiter)
    if divisor := _divide_totals(samples, cells, x, y, by):
        notes.append(f"divided {y!r} by {divisor!r}, as each row totals that many runs")
        cells = cells.drop(columns=divisor)
    notes += columns.pooling_notes(cells, x, y, by, asked) + left_out
    series = []
    for labels, rows in sweeps.groups(samples, cells, by):
        parameter = parameters[labels[0]] if x == LABELS_POINT else x
        sweep = ImportedSweep(_name(by, labels) or name, parameter, y, rows)
        try:
            series.append(sweeps.in_one_unit(sweep, cells, x, y))
        except InputError as error:
            refusals.append(f"{sweep.name!r}: {error}" if by else str(error))
    if not series:
        raise InputError(refusals[0])
    return Reading(tuple(series), (*guesses, *dict.fromkeys(notes)), tuple(refusals))


def _read_ours(
    table: Table, x: str | None, y: str | None, by: Sequence[str], decimal: str | None
) -> Reading:
    cells = table.cells.rename(columns=str.casefold)
    is_sweep = cells["parameter"] != ""
    if not is_sweep.any():
        raise InputError("the run has no sweep, only single counts and comparisons.")
    passed_over = [_FORMULA_GUARD.sub("", name) for name in cells.loc[~is_sweep, "series"].unique()]
    cells = cells[is_sweep]
    # Memory is stored with no claim, and need not have the shape of the counts beside it.
    is_memory = cells["counter"] == MEMORY
    has_both = is_memory.any() and not is_memory.all()
    if has_both:
        cells = cells[~is_memory]

    x, y, by, *_ = columns.choose_columns(cells, x or "x", y or "value", [*_OUR_LABELS, *by])
    if table.delimiter == ",":  # as we wrote it, not as a spreadsheet saved it again
        decimal = decimal or "."
    samples, notes = sweeps.read_samples(cells, x, y, decimal, table.delimiter)
    samples["round"] = cells["round"]
    if passed_over:
        notes.append(f"not sweeps, so passed over: {format_some(passed_over)}")
    if has_both:
        notes.append("passed over the memory: to judge it, check a file with only its rows")

    series = []
    for labels, rows in sweeps.groups(samples, cells, by):
        name, counter, parameter, unit, device, *more = (_FORMULA_GUARD.sub("", s) for s in labels)
        name = ", ".join([name, *more])
        series.append(ImportedSweep(name, parameter, unit, rows, device, counter))
    return Reading(tuple(series), (*columns.pooling_notes(cells, x, y, by, asked=True), *notes))


def _without_summaries(cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leaves out `Total`, `BM/8_stddev` and the like. A median stands in for unsaved repeats."""
    # A whole sweep may be called `total` or `sum`, but then it has several rows.
    once = cells.iloc[:, 0].drop_duplicates(keep=False)
    totals = once[once.str.fullmatch(_STATISTIC)]
    notes += [f"left out line {line}, the {label!r} row" for line, label in totals.items()]
    cells = cells.drop(totals.index)

    for name in [name for name in cells.columns if not all(map(is_number, cells[name].head(1000)))]:
        labels = set(cells[name].unique())
        words = {label for label in labels if label[:1].isalpha()}
        numbered = len(labels - words) > 1 and all(map(is_number, labels - words - {""}))
        # Where `mean` stands in place of a repeat's number, no other word is a repeat either.
        left_out = words if numbered and any(map(_STATISTIC.fullmatch, words)) else set()
        left_out |= summaries(labels)
        medians = {s: s[: -len("_median")] for s in left_out if s.endswith("_median")}
        if alone := {median: stem for median, stem in medians.items() if stem not in labels}:
            cells[name] = cells[name].map(alone).fillna(cells[name])
            notes.append(f"judged the medians in {name!r}, as no repeats were saved")
        if len(found := cells.loc[cells[name].isin(left_out), name]):
            cells = cells.drop(found.index)
            examples = format_some(found.unique().tolist())
            notes.append(f"left out {len(found)} rows that sum up others: {examples}")
    return cells


def _tidied(labels: pd.Series[str], notes: list[str]) -> pd.Series[str]:
    """Fills merged cells, and joins labels that differ only in letter case or spacing."""
    filled = columns.filled_down(labels)
    if not filled.equals(labels):
        notes.append(f"took each blank in {labels.name!r} for the label above it")
    first: dict[str, str] = {}
    usual = {s: first.setdefault(" ".join(s.casefold().split()), s) for s in filled.unique()}
    notes += [f"took {a!r} for {b!r} in {labels.name!r}" for a, b in usual.items() if a != b]
    return filled.map(usual)


def _cases(cells: pd.DataFrame, label: str, x: str) -> pd.Series[Any]:
    """The benchmark of each row. A point in a column of its own is one more of its arguments."""
    keys = list(dict.fromkeys([label, x]))
    distinct = cells.drop_duplicates(keys)[keys].to_numpy()
    found = cases_of(distinct[:, 0])
    cases = [
        replace(found[s], arguments={**found[s].arguments, **dict(zip([x], n))})
        for s, *n in distinct
    ]
    return cells.groupby(keys, sort=False).ngroup().map(pd.Series(cases))


def _divide_totals(
    samples: pd.DataFrame, cells: pd.DataFrame, x: str, y: str, by: Sequence[str]
) -> str | None:
    """Divides totals, such as Criterion's, by their iterations, and returns that column's name."""

    def spread(counts: pd.Series[float]) -> float:
        at_point = counts.groupby([cells.loc[samples.index, name] for name in (*by, x)])
        return float((at_point.std() / at_point.mean()).mean())

    for column in columns.called(cells.columns.drop([x, y, *by]), columns.ITERATION_WORDS):
        each = samples["count"] / pd.to_numeric(cells.loc[samples.index, column], errors="coerce")
        if y in _CRITERION_TOTALS or 10 * spread(each) < spread(samples["count"]):
            samples["count"] = each.where(each.notna() | samples["count"].isna(), math.inf)
            return column
    return None


def _name(by: Sequence[str], labels: Sequence[str]) -> str:
    """`conv`, or `conv, replicas=2`: a label with no letter in it needs its column's name."""
    return ", ".join(
        label if any(map(str.isalpha, label)) else f"{column}={label}"
        for column, label in zip(by, labels)
    )
