"""A finding in words. The terminal, `compare`, the pages and the summary all say it from here."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Iterator, Sequence

from cyclecheck.report.words import causes, memory
from cyclecheck.report.words.wording import Table, format_change, format_rise, listed, with_unit
from cyclecheck.results.finding import Finding, Gate, Mismatch, Shift
from cyclecheck.results.origin import device_name
from cyclecheck.results.text import aligned
from cyclecheck.scaling.wording import (
    count_form,
    format_point,
    format_some,
    format_tolerance,
    per_unit,
)

_MOST_POINTS_NAMED, _MOST_POINTS_LISTED = 4, 12


@dataclass(frozen=True)
class Account:
    """All that there is to say of a change, each thing once."""

    size: str = ""  # such as "+49%"
    figures: str = ""  # such as "1.47M to 2.19M instructions per batch"
    causes: Table = field(default_factory=Table)
    reasons: Sequence[str] = ()  # what else explains it
    points: Table = field(default_factory=Table)
    details: Sequence[str] = ()  # how it was judged

    @property
    def sentence(self) -> str:
        return ", ".join(filter(None, [self.figures, self.size]))

    @property
    def explanation(self) -> list[str]:
        """As lines, for where there are no tables."""
        return [*aligned(self.causes.rows, gap=3), *self.reasons]


def of_gate(gate: Gate) -> Account:
    if gate.mismatch:
        return Account(figures=_mismatch(gate.mismatch))
    if gate.finding is None:  # an earlier release stored its sentences
        first, *others = gate.evidence or ("",)
        return Account(figures=first, reasons=gate.causes, details=others)
    finding = gate.finding
    account = of_finding(finding)
    reasons = [*account.reasons, *_doubts(gate, finding)]
    details = [*_limits(gate, finding), *account.details]
    return replace(account, reasons=reasons, details=details)


def of_finding(finding: Finding) -> Account:
    cause = finding.cause
    table = causes.table(cause, finding.unit) if cause else Table()
    reasons = [
        _pattern(finding, has_parts=bool(table.rows)),
        _conclusion(finding),
        _headroom(finding),
    ]
    if finding.runtimes:
        reasons.append(runtime_change(finding.runtimes))
    return Account(
        format_change(finding.size),
        _figures(finding),
        table,
        list(filter(None, reasons)),
        _points(finding),
        list(_scaling(finding)),
    )


def cell(gate: Gate | None) -> str:
    """For a table: its outcome and its size."""
    if gate is None or gate.change is None:
        return gate.outcome if gate else ""
    return f"{gate.outcome} {format_change(gate.change)}"


def main_cause(finding: Finding | None) -> str:
    """For a table: such as "encoder/layer2 new, 35 operators". Empty if none is known."""
    if finding is None:
        return ""
    if finding.cause and finding.cause.weights:
        largest = finding.cause.weights[0]
        return f"{causes.name(largest)} {causes.remark(largest, 'weight')}".rstrip()
    if finding.cause is None or not finding.cause.parts:
        return _pattern(finding, has_parts=False) if finding.pattern == "some points" else ""
    largest = finding.cause.parts[0]
    return f"{causes.name(largest)} {causes.remark(largest)}".rstrip()


def baseline_labels(gate: Gate) -> str:
    """What follows the name of the baseline's run."""
    if gate.labels is None:
        return ""
    labels = ", ".join(f"{key}={value}" for key, value in gate.labels.items())
    return f" ({labels or 'no labels'})"


def runtime_change(versions: tuple[str, str]) -> str:
    return f"ONNX Runtime changed, from {versions[0]} to {versions[1]}"


def from_to(old: float, new: float, unit: str) -> str:
    """With the unit, and with more digits where three would hide the difference."""
    form = count_form(unit)
    if form(old) == form(new) and format_change(new / old - 1) != "0%":
        return f"{_in_full(old)} to {_in_full(new)} {unit}"
    now = with_unit(new, unit)
    return now if form(old) == form(new) else f"{form(old)} to {now}"


def _figures(finding: Finding) -> str:
    lead = finding.lead
    words = [from_to(lead.old / lead.batches, lead.new / lead.batches, finding.unit)]
    if finding.per:
        words.append(f"per {finding.per}")
    if finding.capacity:
        words.append("on the fullest tile")
    if finding.parameter:
        words.append(f"at {_place(finding, lead)}")
    elif finding.is_comparison and lead.x:
        words.append("in the other session")
    return " ".join(words)


def _point(finding: Finding, shift: Shift) -> str:
    if finding.is_comparison:
        return "the other" if shift.x else "this"
    return format_point(shift.x)


def _place(finding: Finding, shift: Shift) -> str:
    return f"{finding.parameter}={format_point(shift.x)}"


def _pattern(finding: Finding, *, has_parts: bool) -> str:
    """The points decide that a sweep has moved, and this says which part of its line did."""
    pattern, unit = finding.pattern if finding.has_moved else None, per_unit(finding.parameter)
    if pattern == "overhead":
        return f"it is in the overhead, far more than in the cost per {unit}"
    if pattern == "slope" and not has_parts:
        return f"it is in the cost per {unit}, far more than in the overhead"
    if pattern == "some points":
        rose = [each for each in finding.shifts if each.outcome == "regressed"]
        fell = f", and fell at {_some(finding.gains)}" if finding.gains else ""
        return f"it rose only at {finding.parameter}={_some(rose)}{fell}"
    return ""


def _some(shifts: Sequence[Shift]) -> str:
    return listed([format_point(each.x) for each in shifts], _MOST_POINTS_NAMED)


def _conclusion(finding: Finding) -> str:
    cause, last = finding.cause, finding.shifts[-1]
    if cause is None:
        return ""
    said = [causes.conclusion(cause)]
    differs_by_point = finding.parameter not in (None, "batches_per_step")
    if cause.parts and differs_by_point and last is not finding.lead:
        said.append(f"these operators are those at {_place(finding, last)}")
    has_profiles = finding.per in ("batch", "step")  # the winner of a search has none
    could_be_profiled = has_profiles and cause.other_rise is None and cause.graph != "other point"
    if last.outcome == "regressed" and could_be_profiled:
        said.append("--cycle-profile, here and in the baseline, gives each operator's cost")
    return "; ".join(filter(None, said))


def _headroom(finding: Finding) -> str:
    if not (finding.capacity and finding.has_moved):
        return ""
    fullest = max(finding.shifts, key=lambda shift: (shift.new, shift is finding.lead))
    then, now = (memory.share_free(1 - n / finding.capacity) for n in (fullest.old, fullest.new))
    where = "" if fullest is finding.lead else f" at {_place(finding, fullest)}"
    if then == now:
        return f"its headroom{where} is still {now}"
    return f"its headroom{where} was {then}, and is now {now}"


def _doubts(gate: Gate, finding: Finding) -> Iterator[str]:
    if gate.crept_past:
        yield f"it crept up: the step from run {gate.crept_past} is too small to count alone"
    if gate.outcome == "inconclusive":
        yield "the samples are too noisy to be sure: measure again, or accept the new noise"
    if finding.taken_for_a_cpu:
        yield "noisy counts are taken for a CPU's; if they are an IPU's, give them the unit cycles"


def _limits(gate: Gate, finding: Finding) -> Iterator[str]:
    limit = f"the threshold is {format_tolerance(finding.threshold)}"
    if gate.least_seen:
        limit += (
            f"; with this noise, a rise of {format_rise(gate.least_seen)} is caught 9 times in 10"
        )
    yield limit
    low, high = map(format_change, finding.lead.interval)
    if gate.least_seen and low != high:
        yield f"noise and drift leave the change between {low} and {high}"


def _scaling(finding: Finding) -> Iterator[str]:
    if finding.pace:
        yield f"the earlier counts are multiplied by {finding.pace:.2f}, as the CPU's speed changed"
    if finding.new_points:
        points = format_some(list(map(format_point, finding.new_points)))
        yield f"the baseline has no count at {finding.parameter}={points}"


def _points(finding: Finding) -> Table:
    """Of a long sweep, those that moved most."""
    if len(finding.shifts) == 1:
        return Table()
    largest = sorted(finding.shifts, key=lambda each: (each is not finding.lead, -abs(each.size)))
    form, per = count_form(finding.unit), f" per {finding.per}" if finding.per else ""
    rows = [
        (
            _point(finding, each),
            form(each.old / each.batches),
            form(each.new / each.batches),
            format_change(each.size),
        )
        for each in sorted(largest[:_MOST_POINTS_LISTED], key=lambda each: each.x)
    ]
    return Table(
        (
            "session" if finding.is_comparison else finding.parameter or "x",
            f"before{per}",
            f"now{per}",
            "change",
        ),
        rows,
    )


def _mismatch(mismatch: Mismatch) -> str:
    if mismatch.reason == "labels":
        return "the baseline has this series under several labels, and none is this run's"
    if not mismatch.differences:
        return "the baseline has no such series: it is new, or was renamed"
    # Workflows that were copied from an earlier release look for these first words.
    refusal = "the baseline cannot be compared"
    _, theirs, ours = mismatch.differences[0]
    if mismatch.reason == "device":
        theirs, ours = device_name(theirs), device_name(ours)
        return f"{refusal}: it is from the {theirs}, and there is no {ours} baseline yet"
    if mismatch.reason == "points":
        points = format_some(list(map(format_point, theirs)))
        return f"{refusal}: it shares no point with this sweep, as it has {points}"
    facts = (f"{name} {_known(old)}, now {_known(new)}" for name, old, new in mismatch.differences)
    return f"{refusal}: it has {'; '.join(facts)}"


def _known(value: object) -> str:
    return "unknown" if value is None else str(value)


def _in_full(count: float) -> str:
    return f"{round(count):,}" if count >= 1e5 else f"{count:,.6g}"
