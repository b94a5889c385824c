"""Decide which columns of a table are the parameter, the count and the series."""

from __future__ import annotations

import re
from typing import Callable, Iterable, NamedTuple, Sequence

import numpy as np
import pandas as pd

from cyclecheck.errors import InputError
from cyclecheck.importers.labels import FEWEST_POINTS, cases_of, holds, narrowed
from cyclecheck.importers.table import holds_a_value
from cyclecheck.numbers import is_number, is_quantity, is_rate

_SAMPLED_ROWS = 1000
_COUNT_WORDS = {
    *("cycle", "cycles", "cyclecount", "ticks"),
    *("y", "value", "cost", "time", "runtime", "elapsed", "duration", "latency"),
    *("seconds", "sec", "secs", "ms", "us", "ns"),
}
_POINT_WORDS = {"x", "n", "bps", "batch", "batches", "size", "rows", "tiles", "param", "parameter"}
ITERATION_WORDS = {"iteration", "iterations", "iters", "loops"}
# What benchmark tools write beside a time.
_STATISTIC = re.compile(r"mean|median|min|max|std|stdd?ev|iqr|user|system|rounds|runs|ops|error")
_TYPICAL = ("median", "mean")
_TIME_OF_DAY = re.compile(r"\d:\d\d")
_BENCHMARK_NAME = re.compile(r"[A-Za-z].*(?:/(?:\w+[:=])?-?\d+(?:/|-\d+$|$)|\[.*\d.*\]$)")
_REPEAT_NAME = re.compile(
    r"(run|round|rep|repeat|repetition|trial|sample|seed|index|id)[ _]?(id|no\.?|number|#)?",
    re.IGNORECASE,
)


class Columns(NamedTuple):
    x: str  # a column of numbers, or else `label`
    y: str
    by: tuple[str, ...] = ()
    label: str | None = None  # holds the point, as `sort/100` does
    argument: str | None = None  # which of the label's numbers, if the user said
    notes: tuple[str, ...] = ()  # what was assumed


def choose_columns(cells: pd.DataFrame, x: str | None, y: str | None, by: Sequence[str]) -> Columns:
    """Takes the columns that were named, and picks the others where one reading makes sense."""
    y = y and _find(cells, y, "--y")
    by = tuple(dict.fromkeys(_find(cells, name, "--by") for name in by))
    labels = [name for name in cells.columns if name not in (y, *by) and _has_points(cells[name])]
    # In place of a column, --x may name one of the numbers in a label.
    cases = ((name, case) for name in labels for case in cases_of(_sampled(cells[name])).values())
    having = [name for name, case in cases if x in case.arguments]
    argument, x = x if having else None, x and _find(cells, x, "--x", otherwise=having)
    for flag, name, others in (("--x", x, (y, *by)), ("--y", y, by)):
        if name and name in others:
            raise InputError(f"column {name!r} is named twice. Give {flag} a column of its own.")

    point, count = (x, y) if x and y else _pick(cells.drop(columns=list(by)), labels, x, y)
    notes = []
    unsure = not x and (point in labels or not called([point], _POINT_WORDS))
    if unsure or (not y and count.lower() in _TYPICAL):
        guess = f"a number from the labels in {point!r}" if point in labels else repr(point)
        guess += f" for the parameter and {count!r} for the count"
        notes.append(f"took {guess}. --x and --y say otherwise.")
    unit = unit_column(cells.columns, count, is_count=True) or count
    if any(map(is_rate, {count, *_sampled(cells[count]), *cells[unit].head(_SAMPLED_ROWS)})):
        problem = f"{count!r} is a rate, and a rate is not a cost: it falls as the work gets slower"
        if not y:
            raise InputError(f"{problem}. Give a time, or pass --y {count!r} to judge the rate.")
        notes.append(f"{problem}. The verdict is on how the rate grows.")
    label = point if point in labels else _repeating(cells, labels, point)
    return Columns(point, count, by, label, argument, tuple(notes))


def pooling_notes(cells: pd.DataFrame, x: str, y: str, by: Sequence[str], asked: bool) -> list[str]:
    """Rows that differ in a label may be different programs. Unless `asked`, sweeps never mix."""
    notes = []
    others = [n for n in cells.columns if n not in (x, y, *by) and not _REPEAT_NAME.fullmatch(n)]
    for name in _dividing_columns(cells, x, others, by):
        advice = f"column {name!r} divides the rows into sweeps. Pass --by {name!r} to judge each"
        if not asked:
            raise InputError(f"{advice}, or both --x and --y to judge them as one.")
        notes.append(f"judged as one, although {advice}.")
    for name in [n for n in others if not (notes or _mostly(cells[n]) or "unit" in _words(n))]:
        written = cells[(cells[name] != "") & (cells[x] != "")]
        if written.drop_duplicates([*by, x, name]).duplicated([*by, x]).any():
            notes.append(f"took rows that differ in {name!r} for repeats. --by tells them apart.")
    return notes


def unit_column(names: Iterable[str], of: str, *, is_count: bool) -> str | None:
    """Such as `time_unit` beside `cpu_time`. A plain `unit` is the count's."""
    plain = {"unit", "units"}
    for name in sorted(called(names, plain), key=len, reverse=True):
        whose = _words(name) - plain
        if name != of and whose <= _words(of) and (whose or is_count):
            return name
    return None


def filled_down(labels: pd.Series[str]) -> pd.Series[str]:
    """A spreadsheet saves merged cells as a label on the first of their rows, and then blanks."""
    written = np.flatnonzero(labels != "")
    spans = np.diff(written, append=len(labels))
    merged = len(written) > 1 and written[0] == 0 and spans.min() >= FEWEST_POINTS
    if not merged or labels.iloc[written].nunique() == 1:
        return labels
    return labels.iloc[written.repeat(spans)].set_axis(labels.index)


def called(names: Iterable[str], words: set[str]) -> list[str]:
    return [name for name in names if words & _words(name)]


def _pick(cells: pd.DataFrame, labels: list[str], x: str | None, y: str | None) -> tuple[str, str]:
    """Narrows down the columns for each role, until one pair is left."""
    free = [name for name in cells.columns if name not in (x, y)]
    numeric = [name for name in free if _mostly(cells[name])]
    bare = [name for name in numeric if _mostly(cells[name], is_number)]
    measured = [name for name in free if not _numbers_the_rows(cells[name])]
    varied = [name for name in free if cells[name].nunique() >= FEWEST_POINTS]
    no_rates = [name for name in free if not is_rate(name)]
    typical = [name for word in _TYPICAL for name in numeric if name.lower() == word]
    # A `time` column that cannot be read is an error, not a reason to judge its neighbour.
    costs = called(no_rates, _COUNT_WORDS) or typical[:1]
    enough = len(set(bare) & set(measured)) >= (1 if x or y else 2)
    repeated = [name for name in numeric if _repeating(cells, labels, name)]
    counts = [y] if y else costs or [name for name in numeric if name not in repeated]
    counts = narrowed(counts, numeric, measured, bare if enough else [])

    named = [name for name in called(varied, _POINT_WORDS) if name in numeric]
    results = called(free, _COUNT_WORDS | ITERATION_WORDS)
    settings = [n for n in no_rates if not (n in results or _STATISTIC.fullmatch(n.lower()))]
    # `sort/100` is a likelier point than an unknown column, and `conv1` a less likely one.
    benchmarks = [n for n in labels if not named and _mostly(cells[n], _BENCHMARK_NAME.match)]
    taken = counts if costs or len(counts) == 1 else []
    left = [name for name in numeric + labels if name not in taken] or numeric
    signs = (measured, varied, repeated + benchmarks, settings, repeated, benchmarks, bare, numeric)
    points = [x] if x else narrowed(left, *signs, called(labels, {"name", "command"}))
    if not (x or taken) and len(counts) == 2 and points[0] not in labels + repeated:
        points = narrowed(counts, no_rates, varied, named)[:1]  # or else from left to right

    pairs = [(point, count) for point in points for count in counts if point != count]
    if len(pairs) == 1:
        return pairs[0]
    if not pairs:
        raise InputError(
            f"too few of the columns {_listed(cells.columns)} hold numbers. "
            "Name the parameter with --x and the count with --y."
        )
    choices = {"--x": points, "--y": counts}
    asks = (f"{flag} from {_listed(names)}" for flag, names in choices.items() if len(names) > 1)
    raise InputError(f"more than one reading makes sense. Choose {', and '.join(asks)}.")


def _find(cells: pd.DataFrame, wanted: str, flag: str, otherwise: list[str] | None = None) -> str:
    spellings = (" ".join(wanted.split()).casefold(), f"column {wanted}")
    if names := [name for name in cells.columns if name.casefold() in spellings] or otherwise:
        return names[0]
    raise InputError(f"{flag} {wanted!r} is not a column. Choose from {_listed(cells.columns)}.")


def _sampled(cells: pd.Series[str]) -> pd.Series[str]:
    sample = cells.iloc[:: 1 + len(cells) // _SAMPLED_ROWS]
    return sample[holds_a_value(sample)]


def _mostly(cells: pd.Series[str], test: Callable[[str], object] = is_quantity) -> bool:
    values = _sampled(cells)
    return 2 * len(list(filter(test, values))) > len(values)


def _has_points(cells: pd.Series[str]) -> bool:
    """Whether these are labels that differ in their numbers."""
    labels = {s for s in _sampled(cells) if any(map(str.isalpha, s)) and not _TIME_OF_DAY.search(s)}
    return len(labels) > len({c.family for c in cases_of(labels).values()}) and not _mostly(cells)


def _repeating(cells: pd.DataFrame, labels: list[str], x: str) -> str | None:
    """The column of labels that mostly repeats this column's numbers, if any does."""
    points = _sampled(cells[x])
    held = {name: sum(map(holds, cells.loc[points.index, name], points)) for name in labels}
    return next((n for n in labels if 2 * held[n] > len(points) and points.nunique() > 1), None)


def _numbers_the_rows(cells: pd.Series[str]) -> bool:
    # pandas and R write their row numbers first, with no name.
    if cells.name == "column 1":
        head = cells.head(_SAMPLED_ROWS).tolist()
        return any(head == [str(first + n) for n in range(len(head))] for first in (0, 1))
    return bool(_REPEAT_NAME.fullmatch(str(cells.name)))


def _words(name: str) -> set[str]:
    """`cpu_time`, `Time (ms)` and `cpuTime` all have the word time."""
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _dividing_columns(
    cells: pd.DataFrame, x: str, others: list[str], by: Sequence[str]
) -> list[str]:
    """Columns such as `kernel`, with a sweep for each value. Pooled, those look like noise."""
    if others and not cells.duplicated([*by, x]).any():
        # Points that only rise are one sweep, and a rounded figure has few values along any.
        rising = pd.to_numeric(cells[x], errors="coerce").dropna().is_monotonic_increasing
        others = [name for name in others if not (rising or _mostly(cells[name]))]
    if not others:
        return []
    cells = cells.assign(**{name: filled_down(cells[name]) for name in (*by, *others)})
    cells = cells[holds_a_value(cells[x])]
    series = len(cells.drop_duplicates(list(by))) if by else 1

    def divides(name: str) -> bool:
        points = cells.drop_duplicates([*by, name, x]).groupby([*by, name], sort=False).size()
        sweeps = points[points >= FEWEST_POINTS]
        return bool(len(sweeps) > series and 2 * sweeps.sum() > points.sum())

    return list(filter(divides, others))


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
