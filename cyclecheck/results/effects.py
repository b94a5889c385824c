"""What each setting of a family does, with the others held fixed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Hashable, Sequence

from cyclecheck.results.choice import Gap, Tier, alike_in, gap_between


@dataclass(frozen=True)
class Effect:
    """Of one setting, or of several that never change alone."""

    columns: Sequence[str]
    widest: Gap  # between two of its values, and a clear one if any is
    gaps: Sequence[Gap]  # between the same two, wherever both were measured
    is_nil: bool  # all its values tie, wherever they were measured
    reversal: Gap | None  # where those two clearly change places

    @property
    def is_clear(self) -> bool:
        return self.widest.is_clear


def effects_of(tiers: Sequence[Tier], columns: Sequence[str]) -> list[Effect]:
    """Takes tiers with the cheapest first. Gives clear effects first, and the larger of them."""
    effects = []
    unexplained: list[str] = []
    for factor in _factors(tiers, columns):
        if effect := _effect(tiers, factor, columns):
            effects.append(effect)
        else:
            unexplained += factor
    if unexplained:
        together = _effect(tiers, unexplained, columns) or _effect(tiers, columns, columns)
        effects += [together] if together else []
    return sorted(effects, key=lambda effect: (not effect.is_clear, -effect.widest.spread))


def _factors(tiers: Sequence[Tier], columns: Sequence[str]) -> list[list[str]]:
    """Columns that change in step are one factor."""
    factors: dict[Hashable, list[str]] = {}
    for column in columns:
        first: dict[Hashable, int] = {}
        pattern = tuple(first.setdefault(t[0].settings[column], n) for n, t in enumerate(tiers))
        factors.setdefault(pattern, []).append(column)
    return list(factors.values())


def _effect(tiers: Sequence[Tier], own: Sequence[str], columns: Sequence[str]) -> Effect | None:
    """None if no two tiers differ in these columns alone."""
    others = [column for column in columns if column not in own]
    groups = [group for group in alike_in(tiers, others) if len(group) > 1]
    if not groups:
        return None
    ranges = [gap_between(group[0], group[-1]) for group in groups]
    widest = max(ranges, key=lambda gap: (gap.is_clear, gap.spread))
    low, high = widest.cheaper.values(own), widest.dearer.values(own)
    by_value = ({tier[0].values(own): tier for tier in group} for group in groups)
    pairs = [(each[low], each[high]) for each in by_value if low in each and high in each]
    backwards = (gap_between(b, a) for a, b in pairs)
    return Effect(
        own,
        widest,
        [gap_between(a, b) for a, b in pairs],
        is_nil=all(gap.is_tie for gap in ranges),
        reversal=next((gap for gap in backwards if gap.is_clear), None),
    )
