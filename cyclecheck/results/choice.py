"""A row of a family's table, and the gap between two of them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from statistics import median
from typing import Any, Hashable, Iterable, Mapping, Sequence

from cyclecheck.results.differences import Role
from cyclecheck.results.family import Family, Member
from cyclecheck.results.point import Point
from cyclecheck.results.quantity import drift_of
from cyclecheck.results.result import Estimate
from cyclecheck.scaling import typical
from cyclecheck.scaling.samples import is_exact

SHARP = 1.01  # a clock that sees this ratio can call two costs the same


@dataclass(frozen=True, eq=False)
class Choice:
    member: Member
    settings: Mapping[str, Any]  # those that make another model come first
    point: Point
    cost: float  # of an item: in seconds if the whole family has a rate, and otherwise in counts

    def only(self, columns: Iterable[str]) -> dict[str, Any]:
        return {column: self.settings[column] for column in columns}

    def values(self, columns: Iterable[str]) -> tuple[Any, ...]:
        return tuple(self.settings[column] for column in columns)


Tier = Sequence[Choice]
"""Choices that differ in nothing that the device feels, and so are repeats of one measurement."""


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
        return self.spread <= self.least_seen < SHARP


def choices_of(family: Family) -> tuple[list[Choice], list[Choice]]:
    """Those that can be compared, and those that cannot, for want of a shared point."""
    members = family.members
    if len(members) == 1:
        compared, apart = [(members[0], point) for point in members[0].points], []
    else:
        x, sharing = _most_shared_point(members)
        compared = [(m, p) for m in members for p in m.points if p.x == x and sharing > 1]
        has_it = {member for member, _ in compared}
        apart = [(member, member.points[-1]) for member in members if member not in has_it]
    points = [point for _, point in (*compared, *apart)]
    timed = all(point.seconds for point in points)
    columns = sorted(family.columns, key=lambda column: family.roles[column] is not Role.MODEL)

    def choice(member: Member, point: Point) -> Choice:
        settings = {column: member.settings[column] for column in columns}
        if len(members) == 1 or apart:
            settings[family.parameter] = point.x
        spent = point.seconds if timed and point.seconds else point.count
        return Choice(member, settings, point, spent / family.items(point))

    return [choice(*each) for each in compared], [choice(*each) for each in apart]


def tiers_of(choices: Iterable[Choice], felt: Sequence[str]) -> list[Tier]:
    """The cheapest first."""
    tiers: dict[Hashable, list[Choice]] = {}
    for choice in choices:
        tiers.setdefault(choice.values(felt), []).append(choice)
    return sorted(tiers.values(), key=lambda tier: median(choice.cost for choice in tier))


def alike_in(tiers: Iterable[Tier], columns: Sequence[str]) -> list[list[Tier]]:
    """In groups, each of which keeps their order."""
    groups: dict[Hashable, list[Tier]] = {}
    for tier in tiers:
        groups.setdefault(tier[0].values(columns), []).append(tier)
    return list(groups.values())


def gap_between(cheaper: Tier, dearer: Tier) -> Gap:
    """Taken where the two come closest."""
    a, b = max(cheaper, key=lambda each: each.cost), min(dearer, key=lambda each: each.cost)
    overlap = a.cost / b.cost  # above 1 only by the noise among repeats
    return Gap(a, b, b.cost / a.cost, max(_least_seen(a.point, b.point), overlap))


def _most_shared_point(members: Sequence[Member]) -> tuple[float | None, int]:
    """The largest of those that most members have, and how many do."""
    sharing = Counter(point.x for member in members for point in member.points)
    x = max(sharing, key=lambda x: (sharing[x], x or 0))
    return x, sharing[x]


def _least_seen(a: Point, b: Point) -> float:
    origin, ours, theirs = a.result.origin, a.result.reference, b.result.reference
    exact = is_exact(a.samples) and is_exact(b.samples)
    drift = drift_of(origin.device, origin.unit, noisy=not exact)
    # Series that took turns share the count of the reference work in each round.
    if ours and ours == theirs and a.result.test == b.result.test:
        ratios = Estimate(*typical(y / x for x, y in zip(a.samples, b.samples)))
        return 1 + max(drift.least_growth, ratios.error / ratios.value)
    noise = sum(each.estimate.error / each.count for each in (a, b))
    if ours and theirs:  # the CPU's own change of speed is known, and is no gain
        return max(drift.allowance(paced=True) * max(median(theirs) / median(ours), 1), 1 + noise)
    return max(drift.allowance(noise / 2), 1 + noise, 1 + drift.least_growth)
