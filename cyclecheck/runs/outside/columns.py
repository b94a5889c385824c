"""Decide which columns of a table are the parameter, the count and the series."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Iterable, Sequence

import numpy as np
import pandas as pd

from cyclecheck.errors import InputError
from cyclecheck.runs.outside.numbers import holds_a_value, is_number

_FEWEST_POINTS = 3
_SAMPLED_ROWS = 1000
_COUNT_WORDS = {
    *("cycle", "cycles", "cyclecount", "ticks"),
    *("y", "value", "cost", "time", "runtime", "elapsed", "duration", "latency"),
    *("seconds", "sec", "secs", "ms", "us", "ns"),
}
_PARAMETER_WORDS = {"x", "n", "bps", "batch", "batches", "size", "rows", "tiles"}
_REPEAT_NAME = re.compile(
    r"(run|round|rep|repeat|repetition|trial|sample|seed|index|id)[ _]?(id|no\.?|number|#)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Columns:
    x: str
    y: str
    by: tuple[str, ...]
    notes: tuple[str, ...] = ()  # what was assumed


def choose_columns(cells: pd.DataFrame, x: str | None, y: str | None, by: Sequence[str]) -> Columns:
    """Takes the columns that were named, and picks the others where one reading makes sense."""
    x, y = x and _find(cells, x, "--x"), y and _find(cells, y, "--y")
    by = tuple(dict.fromkeys(_find(cells, name, "--by") for name in by))
    for flag, name, others in (("--x", x, (y, *by)), ("--y", y, by)):
        if name and name in others:
            raise InputError(f"column {name!r} is named twice. Give {flag} a column of its own.")

    both_named = bool(x and y)
    notes: list[str] = []
    if not (x and y):
        free = [name for name in cells.columns if name not in (x, y, *by)]
        x, y, notes = _pick(cells, _candidates(cells[free], 1 if x or y else 2), x, y)

    for name in _dividing_columns(cells, x, y, by):
        advice = f"column {name!r} divides the rows into sweeps. Pass --by {name!r} to judge each"
        if not both_named:
            raise InputError(f"{advice}, or both --x and --y to judge them as one.")
        notes.append(f"judged as one, although {advice}.")
    return Columns(x, y, by, tuple(notes))


def unit_columns(cells: pd.DataFrame, columns: Columns) -> list[str]:
    """Such as `unit`, or `time_unit` beside `cpu_time`."""
    judged = {"unit", "units", *_words(columns.x), *_words(columns.y)}
    named = _called(cells.columns, {"unit", "units"})
    return [n for n in named if _words(n) <= judged and n not in (columns.x, columns.y)]


def filled_down(labels: pd.Series[str]) -> pd.Series[str]:
    """A spreadsheet saves merged cells as a label on the first of their rows, and then blanks."""
    written = np.flatnonzero(labels != "")
    spans = np.diff(written, append=len(labels))
    merged = len(written) > 1 and written[0] == 0 and spans.min() >= _FEWEST_POINTS
    if not merged or labels.iloc[written].nunique() == 1:
        return labels
    return labels.iloc[written.repeat(spans)].set_axis(labels.index)


def _find(cells: pd.DataFrame, wanted: str, flag: str) -> str:
    spellings = (" ".join(wanted.split()).casefold(), f"column {wanted}")
    for name in cells.columns:
        if name.casefold() in spellings:
            return name
    raise InputError(f"{flag} {wanted!r} is not a column. Choose from {_listed(cells.columns)}.")


def _candidates(cells: pd.DataFrame, needed: int) -> list[str]:
    """The columns of numbers, less those that only number the rows or the repeats."""
    numeric = [name for name in cells.columns if _is_numeric(cells[name])]
    # A `time` column that cannot be read is an error, not a reason to judge its neighbour.
    if not _called(numeric, _COUNT_WORDS):
        numeric += _called(cells.columns, _COUNT_WORDS)
    if len(numeric) < needed:
        raise InputError(
            f"too few of the columns {_listed(cells.columns)} hold numbers. "
            "Name the parameter with --x and the count with --y."
        )
    measured = [name for name in numeric if not _numbers_the_rows(cells[name])]
    return measured if len(measured) >= needed else numeric


def _is_numeric(cells: pd.Series[str]) -> bool:
    sample = cells.iloc[:: 1 + len(cells) // _SAMPLED_ROWS]
    values = sample[holds_a_value(sample)]
    return 2 * sum(map(is_number, values)) > len(values)


def _numbers_the_rows(cells: pd.Series[str]) -> bool:
    # pandas and R write their row numbers first, with no name.
    if cells.name == "column 1":
        head = cells.head(_SAMPLED_ROWS).tolist()
        return any(head == [str(first + n) for n in range(len(head))] for first in (0, 1))
    return bool(_REPEAT_NAME.fullmatch(str(cells.name)))


def _pick(
    cells: pd.DataFrame, candidates: list[str], x: str | None, y: str | None
) -> tuple[str, str, list[str]]:
    counts = [y] if y else _called(candidates, _COUNT_WORDS) or candidates
    parameters = [x] if x else [n for n in candidates if n not in _called(counts, _COUNT_WORDS)]
    if len(parameters) > 1:
        parameters = [n for n in parameters if cells[n].nunique() >= _FEWEST_POINTS] or parameters
    pairs = [(p, c) for p in parameters or candidates for c in counts if p != c]
    if len(pairs) == 1:
        return (*pairs[0], [])
    if len(candidates) == 2 and not (x or y or _called(candidates, _COUNT_WORDS)):
        named = _called(candidates, _PARAMETER_WORDS)
        x, y = candidates[::-1] if named == candidates[1:] else candidates
        note = f"took {x!r} for the parameter and {y!r} for the count. --x and --y say otherwise."
        return x, y, [] if len(named) == 1 else [note]

    choices = {"--x": parameters or candidates, "--y": counts}
    asks = (f"{flag} from {_listed(names)}" for flag, names in choices.items() if len(names) > 1)
    raise InputError(f"more than one reading makes sense. Choose {', and '.join(asks)}.")


def _called(names: Iterable[str], words: set[str]) -> list[str]:
    return [name for name in names if words & _words(name)]


def _words(name: str) -> set[str]:
    """`cpu_time`, `Time (ms)` and `cpuTime` all have the word time."""
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _dividing_columns(cells: pd.DataFrame, x: str, y: str, by: Sequence[str]) -> list[str]:
    """Columns such as `kernel`, with a sweep for each value. Pooled, those look like noise."""
    others = [n for n in cells.columns if n not in (x, y, *by) and not _REPEAT_NAME.fullmatch(n)]
    if others and not cells.duplicated([*by, x]).any():
        # Points that only rise are one sweep, and a rounded figure has few values along any.
        rising = pd.to_numeric(cells[x], errors="coerce").dropna().is_monotonic_increasing
        others = [name for name in others if not (rising or _is_numeric(cells[name]))]
    if not others:
        return []
    cells = cells.assign(**{name: filled_down(cells[name]) for name in (*by, *others)})
    cells = cells[holds_a_value(cells[x])]
    series = len(cells.drop_duplicates(list(by))) if by else 1

    def divides(name: str) -> bool:
        points = cells.drop_duplicates([*by, name, x]).groupby([*by, name], sort=False).size()
        sweeps = points[points >= _FEWEST_POINTS]
        return bool(len(sweeps) > series and 2 * sweeps.sum() > points.sum())

    return list(filter(divides, others))


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
