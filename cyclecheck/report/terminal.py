"""The closing table."""

from __future__ import annotations

from typing import Sequence

from cyclecheck.report import wording
from cyclecheck.runs.result import OUTCOMES, Result

_HEADER = ("outcome", "test", "claim", "measured", "bend", "samples")


def closing_table(results: Sequence[Result]) -> list[tuple[str, str]]:
    """Each line with its outcome, failures last, where the eye ends up.

    Where a test makes claims, the counters that merely came along are left to the report.
    """
    with_claims = {result.test for result in results if result.claims}
    shown = [result for result in results if result.claims or result.test not in with_claims]
    shown.sort(key=lambda result: -OUTCOMES.index(result.outcome))
    rows = [_HEADER, *map(_row, shown)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [(row[0], "  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows]


def _row(result: Result) -> tuple[str, ...]:
    cells = (
        result.outcome,
        result.test.split("::", 1)[-1],
        wording.claims(result),
        wording.figure(result),
        wording.bend(result),
        str(result.samples),
    )
    return tuple(map(wording.printable, cells))
