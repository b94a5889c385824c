"""Whether a series has regressed from one entry to another. docs/gate.md explains the rule."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Iterable

from cyclecheck.clocks import Drift
from cyclecheck.gate.entry import BaselineEntry
from cyclecheck.results.finding import Finding, Gate, GateOutcome, Mismatch, Shift

THRESHOLD = 0.01

_ROUNDING = 1e-9
_SURE = 4  # standard errors
_NINE_IN_TEN = NormalDist().inv_cdf(0.9)


@dataclass(frozen=True)
class _Doubt:
    """By what factors unchanged code may seem to move, at one point."""

    drift: float  # between runs
    error: float  # from the noise within the two
    luck: float  # which makes a real rise look smaller, one time in ten

    @property
    def factor(self) -> float:
        """The drift between runs includes the noise within each, so the wider of the two holds."""
        return max(self.drift, self.error)

    def outcome(self, ratio: float, threshold: float) -> GateOutcome:
        limit = 1 + max(threshold - _ROUNDING, _ROUNDING)
        if ratio >= limit * self.factor:
            return "regressed"
        return "inconclusive" if ratio >= limit * self.drift else "ok"

    def least_seen(self, threshold: float) -> float:
        return (1 + threshold) * self.factor * self.luck - 1


def judge(old: BaselineEntry, new: BaselineEntry) -> Gate:
    """At the points that both have. There must be one."""
    threshold = THRESHOLD if new.threshold is None else new.threshold
    # Another program's counter that was exact on either night is no CPU's timer.
    clock, pace = min(old.drift, new.drift), _pace(old, new)
    places = {x: at for at, x in enumerate(old.points)}
    shifts, seen = [], []
    for at, x in enumerate(new.points):
        if x not in places:
            continue
        errors = math.hypot(old.error(places[x]), new.error(at))
        doubt = _doubt(clock, old.noise_at(places[x]), errors, paced=pace is not None)
        before, after = old.counts[places[x]] * (pace or 1), new.counts[at]
        ratio = after / before
        interval = ratio / doubt.factor - 1, ratio * doubt.factor - 1
        batches = new.batches[at] if new.batches else 1
        shifts.append(Shift(x, before, after, interval, doubt.outcome(ratio, threshold), batches))
        seen.append(doubt.least_seen(threshold))
    finding = Finding(
        tuple(shifts),
        new.unit,
        new.per,
        new.parameter,
        new.shape == "comparison",
        threshold,
        new_points=tuple(x for x in new.points if x not in places),
        pace=pace,
        runtimes=_runtimes(old, new),
        capacity=new.capacity,
        taken_for_a_cpu=clock.follows_cpu_speed and not new.origin.on_host,
    )
    blunted = min(seen) > 1.1 * threshold + _ROUNDING
    return Gate(
        finding.lead.outcome,
        old.run,
        finding.size,
        min(seen) if blunted else None,
        finding,
        labels=None if old.labels == new.labels else old.labels,
    )


def no_baseline(new: BaselineEntry, others: Iterable[BaselineEntry]) -> Gate:
    """`others` are the entries with this key, none of which can be compared."""
    mismatches = [_mismatch(other, new) for other in others]
    nearest = min(
        mismatches,
        key=lambda each: (each.reason == "device", len(each.differences)),
        default=Mismatch("new"),
    )
    return Gate("no-baseline", mismatch=nearest)


def _doubt(clock: Drift, noise: float, error: float, *, paced: bool) -> _Doubt:
    """Only the baseline's noise is allowed as drift, or a regression could widen its own limit."""
    drift = clock.allowance(noise, paced=paced)
    if clock.follows_cpu_speed:
        # One disturbed sample of three would make the error so wide that no change showed.
        return _Doubt(drift, 1, clock.paced_luck if paced else clock.luck)
    return _Doubt(drift, 1 + _SURE * error, 1 + _NINE_IN_TEN * error)


def _pace(old: BaselineEntry, new: BaselineEntry) -> float | None:
    """How many times slower the CPU itself was for the new entry, if that is known."""
    if old.reference and new.reference and old.runtime and old.runtime == new.runtime:
        return new.reference / old.reference
    return None


def _runtimes(old: BaselineEntry, new: BaselineEntry) -> tuple[str, str] | None:
    if old.runtime and new.runtime and old.runtime != new.runtime:
        return old.runtime, new.runtime
    return None


def _mismatch(old: BaselineEntry, new: BaselineEntry) -> Mismatch:
    if old.device != new.device:
        return Mismatch("device", (("device", old.device, new.device),))
    theirs, ours = dict(old.conditions), dict(new.conditions)
    names = [name for name in {**theirs, **ours} if theirs.get(name) != ours.get(name)]
    if not names:
        return Mismatch("points", (("points", old.points, new.points),))
    # Another clock has another fingerprint, which would say nothing more.
    names = ["unit"] if "unit" in names else names
    return Mismatch("conditions", tuple((n, theirs.get(n), ours.get(n)) for n in names))
