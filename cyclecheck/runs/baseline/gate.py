"""Whether a series has regressed from one mark to another. docs/gate.md explains the rule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable, Iterator

from cyclecheck.runs.baseline.mark import Figure, Mark
from cyclecheck.runs.result import Gate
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

# How many times larger a count of unchanged code may be in one run than in another. The first two
# rest on benchmarks/gate_host.py. The third is assumed, as no IPU's nights have been recorded.
PACED_CPU_DRIFT = 2.0
CPU_DRIFT = 2.5
DRIFT_PER_NOISE = 5

_ROUNDING = 1e-9


@dataclass(frozen=True)
class _Change:
    """Of one figure, as a share of `scale`."""

    what: str
    old: Figure
    new: Figure
    scale: float
    drift: float

    @property
    def size(self) -> float:
        return (self.new.value - self.old.value) / self.scale

    @property
    def error(self) -> float:
        return (self.new.error + self.old.error) / self.scale

    @property
    def interval(self) -> tuple[float, float]:
        """The drift between runs includes the noise within each, so the wider of the two holds."""
        size, ratio = self.size, 1 + self.size
        low = min(size - self.error, ratio / self.drift - 1)
        return low, max(size + self.error, ratio * self.drift - 1)

    def outcome(self, threshold: float) -> str:
        limit = max(threshold - _ROUNDING, _ROUNDING)
        if self.interval[0] >= limit:
            return "regressed"
        return "inconclusive" if 1 + self.size >= (1 + limit) * self.drift else "ok"

    def least_seen(self, threshold: float) -> float:
        return max(threshold + self.error, (1 + threshold) * self.drift - 1)

    def __str__(self) -> str:
        values = f"{format_count(self.old.value)} to {format_count(self.new.value)}"
        share = with_interval(self.size, self.interval, _format_change)
        base = " of the count at the smallest point" if self.what == "overhead" else ""
        return f"{self.what}: {values}, {share}{base}"


def judge(old: Mark, new: Mark) -> Gate:
    """The marks must have the same slot."""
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
    return Gate(outcome, tuple(evidence), old.run, worst.size, least_seen if blunted else None)


def no_baseline(new: Mark, others: Iterable[Mark]) -> Gate:
    """`others` are the marks with this key, none of which can be compared."""
    ours = new.setting
    differences = [
        [
            f"{name} {_shown(theirs.get(name))}, now {_shown(ours.get(name))}"
            for name in {**theirs, **ours}
            if theirs.get(name) != ours.get(name)
        ]
        for theirs in (other.setting for other in others)
    ]
    if not differences:
        return Gate("no-baseline", ("the baseline has no such series: it is new, or was renamed",))
    fewest = min(differences, key=len)
    return Gate("no-baseline", (f"the baseline cannot be compared: it has {'; '.join(fewest)}",))


def _format_change(share: float) -> str:
    if share >= 1:
        return f"{1 + share:.3g}x"
    text = format_share(share)
    return text if text.startswith(("-", "0%")) else f"+{text}"


def _changes(old: Mark, new: Mark) -> Iterator[_Change]:
    drift, pace = _drift(old, new), _pace(old, new) or 1.0

    def change(what: str, before: Figure, after: Figure, scale: float) -> _Change:
        return _Change(what, before, Figure(after.value / pace, after.error / pace), scale, drift)

    def count(index: int) -> _Change:
        before, after = old.counts[index], new.counts[index]
        return change(_count_name(old, index), Figure(before, 0), Figure(after, 0), before)

    if old.slope is None or new.slope is None:
        yield from map(count, range(len(old.counts)))
        return
    yield change("slope", old.slope, new.slope, old.slope.value)
    if old.overhead and new.overhead:
        # An overhead below zero belongs to a curve, and rises when the curve gets cheaper.
        curved = old.overhead.value < -EXACT_SPREAD * old.counts[0]
        yield count(0) if curved else change("overhead", old.overhead, new.overhead, old.counts[0])


def _drift(old: Mark, new: Mark) -> float:
    if old.on_a_cpu and new.on_a_cpu:
        return PACED_CPU_DRIFT if _pace(old, new) else CPU_DRIFT
    return min(1 + DRIFT_PER_NOISE * max(old.noise, new.noise), CPU_DRIFT)


def _pace(old: Mark, new: Mark) -> float | None:
    """How many times slower the CPU itself was for the new mark, if that is known."""
    if old.reference and new.reference and old.runtime == new.runtime:
        return new.reference / old.reference
    return None


def _notes(old: Mark, new: Mark) -> Iterator[str]:
    if pace := _pace(old, new):
        yield f"counts are divided by {pace:.2f}, the change in the CPU's own speed"
    elif old.reference and new.reference:
        yield "ONNX Runtime changed, and with it the reference work, so the CPU's speed is unknown"
    elif new.device == "external" and old.on_a_cpu and new.on_a_cpu:
        yield "noisy counts are taken for a CPU's; if they are an IPU's, give them the unit cycles"
    labels = ", ".join(f"{key}={value}" for key, value in old.labels.items()) or "no labels"
    yield f"baseline: run {old.run}" + (f" ({labels})" if old.labels != new.labels else "")


def _count_name(mark: Mark, index: int) -> str:
    if mark.shape == "comparison":
        return ("count", "the other session's count")[index]
    return "count" if mark.shape == "count" else f"count at {format_point(mark.points[index])}"


def _shown(value: object) -> str:
    return f"[{', '.join(map(format_point, value))}]" if isinstance(value, list) else str(value)
