"""Text for a terminal."""

from __future__ import annotations

import sys
from typing import Iterable, Sequence

from cyclecheck.report.words import wording
from cyclecheck.report.words.titles import variant_labels
from cyclecheck.results.result import OUTCOMES, Result

_HEADER = ("outcome", "test", "claim", "measured", "bend", "samples", "gate")


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(_shown(line))


def aligned(rows: Iterable[Sequence[str]]) -> list[str]:
    cells = [list(map(_shown, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def closing_table(results: Sequence[Result]) -> list[tuple[str, str]]:
    """Each line with its outcome."""
    rows = closing_rows(results)
    return [(row[0], line) for row, line in zip(rows, aligned(rows))]


def closing_rows(results: Sequence[Result]) -> list[tuple[str, ...]]:
    """The header, and then failures last, where the eye ends up.

    The counters that merely came along with another are left to the report.
    """
    by_test: dict[str, list[Result]] = {}
    for result in results:
        by_test.setdefault(result.test, []).append(result)
    shown = [result for of_test in by_test.values() for result in wording.notable(of_test)]
    shown.sort(key=lambda result: -OUTCOMES.index(_outcome(result)))
    columns = len(_HEADER) if any(result.gate for result in shown) else -1
    variants = variant_labels(results)
    rows = (_row(result, variants.get(result.key)) for result in shown)
    return [row[:columns] for row in (_HEADER, *rows) if shown]


def _shown(text: str) -> str:
    """Labels are the user's, and may hold what the terminal cannot show or would act on."""
    encoding = sys.stdout.encoding or "utf-8"
    return wording.printable(text).encode(encoding, "backslashreplace").decode(encoding)


def _outcome(result: Result) -> str:
    return "fail" if result.regressed else result.outcome


def _row(result: Result, variant: str | None) -> tuple[str, ...]:
    return (
        _outcome(result),
        result.test.split("::", 1)[-1],
        wording.claims(result, variant),
        wording.figure(result),
        wording.bend(result),
        str(result.samples),
        wording.gate(result),
    )
