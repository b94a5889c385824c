"""Read the numbers in a table's cells, and make sweeps of them, each in one unit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Sequence

import numpy as np
import pandas as pd

from cyclecheck import numbers
from cyclecheck.errors import InputError
from cyclecheck.importers.columns import unit_column
from cyclecheck.importers.table import holds_a_value
from cyclecheck.scaling.wording import EXAMPLES, format_some

LABELS_POINT = "the point"  # a column that is made from the labels


@dataclass(frozen=True)
class ImportedSweep:
    """One sweep, with a row of `samples` for each measurement, in the file's order."""

    name: str
    parameter: str
    unit: str
    samples: pd.DataFrame  # `x` and `count`; and `round`, where it is known
    device: str = "external"
    counter: str = "outer"


@dataclass(frozen=True)
class Reading:
    series: tuple[ImportedSweep, ...]
    notes: tuple[str, ...]  # what was left out or assumed
    refusals: tuple[str, ...] = ()  # why each of the other series cannot be judged


def read_samples(
    cells: pd.DataFrame, x: str, y: str, decimal: str | None, delimiter: str
) -> tuple[pd.DataFrame, list[str]]:
    """The point and count of each row, or NaN, with any units; and a note of the rows left out."""
    has_point = holds_a_value(cells[x])
    complete = has_point & holds_a_value(cells[y])
    if not complete.any():
        raise InputError(f"no row has a number in both {x!r} and {y!r}. Check --x and --y.")

    samples = pd.DataFrame(index=cells.index[complete])
    columns, shown = {}, [decimal] if decimal else []
    for role, name in (("x", x), ("count", y)):
        figures = cells.loc[complete, name]
        texts, own_mark = figures.tolist(), name == LABELS_POINT  # a label need not have the file's
        if any(map(str.isalpha, {text[-1] for text in texts})):
            parts = pd.DataFrame(map(numbers.split_unit, texts), figures.index, dtype=object)
            figures, samples[f"{role} unit"] = parts[0].rename(name), parts[1]
        given = None if own_mark else decimal
        marks = numbers.possible_marks(figures.unique().tolist(), given, partial(_located, figures))
        shown += marks if len(marks) == 1 and not own_mark else []
        columns[role] = figures, marks
    for role, (figures, marks) in columns.items():
        # One program wrote the file, so a column that shows its mark speaks for one that does not.
        texts, describe = figures.tolist(), partial(_located, figures)
        marks = marks if len(marks) == 1 else shown
        marks = marks or [numbers.assumed_mark(texts, describe, trust_points=delimiter == ",")]
        samples[role] = numbers.floats(texts, marks[0])

    # A series whose every count is missing must still come up, to be refused by name.
    samples = samples.reindex(cells.index[has_point])
    if (left_out := cells.index[~complete]).empty:
        return samples, []
    examples = format_some([_described(cells[[x, y]], line) for line in left_out[: EXAMPLES + 1]])
    return samples, [f"left out {len(left_out)} of {len(cells)} rows, with no number: {examples}"]


def groups(
    samples: pd.DataFrame, cells: pd.DataFrame, by: Sequence[str]
) -> list[tuple[list[str], pd.DataFrame]]:
    """The labels and the samples of each series."""
    series = cells.groupby(list(by), sort=False).ngroup() if by else pd.Series(0, cells.index)
    parts = (rows for _, rows in samples.groupby(series))
    return [(cells.loc[rows.index[0], list(by)].tolist(), rows.dropna()) for rows in parts]


def in_one_unit(sweep: ImportedSweep, cells: pd.DataFrame, x: str, y: str) -> ImportedSweep:
    """With its points in their first unit and its counts in theirs, if all can be judged."""
    samples, units = sweep.samples[["x", "count"]].copy(), {}
    for role, name in (("x", x), ("count", y)):
        written = sweep.samples.get(f"{role} unit")
        if written is None and (column := unit_column(cells.columns, name, is_count=name == y)):
            written = cells.loc[samples.index, column].replace("", np.nan).ffill().bfill().dropna()
            written = None if any(map(numbers.is_number, written.unique())) else written
        if written is not None and len(written):
            samples[role], units[role] = in_first_unit(samples[role], written, name)
    if len(bad := samples.index[samples.abs().eq(np.inf).any(axis=1) | (samples["count"] <= 0)]):
        raise InputError(
            f"{_described(cells[[x, y]], bad[0])} cannot be judged: a count is finite and "
            "above zero. Correct it, or write N/A to leave the row out."
        )
    parameter = f"{sweep.parameter} ({units['x']})" if units.get("x") else sweep.parameter
    return replace(sweep, parameter=parameter, unit=units.get("count") or y, samples=samples)


def in_first_unit(
    values: pd.Series[float], written: pd.Series[str], name: str
) -> tuple[pd.Series[float], str]:
    """The values in the first of the units that are written beside them, and that unit."""
    units = written.drop_duplicates()
    first = next(iter(units), "")
    factors = {unit: numbers.conversion(unit, first) for unit in units}
    if None in factors.values():
        clash = units[[not factors[unit] or unit == first for unit in units]].head(2)
        found = (
            f"{repr(u) if u else 'no unit'} on {units.index.name} {n}" for n, u in clash.items()
        )
        raise InputError(f"{name!r} has {' and '.join(found)}. Give a sweep one kind of unit.")
    return values * written.map(factors).to_numpy(float), first


def _located(cells: pd.Series[str], figure: str) -> str:
    line = cells.index[cells == figure][0]
    return f"{cells.index.name} {line}: {figure[:80]!r} in column {cells.name!r}"


def _described(cells: pd.DataFrame, line: int) -> str:
    values = ", ".join(f"{name} {cells[name].loc[line][:40]!r}" for name in cells.columns)
    return f"{cells.index.name} {line} ({values})"
