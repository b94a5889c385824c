"""Read numbers as people write them, and refuse those that could be read two ways."""

from __future__ import annotations

import re
from itertools import filterfalse
from typing import Pattern

import pandas as pd

from cyclecheck.errors import InputError

_SPACERS = " \u00a0\u2009\u202f'\u2019_"  # separate thousands under either decimal mark
_OTHER_MARK = {".": ",", ",": "."}


def _spelling(mark: str) -> Pattern[str]:
    gap = f"[{_OTHER_MARK[mark]}{_SPACERS}]"
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{gap}\d{{3}})+|(?:,\d\d)+{gap}\d{{3}})"  # or India's 12,34,567
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+\u2212]?(?:{digits})(?:[eE][-+]?\d+)?", re.ASCII)


_SPELLINGS = {mark: _spelling(mark) for mark in _OTHER_MARK}
# `N/A`, `-` and `timeout` have no digit. A comment or a spreadsheet's `#DIV/0!` may.
_ATTEMPT = re.compile(r"(?!#)\D*\d")


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return any(spelling.fullmatch(cell) for spelling in _SPELLINGS.values())


def holds_a_value(cells: pd.Series[str]) -> pd.Series[bool]:
    """False where nothing was measured. A mistyped number is a value, and an error to read."""
    return pd.Series(list(map(bool, map(_ATTEMPT.match, cells.tolist()))), cells.index, dtype=bool)


def read_numbers(cells: pd.DataFrame, decimal: str | None, *, delimiter: str) -> pd.DataFrame:
    """The cells as floats. Without `decimal`, the cells must show which mark they use."""
    marks = {name: _possible_marks(cells[name], decimal) for name in cells.columns}
    # One program wrote the file, so a column that shows its mark speaks for one that does not.
    shown = {possible[0] for possible in marks.values() if len(possible) == 1}
    numbers = {}
    for name, possible in marks.items():
        if len(possible) > 1:
            possible = list(shown) or [_assumed_mark(cells[name], delimiter)]
        numbers[name] = _floats(cells[name], possible[0])
    return pd.DataFrame(numbers)


def _possible_marks(cells: pd.Series[str], decimal: str | None) -> list[str]:
    distinct = cells.drop_duplicates()
    misfits = {mark: _first_misfit(distinct, mark) for mark in decimal or _SPELLINGS}
    possible = [mark for mark, line in misfits.items() if line is None]
    if possible:
        return possible

    for line, cell in distinct.items():
        if not is_number(cell):
            raise InputError(
                f"line {line}: {cell!r} in column {cells.name!r} is not a number. "
                "Write it as a bare number, or as N/A to leave the row out."
            )
    found = " and ".join(f"{cells[line]!r} on line {line}" for line in misfits.values() if line)
    if decimal:
        raise InputError(
            f"column {cells.name!r} has {found}, where {decimal!r} is not the decimal mark. "
            "Correct the cell, or change --decimal."
        )
    raise InputError(
        f"column {cells.name!r} has both decimal marks: {found}. Write its numbers one way."
    )


def _first_misfit(cells: pd.Series[str], mark: str) -> int | None:
    misfit = next(filterfalse(_SPELLINGS[mark].fullmatch, cells.tolist()), None)
    return None if misfit is None else int(cells.index[cells == misfit][0])


def _assumed_mark(cells: pd.Series[str], delimiter: str) -> str:
    """The mark for a column that is valid under both, where the choice is safe."""
    joined = "".join(cells.tolist())
    if "." not in joined and "," not in joined:
        return "."
    # This is `%.3f` in a plain CSV. `950` beside `1.900` is not, and may well mean thousands.
    if delimiter == "," and joined.count(".") == len(cells):
        return "."
    first = cells[cells.str.contains("[.,]")].head(1)
    point, comma = (f"{_floats(first, mark).iloc[0]:g}" for mark in ".,")
    raise InputError(
        f"line {first.index[0]}: {first.iloc[0]!r} in column {cells.name!r} can be read two ways. "
        f"Pass --decimal point for {point}, or --decimal comma for {comma}."
    )


def _floats(cells: pd.Series[str], mark: str) -> pd.Series[float]:
    plain = {**dict.fromkeys(_SPACERS + _OTHER_MARK[mark], ""), mark: ".", "\u2212": "-"}
    # One pass over the joined column is several times faster than one a cell.
    text = "\n".join(cells.tolist()).translate(str.maketrans(plain))
    return pd.Series(list(map(float, text.split())), cells.index, dtype=float)
