"""The table with a row for each claim, which ends a run and its summary."""

from __future__ import annotations

from typing import Sequence

from cyclecheck.report.words import findings, wording
from cyclecheck.report.words.titles import variant_labels
from cyclecheck.results.result import OUTCOMES, Result

_HEADER = ("outcome", "test", "claim", "measured", "bend", "samples", "gate")


def outcome_table(results: Sequence[Result]) -> wording.Table:
    """The most pressing first. The counters that merely came along are left to the report."""
    by_test: dict[str, list[Result]] = {}
    for result in results:
        by_test.setdefault(result.test, []).append(result)
    shown = [result for of_test in by_test.values() for result in wording.notable(of_test)]
    shown.sort(key=lambda r: (OUTCOMES.index(_outcome(r)), not r.gate_is("no-baseline")))
    columns = len(_HEADER) if any(result.gate for result in shown) else -1
    variants = variant_labels(results)
    rows = [_row(result, variants.get(result.key))[:columns] for result in shown]
    return wording.Table(_HEADER[:columns], rows)


def _outcome(result: Result) -> str:
    if result.gate_is("inconclusive") and result.outcome != "fail":
        return "inconclusive"
    return "fail" if result.regressed else result.outcome


def _row(result: Result, variant: str | None) -> tuple[str, ...]:
    return (
        _outcome(result),
        wording.short_test(result.test),
        wording.claims(result, variant),
        wording.figure(result),
        wording.bend(result),
        str(result.samples),
        findings.cell(result.gate),
    )
