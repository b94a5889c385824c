"""What the gate says in a pytest run, and what `accept` prints."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterable, Iterator, Literal, Sequence

from cyclecheck.gate.accept import Acceptance
from cyclecheck.report.words import findings
from cyclecheck.report.words.titles import label, variant_labels
from cyclecheck.report.words.wording import likewise, listed
from cyclecheck.results.finding import Gate
from cyclecheck.results.identity import short_key
from cyclecheck.results.result import Result
from cyclecheck.results.settings import settings_of
from cyclecheck.runs.folder import MissingSeries
from cyclecheck.scaling.wording import format_share

_MOST_ARGUMENTS, _MOST_NAMED = 4, 3


@dataclass(frozen=True)
class Accepting:
    """How to accept a run, given where it is kept and what it was gated against."""

    baseline: Literal["last", "file", "run"] = "last"  # no acceptance moves a run that is named
    options: Sequence[str] = ()

    def command(self, keys: Iterable[str], run: str = "last") -> str:
        chosen = ["-k", expression] if (expression := " or ".join(map(short_key, keys))) else []
        return f"`cyclecheck {shlex.join(['accept', run, *chosen, *self.options])}`"


def regression_lines(results: Sequence[Result], accepting: Accepting) -> Iterator[str]:
    """A failed test's message: for its results that regressed, the size, the cause, the cure."""
    gates = {r.key: r.gate for r in results if r.gate and r.regressed}
    measurements: dict[str, list[Result]] = {}
    for result in sorted(results, key=lambda r: r.counter != "outer"):
        if result.regressed:
            measurements.setdefault(result.read_together, []).append(result)
    variants = variant_labels(results)
    for first, *others in measurements.values():
        account = findings.of_gate(gates[first.key])
        too = f"; {likewise(others)}" if others else ""
        yield f"{_subject(first, variants.get(first.key))} regressed: {account.sentence}{too}"
        yield from (f"  {line}" for line in account.explanation)
    if gates:
        cure = f" If you meant this, run {accepting.command(gates)}."
        runs = listed(list(dict.fromkeys(map(_baseline, gates.values()))))
        yield f"Baseline: {runs}.{'' if accepting.baseline == 'run' else cure}"


def strict_lines(result: Result, gate: Gate) -> Iterator[str]:
    """For a gate that is inconclusive, or has no baseline."""
    account = findings.of_gate(gate)
    yield f"--cycle-strict: the gate of {result.headline(None)} is {gate.outcome}"
    yield from (f"  {line}" for line in (account.sentence, *account.explanation))


def first_baseline_lines(results: Sequence[Result], accepting: Accepting) -> Iterator[str]:
    """How a test's results that have no baseline come by one."""
    keys = [result.key for result in results if result.gate_is("no-baseline")]
    if keys and accepting.baseline == "last":
        yield "This run becomes the baseline, unless the test also failed for another reason."
    elif keys and accepting.baseline == "file":
        yield f"To make this run the baseline, run {accepting.command(keys)}."


def lost_memory_line(name: str, reason: str) -> str:
    return f"--cycle-strict: the memory of {name} has a baseline, and was not measured: {reason}"


def drop_line(result: Result, gate: Gate, accepting: Accepting) -> str:
    name, fall = f"{result.test}: {result.headline(None)}", format_share(-(gate.change or 0))
    said = f"{name} fell by {fall}. Check that it still does its work."
    if accepting.baseline != "last":
        return said
    command = accepting.command([result.key], str(gate.baseline))
    return f"{said} If it does not, {command} restores its baseline."


def missing_lines(missing: Sequence[MissingSeries], accepting: Accepting) -> Iterator[str]:
    """Series that have a baseline, and that the run ought to have measured."""
    named, others = missing[:_MOST_NAMED], missing[_MOST_NAMED:]
    yield from (f"{each.name} has a baseline, and is no longer measured." for each in named)
    if others:
        yield f"Nor are {len(others)} more series, which the report lists."
    if others and accepting.baseline != "run":
        yield f"If you meant this, {accepting.command([])} accepts it, with all else in this run."
    elif named and accepting.baseline != "run":
        yield f"If you meant this, run {accepting.command(each.key for each in named)}."


def unmatched_line(names: Sequence[str]) -> str:
    """Of a run that asked for fewer tests than its baseline did."""
    if len(names) == 1:
        return f"in the baseline, but not measured: {names[0]}"
    return f"in the baseline, but not measured: {names[0]}, and {len(names) - 1} more series"


def acceptance_lines(acceptance: Acceptance, file: Path | None) -> Iterator[str]:
    accepted, left_out, gone, run = acceptance
    yield from (f"accepted: {entry.name}" for entry in accepted)
    yield from (f"accepted as gone: {series.name}" for series in gone)
    yield from (f"left out, as its test failed (-k takes it): {entry.name}" for entry in left_out)
    yield (
        f"run {run} is now the baseline of {len(accepted)} series, "
        f"under --cycle-baseline={file or 'last'}"
    )


def _subject(result: Result, variant: str | None) -> str:
    """Such as "encoder[layers=2, heads=4]"."""
    settings = settings_of(result).items()
    arguments = {column: value for column, value in settings if column.startswith("arg.")}
    if not (variant or result.subject.name or len(arguments) > _MOST_ARGUMENTS):
        variant = label(arguments)
    name = f"{result.subject.label}[{variant}]" if variant else result.subject.label
    return replace(result.subject, name=name, parameter=None).sentence(result.counter)


def _baseline(gate: Gate) -> str:
    paced = ", scaled to this CPU's speed" if gate.finding and gate.finding.pace else ""
    return f"run {gate.baseline}{findings.baseline_labels(gate)}{paced}"
