"""Tournament: a search on a device. It tries settings, and then has the leaders meet in heats."""

from __future__ import annotations

import logging
import time
from typing import Sequence

from cyclecheck.measure.candidate import Candidate, Rules, sample_together
from cyclecheck.measure.journal import Journal
from cyclecheck.progress import progress
from cyclecheck.results.failure import spelled
from cyclecheck.results.settings import is_felt_on_the_host
from cyclecheck.results.tuning import Trial, TuningRecord, storable
from cyclecheck.scaling import Round, judge_ratio
from cyclecheck.scaling.samples import EXACT_SPREAD, is_exact
from cyclecheck.search import Place, Space, cheapest, places, search, values_at

MOST_SESSIONS = 4  # held at once, and so in one heat

_MOST_HEATS = 5
_QUIET_SECONDS = 2  # a search on the host that ends sooner says nothing as it goes
# On a CPU: by how much a first look may be too slow, and the least gap that is not a tie.
_CPU_DOUBT, _CPU_TIE = 0.3, 0.05


class Tournament:
    def __init__(self, rules: Rules, space: Space, journal: Journal) -> None:
        self._rules, self._space, self._journal = rules, space, journal
        self._device = rules.job.device
        self._on_cpu = self._device.drift.follows_cpu_speed
        self._unsearched = _without_effect(rules, space)
        # The first value keeps its index, so that a place means the same in both spaces.
        self.searched = {n: v[:1] if n in self._unsearched else v for n, v in space.items()}
        self.candidates: dict[Place, Candidate] = {}
        self._leaders: list[Candidate] = []  # the winner so far, and those that tie with it
        self._have_met: set[Candidate] = set()
        self._heats, self._started = 0, time.monotonic()
        self._first_error: Exception | None = None

    def run(self, *, exhaustive: bool) -> TuningRecord:
        """Raises the first setting's error if every one is invalid."""
        noise = _CPU_TIE if self._on_cpu else 0
        statuses = None
        while statuses != self._statuses():  # a heat may move a setting across the limit
            found = search(
                self.searched, self._rules.limits, self._try, exhaustive=exhaustive, noise=noise
            )
            statuses = self._statuses()
            while heat := self._next_heat():
                self._hold(heat)
                self._meet(heat)
        if self._first_error and set(self._statuses()) == {"invalid"}:
            raise self._first_error
        self._hold(self._leaders[:1])
        ruled_out = [pair for pair in found.ruled_out.items() if pair[0] not in self.candidates]
        return self._record(ruled_out)

    def close(self) -> None:
        self._hold([])

    def _statuses(self) -> list[str]:
        return [candidate.trial.status for candidate in self.candidates.values()]

    def _try(self, place: Place) -> Trial:
        if place not in self.candidates:
            candidate = Candidate(self._rules, values_at(self._space, place), place)
            self._hold(self._contenders()[: MOST_SESSIONS - 1])
            self.candidates[place] = candidate
            self._announce(f"setting {len(self.candidates)} of at most {self._size}", [candidate])
            error = candidate.first_trial(self._journal)
            self._first_error = self._first_error or error
        return self.candidates[place].trial

    @property
    def _size(self) -> int:
        return len(places(self.searched))

    def _announce(self, what: str, candidates: Sequence[Candidate]) -> None:
        is_slow = self._device.kind == "ipu" or time.monotonic() - self._started > _QUIET_SECONDS
        settings = "; ".join(spelled(each.values) for each in candidates)
        level = logging.INFO if is_slow else logging.DEBUG
        progress.log(level, "tuning %s, %s: %s", self._rules.job.label, what, settings)

    def _hold(self, kept: Sequence[Candidate]) -> None:
        for candidate in self.candidates.values():
            if candidate not in kept:
                candidate.close()

    def _front(self) -> Candidate | None:
        """The winner so far. If nothing meets the limits, the quickest of those that ran."""
        if self._leaders:
            return self._leaders[0]
        if ranked := cheapest({each: each.trial for each in self.candidates.values()}):
            return ranked[0]
        ran = [each for each in self.candidates.values() if each.trial.seconds]
        return min(ran, key=lambda each: each.trial.seconds or 0, default=None)

    def _contenders(self) -> list[Candidate]:
        """The front, and then those that only noise may be keeping from it, the cheapest first."""
        front = self._front()
        if front is None:
            return []
        rivals = [
            each
            for each in self.candidates.values()
            if each is not front and each not in self._have_met and self._may_beat(each, front)
        ]
        return [front, *sorted(rivals, key=lambda each: each.trial.count_per_item or 0)]

    def _may_beat(self, rival: Candidate, front: Candidate) -> bool:
        trial, limit = rival.trial, self._rules.limits.seconds
        if not trial.count_per_item:
            return False
        lowest = trial.count_per_item
        if trial.interval:
            lowest = trial.interval[0] / (1 + (_CPU_DOUBT if self._on_cpu else EXACT_SPREAD))
        if limit and (trial.seconds or 0) * lowest / trial.count_per_item > limit:
            return False
        to_beat = max(front.trial.interval or [front.trial.count_per_item or 0])
        return front.trial.status != "measured" or lowest < to_beat

    def _next_heat(self) -> list[Candidate]:
        """Empty once the front has been measured again, and has no rival left to meet."""
        heat = self._contenders()[:MOST_SESSIONS]
        if heat and (self._leaders or _is_a_known_miss(heat[0], self._have_met)):
            return heat if heat[1:] and self._heats < _MOST_HEATS else []
        return heat

    def _meet(self, heat: Sequence[Candidate]) -> None:
        self._heats += 1
        self._have_met.update(heat)
        self._announce("measuring the leaders again", heat)
        ranked = cheapest({each: each.trial for each in sample_together(heat)})
        leaders = [each for each in ranked if each is ranked[0] or self._tie(ranked[0], each)]
        if self._leaders and self._leaders[0] in leaders:  # its earlier ties stand with it
            leaders += self._leaders[1:]
        if self._leaders and self._leaders[0] not in ranked:  # whoever lost to it may win after all
            self._have_met = {*heat, *(c for c in self._have_met if c.trial.status != "measured")}
        self._leaders = leaders

    def _tie(self, best: Candidate, other: Candidate) -> bool:
        gap = _CPU_TIE if self._on_cpu else EXACT_SPREAD
        return judge_ratio(paired_rounds(best, other), 1 - gap).outcome != "pass"

    def _record(self, ruled_out: Sequence[tuple[Place, Place]]) -> TuningRecord:
        leaders = [each.trial for each in self._leaders]
        trials = [each.trial for each in self.candidates.values()]
        equals = [trial for trial in trials if leaders and _count_alike(trial, leaders[0])]
        foremost = list(dict.fromkeys(trial.place for trial in (*leaders, *equals)))
        return TuningRecord(
            storable(self._space),
            self._rules.limits,
            tuple(trials),
            self._device.unit,
            self._device.kind == "host",
            next(iter(foremost), None),
            tuple(foremost[1:]),
            tuple(ruled_out),
            self._unsearched,
        )


def paired_rounds(first: Candidate, second: Candidate) -> list[Round]:
    """The counts per item of two that were sampled together."""
    return [{0: ours, 1: theirs} for ours, theirs in zip(first.samples, second.samples)]


def _without_effect(rules: Rules, space: Space) -> tuple[str, ...]:
    """The names that are not worth a search, since the host is no faster or slower for them."""
    if rules.job.device.kind != "host":
        return ()
    arguments = rules.job.base.arguments_among([*rules.job.fixed, *space])
    columns = {name: f"arg.{name}" if name in arguments else f"config.{name}" for name in space}
    return tuple(n for n in space if len(space[n]) > 1 and not is_felt_on_the_host(columns[n]))


def _is_a_known_miss(front: Candidate, have_met: set[Candidate]) -> bool:
    return front in have_met and front.trial.status != "measured"


def _count_alike(trial: Trial, best: Trial) -> bool:
    """Exact counts need no heat to tie."""
    is_sure = trial.status == "measured" and trial.interval is None
    return is_sure and is_exact([trial.count_per_item or 0, best.count_per_item or 0])
