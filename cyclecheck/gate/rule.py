"""Whether a series has regressed from one entry to another. docs/gate.md explains the rule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable, Iterator

from cyclecheck.clocks import Drift
from cyclecheck.gate.entry import BaselineEntry
from cyclecheck.results.result import Estimate, Gate, GateOutcome
from cyclecheck.scaling.samples import EXACT_SPREAD
from cyclecheck.scaling.wording import (
    format_count,
    format_point,
    format_share,
    format_tolerance,
    with_interval,
)

THRESHOLD = 0.01
GATE_OUTCOMES = ("regressed", "inconclusive", "no-baseline", "ok")
"""Worst first."""

_ROUNDING = 1e-9
_UNCHANGED = 5e-5  # too small a share to print


@dataclass(frozen=True)
class _Change:
    """Of one figure, as a share of `scale`."""

    what: str
    old: Estimate
    new: Estimate
    scale: float
    drift: float
    error: float  # from the noise within the two runs

    @property
    def size(self) -> float:
        return (self.new.value - self.old.value) / self.scale

    @property
    def interval(self) -> tuple[float, float]:
        """The drift between runs includes the noise within each, so the wider of the two holds."""
        size, ratio = self.size, 1 + self.size
        low = min(size - self.error, ratio / self.drift - 1)
        return low, max(size + self.error, ratio * self.drift - 1)

    def outcome(self, threshold: float) -> GateOutcome:
        limit = max(threshold - _ROUNDING, _ROUNDING)
        if self.interval[0] >= limit:
            return "regressed"
        return "inconclusive" if 1 + self.size >= (1 + limit) * self.drift else "ok"

    def least_seen(self, threshold: float) -> float:
        return max(threshold + self.error, (1 + threshold) * self.drift - 1)

    def __str__(self) -> str:
        if abs(self.size) < _UNCHANGED and self.outcome(0) != "regressed":
            return f"{self.what} unchanged ({format_count(self.new.value)})"
        values = f"{format_count(self.old.value)} to {format_count(self.new.value)}"
        share = with_interval(self.size, self.interval, _share_or_multiple)
        base = " of the count at the smallest point" if self.what == "overhead" else ""
        return f"{self.what}: {values}, {share}{base}"


def judge(old: BaselineEntry, new: BaselineEntry) -> Gate:
    """The entries must have the same slot."""
    threshold = THRESHOLD if new.threshold is None else new.threshold
    changes = sorted(
        _changes(old, new), key=lambda c: (GATE_OUTCOMES.index(c.outcome(threshold)), -abs(c.size))
    )
    worst = changes[0]
    outcome = worst.outcome(threshold)
    limit = f"threshold {format_tolerance(threshold)}"
    least_seen = max(change.least_seen(threshold) for change in changes)
    blunted = least_seen > 1.1 * threshold + _ROUNDING
    if blunted:
        limit += f"; with this noise, only a rise of {format_share(least_seen)} or more can be seen"
    evidence = [str(worst), limit, *map(str, changes[1:2]), *_notes(old, new)]
    if outcome == "inconclusive":
        evidence.append("the rise is within the noise of these samples: measure it again")
    counts = tuple(count * (_pace(old, new) or 1) for count in old.counts)
    seen = least_seen if blunted else None
    moved = worst.what, worst.old.value, worst.new.value
    return Gate(outcome, tuple(evidence), old.run, worst.size, seen, counts, moved)


def no_baseline(new: BaselineEntry, others: Iterable[BaselineEntry]) -> Gate:
    """`others` are the entries with this key, none of which can be compared."""
    ours = dict(new.conditions)
    differences = [
        [
            f"{name} {_shown(theirs.get(name))}, now {_shown(ours.get(name))}"
            for name in {**theirs, **ours}
            if theirs.get(name) != ours.get(name)
        ]
        for theirs in (dict(other.conditions) for other in others)
    ]
    if not differences:
        return Gate("no-baseline", ("the baseline has no such series: it is new, or was renamed",))
    fewest = min(differences, key=len)
    return Gate("no-baseline", (f"the baseline cannot be compared: it has {'; '.join(fewest)}",))


def describe_drop(name: str, key: str, gate: Gate) -> str:
    return (
        f"{name} fell by {format_share(-(gate.change or 0))}. Check that it still does its work. "
        f"If it does not, `cyclecheck accept {gate.baseline} -k {key}` restores its baseline."
    )


def _share_or_multiple(share: float) -> str:
    if share >= 1:
        return f"{1 + share:.3g}x"
    text = format_share(share)
    return text if text.startswith(("-", "0%")) else f"+{text}"


def _changes(old: BaselineEntry, new: BaselineEntry) -> Iterator[_Change]:
    clock, pace = _drift(old, new), _pace(old, new)
    drift = clock.allowance(max(old.noise, new.noise), paced=pace is not None)

    def change(what: str, before: Estimate, after: Estimate, scale: float) -> _Change:
        after = after.times(1 / (pace or 1))
        # On a CPU, one disturbed sample of three makes an interval so wide that no change shows.
        error = 0 if clock.follows_cpu_speed else (before.error + after.error) / scale
        return _Change(what, before, after, scale, drift, error)

    def count(index: int) -> _Change:
        before, after = old.counts[index], new.counts[index]
        return change(_count_name(old, index), Estimate(before), Estimate(after), before)

    if old.slope is None or new.slope is None:
        yield from map(count, range(len(old.counts)))
        return
    yield change("slope", old.slope, new.slope, old.slope.value)
    if old.overhead and new.overhead:
        # An overhead below zero belongs to a curve, and rises when the curve gets cheaper.
        curved = old.overhead.value < -EXACT_SPREAD * old.counts[0]
        yield count(0) if curved else change("overhead", old.overhead, new.overhead, old.counts[0])


def _drift(old: BaselineEntry, new: BaselineEntry) -> Drift:
    """Another program's counter that was exact on either night is no CPU's timer."""
    return min(old.drift, new.drift)


def _pace(old: BaselineEntry, new: BaselineEntry) -> float | None:
    """How many times slower the CPU itself was for the new entry, if that is known."""
    if old.reference and new.reference and old.runtime and old.runtime == new.runtime:
        return new.reference / old.reference
    return None


def _notes(old: BaselineEntry, new: BaselineEntry) -> Iterator[str]:
    if old.runtime and new.runtime and old.runtime != new.runtime:
        yield f"ONNX Runtime changed, from {old.runtime} to {new.runtime}"
    if pace := _pace(old, new):
        yield f"counts are divided by {pace:.2f}, the change in the CPU's own speed"
    elif old.reference and new.reference:
        yield "the CPU's own speed is unknown, since the work that shows it ran on another runtime"
    elif _drift(old, new).follows_cpu_speed and not new.origin.on_host:
        yield "noisy counts are taken for a CPU's; if they are an IPU's, give them the unit cycles"
    labels = ", ".join(f"{key}={value}" for key, value in old.labels.items()) or "no labels"
    yield f"baseline: run {old.run}" + (f" ({labels})" if old.labels != new.labels else "")


def _count_name(entry: BaselineEntry, index: int) -> str:
    if entry.shape == "comparison":
        return ("count", "the other session's count")[index]
    return "count" if entry.shape == "count" else f"count at {format_point(entry.points[index])}"


def _shown(value: object) -> str:
    return f"[{', '.join(map(format_point, value))}]" if isinstance(value, tuple) else str(value)
