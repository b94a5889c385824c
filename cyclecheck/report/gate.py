"""What `compare` and `accept` print."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Iterator

from cyclecheck.measure.source import describe_device
from cyclecheck.report.terminal import print_lines
from cyclecheck.report.wording import HOST_CAVEAT
from cyclecheck.runs.baseline.accept import Acceptance
from cyclecheck.runs.baseline.choice import Comparison
from cyclecheck.runs.baseline.gate import GATE_OUTCOMES


def print_comparison(comparison: Comparison) -> None:
    print_lines(_comparison_lines(comparison))


def print_acceptance(acceptance: Acceptance, file: Path | None) -> None:
    print_lines(_acceptance_lines(acceptance, file))


def _comparison_lines(comparison: Comparison) -> Iterator[str]:
    """Regressions last, where the eye ends up. A series that is ok is kept short."""
    gates = sorted(comparison.gates, key=lambda pair: -GATE_OUTCOMES.index(pair[1].outcome))
    for mark, gate in gates:
        yield f"{gate.outcome}: {mark.name} ({describe_device(mark.device, mark.unit)})"
        yield from (f"  {line}" for line in gate.evidence[: 2 if gate.outcome == "ok" else None])
    yield from comparison.unmatched
    yield from comparison.warnings
    if any(mark.device == "host" for mark, _ in gates):
        yield HOST_CAVEAT
    counts = Counter(gate.outcome for _, gate in reversed(gates))
    tally = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    unshared = ", so nothing could be compared" if set(counts) == {"no-baseline"} else ""
    yield f"{comparison.outcome}: of {len(gates)} series, {tally}{unshared}"


def _acceptance_lines(acceptance: Acceptance, file: Path | None) -> Iterator[str]:
    accepted, left_out = acceptance
    yield from (f"accepted: {mark.name}" for mark in accepted)
    yield from (f"left out, as its test failed (-k takes it): {mark.name}" for mark in left_out)
    yield (
        f"run {accepted[0].run} is now the baseline of {len(accepted)} series, "
        f"under --cycle-baseline={file or 'last'}"
    )
