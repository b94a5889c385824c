"""What a gate finds, as values. report/words/findings.py puts them into words."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Mapping, Optional, Tuple, Union

from cyclecheck.results.cause import Cause
from cyclecheck.results.profile import Profile
from cyclecheck.scaling import Interval

Number = Union[int, float]  # spelt out, so that a whole number is read back as one
GateOutcome = Literal["regressed", "inconclusive", "no-baseline", "ok"]
Per = Literal["batch", "step", "item"]

GATE_OUTCOMES = ("regressed", "inconclusive", "no-baseline", "ok")
"""Worst first."""

DROP = -0.5  # a gain beyond this is as likely a broken workload

_ALIKE = 0.1  # of the largest difference: what a pattern of differences may leave over


@dataclass(frozen=True)
class Shift:
    """The count at one point, then and now."""

    x: Number
    old: float  # at the new run's speed of CPU
    new: float
    interval: Interval  # of `size`, given the noise within the runs and the drift between them
    outcome: GateOutcome
    batches: int = 1  # that the count paid for

    @property
    def size(self) -> float:
        return self.new / self.old - 1

    @property
    def urgency(self) -> tuple[int, float, float]:
        """The worse outcome comes first, then the clearer change, then the larger point."""
        low, high = self.interval
        clearance = max(low, -high / max(1 + high, 1e-12), 0)  # halving is as far as doubling
        return -GATE_OUTCOMES.index(self.outcome), round(clearance, 4), self.x


@dataclass(frozen=True)
class Finding:
    """How a series moved from one result to another."""

    shifts: Tuple[Shift, ...]  # at each point that both have, in rising order
    unit: str
    per: Optional[Per]  # what a count is of, once it is divided by its batches
    parameter: Optional[str]  # of a sweep
    is_comparison: bool  # then the point 1 is the other session
    threshold: float
    new_points: Tuple[Number, ...] = ()  # which the earlier result lacks
    pace: Optional[float] = None  # how many times slower the CPU itself was, if that is known
    runtimes: Optional[Tuple[str, str]] = None  # the versions of ONNX Runtime, if they differ
    taken_for_a_cpu: bool = False  # noisy counts of another program, in no unit that we know
    cause: Optional[Cause] = None  # at the last point
    capacity: Optional[int] = None  # of a tile, if the counts are the bytes on the fullest

    @cached_property
    def lead(self) -> Shift:
        """The one that is quoted. Of tiles that filled up, it is the fullest that matters."""
        regressed = [shift for shift in self.shifts if shift.outcome == "regressed"]
        if self.capacity and regressed:
            return max(regressed, key=lambda shift: (shift.new, shift.x))
        return max(self.shifts, key=lambda shift: shift.urgency)

    @property
    def size(self) -> float:
        return self.lead.size

    @property
    def is_gain(self) -> bool:
        return self.lead in self.gains

    @property
    def gains(self) -> list[Shift]:
        """Those that fell, beyond the threshold and the noise."""
        return [each for each in self.shifts if each.interval[1] < -self.threshold]

    @property
    def has_moved(self) -> bool:
        return self.lead.outcome != "ok" or self.is_gain

    @property
    def pattern(self) -> Literal["overhead", "slope", "some points"] | None:
        """What the differences over a sweep have in common, if anything."""
        if self.parameter is None or len(self.shifts) < 2:
            return None
        lead, first, last = self.lead, self.shifts[0], self.shifts[-1]
        rise = last.new - last.old
        slack = _ALIKE * max(abs(each.new - each.old) for each in self.shifts)
        if all(abs(each.new - each.old - rise) < slack for each in self.shifts):
            is_flat = abs(last.old / first.old - 1) < self.threshold  # then that is all there is
            return None if is_flat else "overhead"
        if last.x and all(abs(s.new - s.old - rise * s.x / last.x) < slack for s in self.shifts):
            return "slope"
        others = [each.size for each in self.shifts if each.outcome != "regressed"]
        if lead.outcome == "regressed" and others and max(others) < _ALIKE * lead.size:
            return "some points"
        return None


@dataclass(frozen=True)
class Mismatch:
    """Why a result has no baseline."""

    reason: Literal["new", "labels", "device", "conditions", "points"]
    differences: Tuple[Tuple[str, Any, Any], ...] = ()  # each a name, the baseline's and ours


@dataclass(frozen=True)
class Gate:
    """How a result stands against its baseline."""

    outcome: GateOutcome
    baseline: Optional[str] = None  # the run that it came from
    change: Optional[float] = None  # the finding's size
    least_seen: Optional[float] = None  # the rise that is caught 9 times in 10, if noise matters
    finding: Optional[Finding] = None
    mismatch: Optional[Mismatch] = None
    crept_past: Optional[str] = None  # a later run, from which the step is too small to count
    labels: Optional[Mapping[str, str]] = None  # the baseline's, if they are not this run's
    profile: Optional[Profile] = None  # the baseline's, if the result has one of the same point
    tiles: Optional[str] = None  # the baseline's, packed, at the result's fullest point

    # Releases up to 0b1b135 stored these in place of a finding. Their lines are shown as they are.
    evidence: Tuple[str, ...] = ()
    causes: Tuple[str, ...] = ()
    counts: Tuple[float, ...] = ()
    moved: Optional[Tuple[str, float, float]] = None

    @property
    def dropped(self) -> bool:
        return self.change is not None and self.change < DROP
