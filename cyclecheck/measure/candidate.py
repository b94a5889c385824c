"""Candidate: one setting of a search, from its first trial to the rounds that it shares."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Mapping, Sequence

from cyclecheck.errors import InputError, NoMemory
from cyclecheck.measure.driver import Job, Series, Setting, tolerating_any
from cyclecheck.measure.journal import Journal
from cyclecheck.measure.lockstep import Lockstep
from cyclecheck.measure.sampler import Sampler
from cyclecheck.progress import progress
from cyclecheck.results.footprint import Footprint
from cyclecheck.results.origin import Origin
from cyclecheck.results.point import points_of
from cyclecheck.results.result import Result
from cyclecheck.results.tuning import Trial
from cyclecheck.scaling.decision import EXACT_ROUNDS
from cyclecheck.scaling.samples import is_exact
from cyclecheck.scaling.sampling import stopwatch
from cyclecheck.search import Limits, Place, Status

_FIRST_ROUNDS = 5  # on a noisy clock, enough to tell whether a setting may win
_FEWEST_SHARED, _MOST_SHARED, _SHARED_SECONDS = 15, 61, 2.0


@dataclass(frozen=True)
class Rules:
    """What every candidate of a search is held to."""

    job: Job
    limits: Limits
    clock_mhz: float | None

    def check_clock(self, origin: Origin) -> None:
        if self.limits.seconds and not origin.at_rate(self.clock_mhz).counts_per_second:
            cure = (
                "Count on a timer, as with --cycle-clock=cpu-time"
                if origin.on_host
                else "Give the IPU's rate with --cycle-clock-mhz, or to a command --clock-mhz"
            )
            raise InputError(
                f"A limit on latency needs seconds, and these counts ({origin}) stand for no "
                f"time. {cure}, or leave the limit out."
            )


class Candidate:
    """It holds a session only between `open` and `close`, and may be opened again."""

    def __init__(self, rules: Rules, values: Mapping[str, Any], place: Place = ()) -> None:
        self._rules, self.values = rules, values
        self.trial = Trial("invalid", place=place)
        self.result: Result | None = None  # of its latest rounds
        self.setting: Setting | None = None

    @property
    def samples(self) -> list[float]:
        """The count per item in each of its latest rounds."""
        rounds = self.result.rounds if self.result else ()
        return [taken[0] / (self.trial.items or 1) for taken in rounds]

    def first_trial(self, journal: Journal) -> Exception | None:
        """Memory comes first, so that what is too large never runs. Returns what made it fail."""
        setting = self._loaded()
        page = None if setting.failure else journal.page_of(setting)
        if known := journal.read(page):
            progress.info("%s is known from an earlier attempt at this search", setting.label)
            self.trial = replace(known, place=self.trial.place)
            self.close()
            return None
        setting.prepare()
        if not setting.failure and self._is_within_memory(setting):
            sample_together([self], briefly=True)
        self.settle()
        if self.trial.status != "invalid":  # which may have been an accident
            journal.write(page, self.trial)
        return setting.error

    def open(self) -> Setting:
        if self.setting:
            return self.setting
        setting = self._loaded()
        setting.prepare()
        return setting

    def close(self) -> None:
        if self.setting:
            self.setting.close()
            self.setting = None

    def settle(self) -> None:
        """If its setting has failed, that is its trial."""
        if self.setting is None or self.setting.failure is None:
            return
        failure, footprint = self.setting.failure, getattr(self.setting.error, "footprint", None)
        status: Status = "does not fit" if failure.status == "does not fit" else "invalid"
        self.trial = Trial(status, place=self.trial.place, reason=failure.reason)
        self.result = None
        self._note_memory(footprint)
        self.close()

    def note_rounds(self, result: Result) -> None:
        self._rules.check_clock(result.origin)
        self.result = result.at_rate(self._rules.clock_mhz)
        (point,), limit = points_of(self.result), self._rules.limits.seconds
        is_late = limit and point.seconds and point.seconds > limit
        per_item = point.estimate.times(1 / point.items)
        self.trial = replace(
            self.trial,
            status="over limit" if is_late else "measured",
            count_per_item=point.cost,
            seconds=point.seconds,
            interval=None if _is_exact(result) else per_item.interval,
            items=point.items,
            counts_batches=not result.subject.items_per_batch,
        )

    def _loaded(self) -> Setting:
        self.setting = Setting(self._rules.job, self.values)
        self.setting.load()
        return self.setting

    def _is_within_memory(self, setting: Setting) -> bool:
        limit = self._rules.limits.memory
        self.trial = replace(self.trial, compile_seconds=setting.source.compile_seconds)
        if not self._rules.job.device.stores_memory:
            return True
        try:
            with setting.tolerating("cannot run"):
                self._note_memory(setting.source.memory().footprint)
        except NoMemory as error:
            if limit:
                raise NoMemory(f"{setting.label} has no memory to limit: {error}") from None
        if limit and self.trial.memory and self.trial.memory > limit:
            self.trial = replace(self.trial, status="over limit")
            return False
        return not setting.failure

    def _note_memory(self, footprint: Footprint | None) -> None:
        if footprint:
            self.trial = replace(self.trial, memory=footprint.peak, capacity=footprint.capacity)


def sample_together(candidates: Sequence[Candidate], *, briefly: bool = False) -> list[Candidate]:
    """Give each a new trial, from rounds that they share. Returns those that did not fail."""
    settings = {candidate: candidate.open() for candidate in candidates}
    while working := {each: setting for each, setting in settings.items() if not setting.failure}:
        samplers = [Series({0: setting}).sampler for setting in working.values()]
        reference = next(iter(working.values())).job.device.reference
        with tolerating_any(working.values()):
            _take_rounds(Lockstep(samplers, reference), briefly=briefly)
            for candidate, sampler in zip(working, samplers):
                candidate.note_rounds(outer_result(sampler))
            break
    for candidate in candidates:
        candidate.settle()
    return list(working)


def outer_result(sampler: Sampler) -> Result:
    for result in sampler.results():
        if result.counter == "outer":
            return result
    raise InputError('A search counts whole steps, so it needs "outer" among the counters.')


def _take_rounds(lockstep: Lockstep, *, briefly: bool) -> None:
    deadline = stopwatch.read() + _SHARED_SECONDS
    for taken in range(1, 1 + (_FIRST_ROUNDS if briefly else _MOST_SHARED)):
        lockstep.sample_round()
        if taken == EXACT_ROUNDS and all(_is_exact(outer_result(s)) for s in lockstep.samplers):
            return
        if taken >= _FEWEST_SHARED and stopwatch.read() > deadline:
            return


def _is_exact(result: Result) -> bool:
    """A CPU's samples agree only by luck."""
    counts = [taken[0] for taken in result.rounds]
    return is_exact(counts) and not result.quantity.drift.follows_cpu_speed
