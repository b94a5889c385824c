"""Which way to run each model is best, if the clock can tell, and what each setting does."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Sequence

from cyclecheck.results.choice import Choice, Gap, Tier, alike_in, choices_of, gap_between, tiers_of
from cyclecheck.results.differences import Role
from cyclecheck.results.effects import Effect, effects_of
from cyclecheck.results.family import Family, Member
from cyclecheck.results.point import points_of
from cyclecheck.results.result import Result
from cyclecheck.scaling.samples import EXACT_SPREAD, is_exact

SMALL_OVERHEAD = 0.05  # of a step
STRAIGHT = 0.15  # the bend allowed where no claim says
MOST_DRAWN = 48  # members, in a figure
_WIDEST = 2  # between the ends of the interval of a batch count that is worth giving


@dataclass(frozen=True)
class Contest:
    """The ways to run one model."""

    tiers: Sequence[Tier]  # the cheapest first

    @cached_property
    def gaps(self) -> list[Gap]:
        """From the first tier to each other one."""
        return [gap_between(self.tiers[0], tier) for tier in self.tiers[1:]]

    @property
    def widest(self) -> Gap | None:
        """Of the gaps that are clear."""
        return next((gap for gap in reversed(self.gaps) if gap.is_clear), None)

    @property
    def leaders(self) -> list[Choice]:
        """The cheapest, and all that are not clearly behind it."""
        close = (tier for tier, gap in zip(self.tiers[1:], self.gaps) if not gap.is_clear)
        return [choice for tier in (self.tiers[0], *close) for choice in tier]


@dataclass(frozen=True)
class Ranking:
    family: Family
    contests: Sequence[Contest]  # one for each model, the cheapest first
    effects: Sequence[Effect]
    apart: Sequence[Choice]  # they lack the point at which the others are compared

    @cached_property
    def tiers(self) -> list[Tier]:
        return [tier for contest in self.contests for tier in contest.tiers]

    @cached_property
    def compared(self) -> list[Choice]:
        return [choice for tier in self.tiers for choice in tier]

    @cached_property
    def choices(self) -> list[Choice]:
        """In the order of a table: the cheapest first, but a lone sweep's steps by length."""
        if self.family.is_one_sweep_of_batches:
            return sorted(self.compared, key=lambda choice: choice.point.items)
        return [*self.compared, *self.apart]

    @cached_property
    def is_timed(self) -> bool:
        return all(choice.point.seconds for choice in self.choices)

    @property
    def shows_a_gap(self) -> bool:
        return any(effect.is_clear for effect in self.effects) or bool(self.best)

    def columns(self, role: Role) -> list[str]:
        return _varied(self.family, self.compared, role)

    @cached_property
    def leaders(self) -> list[Choice]:
        return [choice for contest in self.contests for choice in contest.leaders]

    @cached_property
    def best(self) -> dict[str, Any]:
        """The settings without which a way to run is clearly behind, whichever the model."""
        ways = self.columns(Role.WAY)
        shared = [way for way in ways if len({each.settings[way] for each in self.leaders}) == 1]
        return self.leaders[0].only(shared) if shared else {}

    @cached_property
    def winners(self) -> list[Choice]:
        """The leaders, where they have the best settings or stand alone."""
        decided = (
            contest
            for contest in self.contests
            if contest.gaps and (self.best or all(gap.is_clear for gap in contest.gaps))
        )
        return [choice for contest in decided for choice in contest.leaders]

    @property
    def has_a_figure(self) -> bool:
        """Repeats of one measurement have nothing to draw, and a sweep has a plot of its own."""
        family = self.family
        is_felt = family.roles[family.parameter] is not Role.UNFELT
        several = len(self.tiers) + len(self.apart) > 1
        return several and is_felt and not family.is_one_sweep_of_batches

    @cached_property
    def drawn(self) -> list[Member]:
        """Of repeats only the first, as their noise would pass for a gain."""
        cheapest = [*(tier[0] for tier in self.tiers), *self.apart]
        first = set(list(dict.fromkeys(choice.member for choice in cheapest))[:MOST_DRAWN])
        return [member for member in self.family.members if member in first]


def rank(family: Family) -> Ranking:
    compared, apart = choices_of(family)
    models, ways = _varied(family, compared, Role.MODEL), _varied(family, compared, Role.WAY)
    tiers = tiers_of(compared, [*models, *ways])
    contests = list(map(Contest, alike_in(tiers, models)))
    return Ranking(family, contests, effects_of(tiers, [*models, *ways]), apart)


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


def _varied(family: Family, choices: Sequence[Choice], role: Role) -> list[str]:
    columns = [c for choice in choices[:1] for c in choice.settings if family.roles[c] is role]
    return [column for column in columns if len({each.settings[column] for each in choices}) > 1]
