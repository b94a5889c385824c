"""Tournament: a search on a device. It tries settings, and then has the leaders meet in heats."""

from __future__ import annotations

import logging
import time
from typing import Sequence

from cyclecheck.measure.candidate import Candidate, Rules
from cyclecheck.measure.heats import CPU_TIE, MOST_SESSIONS, Heats
from cyclecheck.measure.journal import Journal
from cyclecheck.progress import progress
from cyclecheck.results.failure import spelled
from cyclecheck.results.settings import is_felt_on_the_host
from cyclecheck.results.tuning import Trial, TuningRecord, storable
from cyclecheck.scaling.samples import is_exact
from cyclecheck.search import Place, Space, places, search, values_at

_QUIET_SECONDS = 2  # a search on the host that ends sooner says nothing as it goes


class Tournament:
    def __init__(self, rules: Rules, space: Space, journal: Journal) -> None:
        self._rules, self._space, self._journal = rules, space, journal
        self._device = rules.job.device
        self._on_cpu = self._device.drift.follows_cpu_speed
        self._unsearched = _without_effect(rules, space)
        # The first value keeps its index, so that a place means the same in both spaces.
        self.searched = {n: v[:1] if n in self._unsearched else v for n, v in space.items()}
        self.candidates: dict[Place, Candidate] = {}
        self._heats = Heats(self.candidates.values(), rules.limits, on_cpu=self._on_cpu)
        self._started = time.monotonic()
        self._first_error: Exception | None = None

    def run(self, *, exhaustive: bool) -> TuningRecord:
        """Raises the first setting's error if every one is invalid."""
        noise = CPU_TIE if self._on_cpu else 0
        statuses = None
        while statuses != self._statuses():  # a heat may move a setting across the limit
            found = search(
                self.searched, self._rules.limits, self._try, exhaustive=exhaustive, noise=noise
            )
            statuses = self._statuses()
            while heat := self._heats.next_heat():
                self._hold(heat)
                self._announce("measuring the leaders again", heat)
                self._heats.run(heat)
        if self._first_error and set(self._statuses()) == {"invalid"}:
            raise self._first_error
        self._hold(self._heats.leaders[:1])
        ruled_out = [pair for pair in found.ruled_out.items() if pair[0] not in self.candidates]
        return self._record(ruled_out)

    def close(self) -> None:
        self._hold([])

    def _statuses(self) -> list[str]:
        return [candidate.trial.status for candidate in self.candidates.values()]

    def _try(self, place: Place) -> Trial:
        if place not in self.candidates:
            candidate = Candidate(self._rules, values_at(self._space, place), place)
            self._hold(self._heats.contenders()[: MOST_SESSIONS - 1])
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

    def _record(self, ruled_out: Sequence[tuple[Place, Place]]) -> TuningRecord:
        leaders = [each.trial for each in self._heats.leaders]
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
            tuple(self._rules.job.other_models(self._space)),
        )


def _without_effect(rules: Rules, space: Space) -> tuple[str, ...]:
    """The names that are not worth a search, since the host is no faster or slower for them."""
    if rules.job.device.kind != "host":
        return ()
    arguments = rules.job.base.arguments_among([*rules.job.fixed, *space])
    columns = {name: f"arg.{name}" if name in arguments else f"config.{name}" for name in space}
    return tuple(n for n in space if len(space[n]) > 1 and not is_felt_on_the_host(columns[n]))


def _count_alike(trial: Trial, best: Trial) -> bool:
    """Exact counts need no heat to tie."""
    is_sure = trial.status == "measured" and trial.interval is None
    return is_sure and is_exact([trial.count_per_item or 0, best.count_per_item or 0])
