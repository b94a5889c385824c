"""The table with a row for each claim, which ends a run and its summary."""

from __future__ import annotations

from typing import Sequence

from cyclecheck.report.words import findings, wording
from cyclecheck.report.words.titles import variant_labels
from cyclecheck.results.result import OUTCOMES, Result

_HEADER = ("outcome", "test", "claim", "measured", "bend", "samples", "gate", "memory")
_IF_ANY = ("gate", "memory")


def outcome_table(results: Sequence[Result]) -> wording.Table:
    """The most pressing first. The counters that merely came along are left to the report."""
    by_test: dict[str, list[Result]] = {}
    for result in results:
        by_test.setdefault(result.test, []).append(result)
    shown = [result for of_test in by_test.values() for result in wording.notable(of_test)]
    shown.sort(key=lambda r: (OUTCOMES.index(_outcome(r)), not r.gate_is("no-baseline")))
    variants, beside = variant_labels(results), wording.memory_beside(results)
    rows = [_row(result, variants.get(result.key), beside.get(result.key, "")) for result in shown]
    header = [title for title in _HEADER if title not in _IF_ANY or any(r[title] for r in rows)]
    return wording.Table(tuple(header), [tuple(row[title] for title in header) for row in rows])


def _outcome(result: Result) -> str:
    if result.gate_is("inconclusive") and result.outcome != "fail":
        return "inconclusive"
    return "fail" if result.regressed else result.outcome


def _row(result: Result, variant: str | None, memory: str) -> dict[str, str]:
    cells = (
        _outcome(result),
        wording.short_test(result.test),
        wording.claims(result, variant),
        wording.figure(result),
        wording.bend(result),
        str(result.samples),
        findings.cell(result.gate),
        memory,
    )
    return dict(zip(_HEADER, cells))
