"""Heats: the leaders of a search are measured again, a few at a time, in rounds that they share.

1. A heat holds the front, and the cheapest of its rivals that have not been in one.
2. The winner of a heat is the front of the next, since counts from two heats are not comparable.
3. A front always has a heat, even alone, so that no answer rests on a first look.
4. If a front proves to be over the limit, those that had lost to it may enter again.
"""

from __future__ import annotations

from typing import Collection, Sequence

from cyclecheck.measure.candidate import Candidate, sample_together
from cyclecheck.scaling import Round, judge_ratio
from cyclecheck.scaling.samples import EXACT_SPREAD
from cyclecheck.search import Limits, cheapest

MOST_SESSIONS = 4  # held at once, and so in one heat

_MOST_HEATS = 5  # after these, a front that has had one meets no more rivals
# On a CPU: by how much a first look may be too slow, and the least gap that is not a tie.
_CPU_DOUBT, CPU_TIE = 0.3, 0.05


class Heats:
    def __init__(self, tried: Collection[Candidate], limits: Limits, *, on_cpu: bool) -> None:
        """`tried` is a view, which grows as the search goes on."""
        self._tried, self._limit = tried, limits.seconds
        self._doubt = _CPU_DOUBT if on_cpu else EXACT_SPREAD
        self._least_gap = CPU_TIE if on_cpu else EXACT_SPREAD
        self._entered: set[Candidate] = set()
        self._count = 0
        self.leaders: list[Candidate] = []  # the winner so far, and those that tie with it

    def contenders(self) -> list[Candidate]:
        """The front, and then those that only noise may be keeping from it, the cheapest first."""
        front = self._front()
        if front is None:
            return []
        waiting = [each for each in self._tried if each is not front and each not in self._entered]
        rivals = [each for each in waiting if self._may_beat(each, front)]
        return [front, *sorted(rivals, key=lambda each: each.trial.count_per_item or 0)]

    def next_heat(self) -> list[Candidate]:
        """Empty when there is nothing left to settle."""
        heat = self.contenders()[:MOST_SESSIONS]
        has_new_front = bool(heat) and heat[0] not in self._entered
        has_rivals = len(heat) > 1 and self._count < _MOST_HEATS
        return heat if has_new_front or has_rivals else []

    def run(self, heat: Sequence[Candidate]) -> None:
        ranked = cheapest({each: each.trial for each in sample_together(heat)})
        front, earlier_ties = heat[0], self.leaders[1:]
        self.leaders = [each for each in ranked if each is ranked[0] or self._tie(ranked[0], each)]
        if front in self.leaders:
            self.leaders += earlier_ties
        if front in self._entered and front not in ranked:
            self._entered = {each for each in self._entered if each.trial.status != "measured"}
        self._entered.update(heat)
        self._count += 1

    def _front(self) -> Candidate | None:
        """The winner so far. If nothing meets the limits, the quickest of those that ran."""
        if ranked := self.leaders or cheapest({each: each.trial for each in self._tried}):
            return ranked[0]
        ran = [each for each in self._tried if each.trial.seconds]
        return min(ran, key=lambda each: each.trial.seconds or 0, default=None)

    def _may_beat(self, rival: Candidate, front: Candidate) -> bool:
        """Whether at its luckiest it would be in time, and cheaper than the front at its worst."""
        trial = rival.trial
        if not trial.count_per_item:
            return False
        lowest = trial.interval[0] / (1 + self._doubt) if trial.interval else trial.count_per_item
        quickest = (trial.seconds or 0) * lowest / trial.count_per_item
        if self._limit and quickest > self._limit:
            return False
        to_beat = max(front.trial.interval or [front.trial.count_per_item or 0])
        return front.trial.status != "measured" or lowest < to_beat

    def _tie(self, best: Candidate, other: Candidate) -> bool:
        return judge_ratio(paired_rounds(best, other), 1 - self._least_gap).outcome != "pass"


def paired_rounds(first: Candidate, second: Candidate) -> list[Round]:
    """The counts per item of two that were sampled together."""
    return [{0: ours, 1: theirs} for ours, theirs in zip(first.samples, second.samples)]
