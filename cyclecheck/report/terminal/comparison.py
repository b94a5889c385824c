"""What `compare` prints."""

from __future__ import annotations

from collections import Counter
from typing import Any, Iterator, Sequence

from cyclecheck.gate.baseline import Comparison
from cyclecheck.gate.entry import BaselineEntry
from cyclecheck.report.words import findings
from cyclecheck.report.words.wording import (
    HOST_CAVEAT,
    HOST_MEMORY_CAVEAT,
    format_change,
    noise_caveat,
    short_test,
)
from cyclecheck.results.finding import DROP, Gate
from cyclecheck.results.text import aligned

_WORST_FIRST = ("regressed", "inconclusive", "no-baseline", "ok", "gain")
_MOST_UNMOVED = 10


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    gates = _worst_first(comparison)
    unmoved = [pair for pair in gates if _outcome(pair[1]) == "ok"]
    unmoved.sort(key=lambda pair: -abs(pair[1].change or 0))
    folded = {id(entry) for entry, _ in unmoved[_MOST_UNMOVED:]}
    rows = [_row(entry, gate) for entry, gate in gates if id(entry) not in folded]
    header = ("outcome", "change", "series", "from A to B", "cause")
    columns = len(header) if any(row[-1] for row in rows) else -1
    yield from aligned(row[:columns] for row in (header, *rows))
    if folded:
        yield f"{len(folded)} more series are ok. --json lists them all."
    # Workflows that were copied from an earlier release look for these first words.
    yield from (f"in the baseline, but not measured: {each.name}" for each in comparison.unmatched)
    yield from _caveats(gates)
    yield from comparison.warnings
    yield _conclusion(comparison, gates)


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    gates = _worst_first(comparison)
    series = [{"name": e.name, "outcome": gate.outcome, "change": gate.change} for e, gate in gates]
    unshared = [e for e, gate in gates if gate.mismatch and gate.mismatch.reason != "new"]
    return {
        "overall": comparison.overall,
        "series": series,
        "not_compared": sorted(entry.name for entry in (*comparison.unmatched, *unshared)),
    }


def _worst_first(comparison: Comparison) -> list[tuple[BaselineEntry, Gate]]:
    return sorted(
        comparison.gates,
        key=lambda pair: (_WORST_FIRST.index(_outcome(pair[1])), -round(pair[1].change or 0, 6)),
    )


def _outcome(gate: Gate) -> str:
    return "gain" if gate.finding and gate.finding.is_gain else gate.outcome


def _row(entry: BaselineEntry, gate: Gate) -> tuple[str, ...]:
    account, cause = findings.of_gate(gate), findings.main_cause(gate.finding)
    return _outcome(gate), account.size, short_test(entry.name), account.figures, cause


def _caveats(gates: Sequence[tuple[BaselineEntry, Gate]]) -> Iterator[str]:
    if dropped := sum(gate.dropped for _, gate in gates):
        yield (
            f"{dropped} series fell by over {-DROP:.0%}. A broken workload is often a cheap one, "
            "so check that the work is still done."
        )
    runtimes = {gate.finding.runtimes for _, gate in gates if gate.finding}
    yield from map(findings.runtime_change, sorted(filter(None, runtimes)))
    if on_host := [entry for entry, _ in gates if entry.origin.on_host]:
        yield HOST_MEMORY_CAVEAT if any(entry.memory for entry in on_host) else HOST_CAVEAT
    yield from noise_caveat(gate for _, gate in gates)


def _conclusion(comparison: Comparison, gates: Sequence[tuple[BaselineEntry, Gate]]) -> str:
    counts = Counter(_outcome(gate) for _, gate in gates)
    tally = ", ".join(
        f"{count} {'gained' if outcome == 'gain' else outcome}" for outcome, count in counts.items()
    )
    said = f"{comparison.outcome}: of {len(gates)} series, {tally}"
    if comparison.overall is None:
        return f"{said}, so nothing could be compared"
    return f"{said}; geometric mean {format_change(comparison.overall)}"
