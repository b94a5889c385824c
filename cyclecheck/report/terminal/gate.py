"""What `compare` and `accept` print."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Iterator

from cyclecheck.gate.accept import Acceptance
from cyclecheck.gate.baseline import Comparison
from cyclecheck.gate.rule import GATE_OUTCOMES, describe_drop
from cyclecheck.report.words.wording import HOST_CAVEAT, format_change, quoted_gate
from cyclecheck.results.result import Gate, Result
from cyclecheck.scaling import format_count


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    """Regressions last, where the eye ends up. A series that is ok is kept short."""
    gates = sorted(comparison.gates, key=lambda pair: -GATE_OUTCOMES.index(pair[1].outcome))
    for entry, gate in gates:
        yield f"{gate.outcome}: {entry.name} ({entry.origin})"
        lines = (*gate.evidence[:2], *gate.causes) if gate.outcome == "ok" else gate.lines
        yield from (f"  {line}" for line in lines)
    yield from (describe_drop(e.name, e.key, gate) for e, gate in gates if gate.dropped)
    yield from comparison.unmatched
    yield from comparison.warnings
    if any(entry.origin.on_host for entry, _ in gates):
        yield HOST_CAVEAT
    counts = Counter(gate.outcome for _, gate in reversed(gates))
    tally = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    unshared = ", so nothing could be compared" if set(counts) == {"no-baseline"} else ""
    yield f"{comparison.outcome}: of {len(gates)} series, {tally}{unshared}"


def regression_lines(result: Result, gate: Gate) -> Iterator[str]:
    """A failed test's message."""
    gate = quoted_gate(replace(result, gate=gate)) or gate
    what, old, new = gate.moved or ("count", 0, 0)
    subject = replace(result.subject, parameter=None)
    values = f"{format_count(old)} to {format_count(new)}"
    step = "batch" if subject.config.get("batches_per_step", 1) == 1 else "step"
    per = {"slope": result.subject.per, "count": step}.get(what)
    figure = f"{values} {what}" if what.startswith("at ") else f"{what} {values}"
    figure = f"{values} per {per}" if per else figure
    rise = format_change(gate.change or 0)
    yield f"{subject.sentence(result.counter)} regressed: {figure}, {rise}"
    yield from (f"  {line}" for line in gate.causes)
    yield f"{result.headline(None)} ({result.origin}) regressed against {gate.baseline}"
    yield from (f"  {line}" for line in gate.evidence)


def acceptance_lines(acceptance: Acceptance, file: Path | None) -> Iterator[str]:
    accepted, left_out, gone, run = acceptance
    yield from (f"accepted: {entry.name}" for entry in accepted)
    yield from (f"accepted as gone: {series.name}" for series in gone)
    yield from (f"left out, as its test failed (-k takes it): {entry.name}" for entry in left_out)
    yield (
        f"run {run} is now the baseline of {len(accepted)} series, "
        f"under --cycle-baseline={file or 'last'}"
    )
