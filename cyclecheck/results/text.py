"""Users' text, made safe to show, and set in columns."""

from __future__ import annotations

from typing import Iterable, Sequence

_WIDEST_COLUMN = 80


def printable(text: str) -> str:
    """On one line, with nothing in it that a terminal or a font would act on."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def aligned(rows: Iterable[Sequence[str]], gap: int = 2, widest: int = _WIDEST_COLUMN) -> list[str]:
    """A very long cell sticks out, as padding the others would push their ends out of sight."""
    cells = [list(map(printable, row)) for row in rows]
    lengths = (map(len, column) for column in zip(*cells))
    widths = [max((n for n in each if n <= widest), default=0) for each in lengths]
    return [(" " * gap).join(map(str.ljust, row, widths)).rstrip() for row in cells]
