"""Which choice of settings is best, if the clock can tell."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import median
from typing import Any, Hashable, Mapping, Sequence

from cyclecheck.results.family import Family, Member
from cyclecheck.results.point import Point, points_of
from cyclecheck.results.quantity import drift_of
from cyclecheck.results.result import Estimate, Result
from cyclecheck.scaling import typical
from cyclecheck.scaling.samples import EXACT_SPREAD, is_exact

SMALL_OVERHEAD = 0.05  # of a step
STRAIGHT = 0.15  # the bend allowed where no claim says
_SHARP = 1.01  # a clock that sees this ratio can call two costs the same
_WIDEST = 2  # between the ends of the interval of a batch count that is worth giving


@dataclass(frozen=True, eq=False)
class Choice:
    """A row of a family's table."""

    member: Member
    settings: Mapping[str, Any]
    point: Point
    cost: float  # of an item: in seconds if the whole family has a rate, and otherwise in counts


@dataclass(frozen=True)
class Gap:
    """How many times more an item costs with one choice than with another."""

    cheaper: Choice
    dearer: Choice
    ratio: float
    least_seen: float  # the smallest ratio that is more than noise and drift

    @property
    def is_clear(self) -> bool:
        return self.ratio > self.least_seen

    @property
    def spread(self) -> float:
        """Tiers can overlap, and then the ratio is under 1."""
        return max(self.ratio, 1 / self.ratio)

    @property
    def is_tie(self) -> bool:
        """Neither is ahead, and not for want of a better clock."""
        return self.spread <= self.least_seen < _SHARP


@dataclass(frozen=True)
class Ranking:
    family: Family
    tiers: Sequence[Sequence[Choice]]  # best first; those of one tier differ in nothing felt
    unfelt: Sequence[str]  # the columns that differ, and mean nothing on this device

    @property
    def choices(self) -> list[Choice]:
        return [choice for tier in self.tiers for choice in tier]

    @property
    def is_timed(self) -> bool:
        return all(choice.point.seconds for choice in self.choices)

    @property
    def gaps(self) -> list[Gap]:
        """From the first tier to each other one, taken where the two come closest."""
        best = max(self.tiers[0], key=lambda choice: choice.cost)
        return [_gap(best, min(tier, key=lambda choice: choice.cost)) for tier in self.tiers[1:]]


def rank(family: Family) -> Ranking:
    choices = _choices(family)
    unfelt = [column for column in choices[0].settings if not family.is_felt(column)]
    tiers: dict[Hashable, list[Choice]] = {}
    for choice in choices:
        felt = tuple(value for column, value in choice.settings.items() if column not in unfelt)
        tiers.setdefault(felt, []).append(choice)
    ranked = sorted(tiers.values(), key=lambda tier: median(choice.cost for choice in tier))
    return Ranking(family, ranked, unfelt)


def is_off_its_fit(result: Result) -> bool:
    """Then its slope and overhead are those of a line through a curve, and mean nothing."""
    fit, lead = result.fit, result.lead
    if lead is not None and lead.fit and lead.tolerance is not None:
        return lead.outcome == ("pass" if lead.negated else "fail")
    return bool(fit and fit.bend) and _least_bend(result) > STRAIGHT


def shows_a_bend(result: Result) -> bool:
    """One that a claim judged, or else one that noise cannot account for."""
    lead = result.lead
    if not (result.fit and result.fit.bend):
        return False
    return (lead is not None and lead.tolerance is not None) or _least_bend(result) > EXACT_SPREAD


def batches_to_amortise(result: Result) -> int | None:
    """From how many batches a step the overhead is small, if the samples pin that down."""
    fit = result.fit
    if not fit or result.subject.parameter != "batches_per_step" or result.counter != "outer":
        return None
    slopes = fit.slope_interval or (fit.slope, fit.slope)
    overheads = fit.overhead_interval or (fit.overhead, fit.overhead)
    if fit.shape != "linear" or is_off_its_fit(result) or slopes[0] <= 0:
        return None

    def batches(overhead: float, slope: float) -> int:
        return math.floor(overhead / slope * (1 / SMALL_OVERHEAD - 1) + 1e-9) + 1

    fewest, most = batches(overheads[0], slopes[1]), batches(overheads[1], slopes[0])
    if most < 1 or most > _WIDEST * max(fewest, 1):
        return None
    return max(batches(fit.overhead, fit.slope), 1)


def _least_bend(result: Result) -> float:
    """A bend has no interval where the counts may level off. Only exact ones then prove it."""
    bend = result.fit.bend if result.fit else None
    if bend is None or is_exact(result.counts):
        return 0
    if bend.interval:
        return bend.interval[0]
    return bend.size * all(is_exact(point.samples) for point in points_of(result))


def _choices(family: Family) -> list[Choice]:
    """Sweeps are compared at the largest point that they share, or else each at its own."""
    members, parameter = family.members, family.first.subject.parameter
    if len(members) == 1:
        rows = [(members[0], point) for point in members[0].points]
    else:
        shared = set.intersection(*({point.x for point in each.points} for each in members))
        rows = [(m, [p for p in m.points if p.x in shared or not shared][-1]) for m in members]
    apart = len({point.x for _, point in rows}) > 1
    timed = all(point.seconds for _, point in rows)
    return [
        Choice(
            member,
            {**member.settings, **({str(parameter): point.x} if apart else {})},
            point,
            (point.seconds or 0) / point.items if timed else point.cost,
        )
        for member, point in rows
    ]


def _gap(cheaper: Choice, dearer: Choice) -> Gap:
    a, b = cheaper.point, dearer.point
    origin, ours, theirs = a.result.origin, a.result.reference, b.result.reference
    exact = is_exact(a.samples) and is_exact(b.samples)
    drift = drift_of(origin.device, origin.unit, noisy=not exact)
    # Series that took turns share the count of the reference work in each round.
    if ours and ours == theirs and a.result.test == b.result.test:
        ratios = Estimate(*typical(y / x for x, y in zip(a.samples, b.samples)))
        least = 1 + max(drift.least_growth, ratios.error / ratios.value)
    else:
        noise = sum(each.estimate.error / each.count for each in (a, b))
        least = max(drift.allowance(noise / 2), 1 + noise, 1 + drift.least_growth)
        if ours and theirs:  # the CPU's own change of speed is known, and is no gain
            paced = drift.allowance(paced=True) * max(median(theirs) / median(ours), 1)
            least = max(paced, 1 + noise)
    return Gap(cheaper, dearer, dearer.cost / cheaper.cost, least)
