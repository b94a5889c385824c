"""Find the table in a user's text: its delimiter, its header and its rows."""

from __future__ import annotations

import csv
import re
import sys
from collections import Counter
from dataclasses import dataclass
from typing import Callable, Iterable, Iterator, List

import numpy as np
import pandas as pd

from cyclecheck.errors import InputError
from cyclecheck.numbers import UNITS, is_number, is_quantity

RowTest = Callable[[List[str]], bool]

_DIGIT = re.compile(r"\d")
# `N/A`, `-` and `timeout` have no digit. A comment or a spreadsheet's `#DIV/0!` may.
_ATTEMPT = re.compile(r"(?!#)\D*\d")
_DELIMITERS = "\t;|,"  # a tie goes to the first, since commas also turn up inside numbers
_HEAD_LINES = 1000
_NO_NAME = re.compile(r"\W*(?:n/?a|nan|null|none)?\W*", re.IGNORECASE)
_UNIT_OR_FIGURE = re.compile("|".join([r"[\[(].*[)\]]", r"[\d.,]+ ?\w\w?", *UNITS]), re.IGNORECASE)
_POPART_LINE = re.compile(r"BPS:[ \t]*(\S+)[ \t]+Cycles:[ \t]*(\S*)", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Cells as trimmed text, indexed by the line on which each row starts."""

    cells: pd.DataFrame
    delimiter: str = ""


def holds_a_value(cells: pd.Series[str]) -> pd.Series[bool]:
    """False where nothing was measured. A mistyped number is a value, and an error to read."""
    return pd.Series(list(map(bool, map(_ATTEMPT.match, cells.tolist()))), cells.index, dtype=bool)


def popart_log(text: str) -> Table | None:
    """The measurements of PopART's cycle count test, if the text has any."""
    if "bps:" not in text.lower() or not _POPART_LINE.search(text):  # the first is for speed
        return None
    lines = enumerate(text.split("\n"), start=1)
    found = [(n, *pair) for n, line in lines for pair in _POPART_LINE.findall(line)]
    cells = pd.DataFrame(found, columns=["line", "bps", "cycles"], dtype=object).set_index("line")
    if cells.index.has_duplicates:
        raise InputError("two `BPS:` records share a line. Put each on a line of its own.")
    return Table(cells)


def find_table(text: str) -> Table:
    """The measurements in a delimited file."""
    if "\n" not in text.strip():
        raise InputError("the file has no rows. It needs a header and a row for each measurement.")
    lines = text.split("\n")
    delimiter, header_line, header = _layout(lines[:_HEAD_LINES])
    width = len(header)
    index = []
    cells: list[str] = []  # flat, since a million small lists would keep the collector busy
    for line, row in _rows(lines, delimiter):
        if line > header_line:
            index.append(line)
            cells += row if len(row) == width else _fitted(line, row, width, delimiter)
    grid = np.array(cells, dtype=object).reshape(-1, width)
    starts = pd.Index(np.array(index), name="line")
    return Table(pd.DataFrame(grid, starts, _names(header), dtype=object), delimiter)


def _rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its line. `read_csv` keeps neither lines nor ragged rows."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            # A stray quote in a remark would take the rows below into that one cell, unnoticed.
            swallowed = "".join(row).split("\n")[1:] if reader.line_num > line else ()
            if swallowed and any(_has_two_numbers(each.split(delimiter)) for each in swallowed):
                raise InputError(f"line {line} opens a quote that takes in other rows. Close it.")
            cells = list(map(sys.intern, map(str.strip, row)))  # interned, as most cells repeat
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"line {line} has a cell that never ends. Close its quote.") from None


def _has_two_numbers(row: list[str]) -> bool:
    return sum(map(is_number, row)) >= 2


def _has_two_figures(row: list[str]) -> bool:
    """The count may have a unit, and the point may be in a label. So may a title's figures."""
    return any(map(is_quantity, row)) and sum(map(bool, map(_DIGIT.search, row))) >= 2


def _layout(head: list[str]) -> tuple[str, int, list[str]]:
    """The delimiter, and the header with its line."""
    for is_measurement in (_has_two_numbers, _has_two_figures):
        tidiness = {each: _tidiness(head, each, is_measurement) for each in _DELIMITERS}
        delimiter = max(tidiness, key=tidiness.__getitem__)
        if header := _header(_rows(head, delimiter), is_measurement):
            return (delimiter, *header)
    raise InputError(
        "found no header with a point and a count in the rows under it, and no `BPS: ... "
        "Cycles: ...` line. Separate the columns by commas, semicolons or tabs."
    )


def _tidiness(lines: list[str], delimiter: str, is_measurement: RowTest) -> tuple[int, int]:
    """The right delimiter yields the most measurements, and the fewest scraps beside them."""
    rows = [row for _, row in _rows(lines, delimiter) if is_measurement(row)]
    return len(rows), -sum(not is_quantity(cell) for row in rows for cell in row)


def _header(
    rows: Iterable[tuple[int, list[str]]], is_measurement: RowTest
) -> tuple[int, list[str]] | None:
    """With only comments above its first measurement, a table has blank names."""
    header = unnamed = None
    most_names, only_comments = 2, True
    for line, row in rows:
        is_first = only_comments  # or a comment itself
        only_comments = only_comments and row[0].startswith("#")
        if is_measurement(row):
            if header and not (is_first and len(header[1]) < len(row)):
                return header
            if is_first and not only_comments:
                header, unnamed = None, (line - 1, [""] * len(row))
                if all(map(is_quantity, filter(None, row))):
                    break  # with a label in it, it may yet be a title
            continue
        # A title has fewer cells than the header, or else comes before it.
        names = sum(not _NO_NAME.fullmatch(cell) for cell in row)
        below = names == most_names and header and line == header[0] + 1
        if below and all(map(_UNIT_OR_FIGURE.fullmatch, filter(None, row))):
            continue  # a second row of the header, or the first of the data
        if names >= most_names and not any(map(is_number, row)):
            header, most_names = (line, row), names
    return unnamed


def _fitted(line: int, row: list[str], width: int, delimiter: str) -> list[str]:
    """The row at the header's width. Only a remark, with no number in it, may lose cells."""
    if any(row[width:]) and any(map(is_number, row)):
        raise InputError(
            f"line {line} has {len(row)} cells where the table has {width} columns: "
            f"{delimiter.join(row)[:80]!r}. Put quotes around a cell that holds {delimiter!r}."
        )
    return (row + [""] * width)[:width]


def _names(header: list[str]) -> list[str]:
    """A name of its own for each column. A blank or repeated name gets the column's number."""
    names = [" ".join(name.lstrip("#").split()) for name in header]
    while True:  # the new name may be taken too
        uses = Counter(name.casefold() for name in names)
        if "" not in uses and len(uses) == len(names):
            return names
        names = [
            name if name and uses[name.casefold()] == 1 else f"{name or 'column'} {position}"
            for position, name in enumerate(names, start=1)
        ]
