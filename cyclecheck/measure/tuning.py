"""Tuning: the best settings that fit, and the claim that those you ship are near them."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable, Mapping

import numpy as np

from cyclecheck.devices.pool import DeviceShape
from cyclecheck.errors import InputError, Unsuited
from cyclecheck.frameworks.config import Config
from cyclecheck.measure.candidate import Candidate, Rules, sample_together
from cyclecheck.measure.driver import Job, Setting
from cyclecheck.measure.heats import paired_rounds
from cyclecheck.measure.journal import Journal
from cyclecheck.measure.tournament import Tournament
from cyclecheck.memory import format_bytes
from cyclecheck.numbers import amount
from cyclecheck.results.failure import spelled
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.origin import Origin
from cyclecheck.results.quantity import MEMORY
from cyclecheck.results.result import Result
from cyclecheck.results.tuning import FIGURES, Trial
from cyclecheck.scaling import Verdict, judge_ratio
from cyclecheck.scaling.decision import INCLUSIVE
from cyclecheck.scaling.wording import TIMER_UNIT, Nouns, count_form, format_tolerance
from cyclecheck.search import MOST_SETTINGS, Limits, Space, check_space, places, values_at
from cyclecheck.sources.arguments import plain
from cyclecheck.sources.choice import has_cache
from cyclecheck.workloads.signatures import is_batch_size

if TYPE_CHECKING:
    import pandas as pd


class Tuning:
    """A finished search, as `cycle_tune` returns it. It holds the winner until it is closed."""

    def __init__(
        self,
        job: Job,
        space: Mapping[str, Iterable[Any]],
        limits: Limits,
        *,
        exhaustive: bool,
        folder: Path,
        test: str,
        clock_mhz: float | None = None,
    ) -> None:
        """Until the search has finished, it keeps what it has found within `folder`."""
        self._space, self._test = _checked(job, space), test
        device = job.device
        if device.kind == "ipu" or limits.memory:  # an IPU's comes with the compile, at no cost
            job = replace(job, device=device.with_memory())
        if device.offline:
            _compile_all(job, self._space, exhaustive=exhaustive)
        name = job.base.subject(job.name).key(f"{test}{plain(job.fixed)}", device.unit)
        self._journal = Journal(folder / f".search-{name}", (limits, clock_mhz))
        self._rules = Rules(replace(job, spare_cache=self._journal.cache_dir), limits, clock_mhz)
        if device.kind == "host":  # an IPU tells its rate only once it has run
            self._rules.check_clock(Origin(device.kind, device.clock, device.unit))
        self._tournament = Tournament(self._rules, self._space, self._journal)
        try:
            self.record = self._tournament.run(exhaustive=exhaustive)
        except BaseException:
            self._tournament.close()
            raise
        self._journal.forget_trials()
        self._claims: list[Verdict] = []
        self._series = self._count_series() if self.record.ran else self._memory_series()

    @property
    def best(self) -> dict[str, Any]:
        """The winning value of each name."""
        return dict(self._winner.values)

    @property
    def config(self) -> Config:
        """The Config that the winner ran with."""
        return Setting(self._rules.job, self.best).setup.config

    @property
    def table(self) -> pd.DataFrame:
        """A row for each setting of the space."""
        import pandas as pd  # slow to load

        return pd.DataFrame(self.record.table()).astype(dict.fromkeys(FIGURES, float))

    def assert_near_best(self, settings: Mapping[str, Any], tolerance: float = 0.03) -> Verdict:
        """These settings meet the limits, and cost at most that share more per item than the best.

        They are measured beside the winner, so they need not have been tried, or be in the space.
        """
        __tracebackhide__ = True
        self._check_shipped(settings, tolerance)
        verdict = self._judge_shipped(settings, tolerance)
        shipped, within = spelled(settings), f"within {format_tolerance(tolerance)}"
        near = replace(verdict, claim=f"{within} of the best")
        verdict.heading = f"{self._rules.job.label} at {shipped} {near.predicate}"
        verdict.claim = f"matched to {within} by {shipped}"  # as it is said of the best's series
        self._claims.append(verdict)
        return verdict.require()

    def results(self) -> list[Result]:
        """One series, whichever setting won. There is none if no setting gave a figure."""
        return [replace(each, claims=(*each.claims, *self._claims)) for each in self._series]

    def close(self) -> None:
        """Release the device."""
        self._tournament.close()
        self._journal.discard()

    @property
    def _winner(self) -> Candidate:
        if self.record.winner is None:
            raise InputError("No setting met the limits, so there is no best.")
        return self._tournament.candidates[self.record.winner]

    def _count_series(self) -> list[Result]:
        """It counts per item, and leaves out all that another winner would change."""
        trial = self.record.carrier
        candidate = self._tournament.candidates[trial.place] if trial else None
        if candidate is None or candidate.result is None:
            return []
        result = candidate.result
        fingerprint = {k: v for k, v in result.origin.fingerprint.items() if k != "ipus"}
        series = Result.of_rounds(
            replace(self._subject(candidate), framework=result.subject.framework),
            replace(result.origin, fingerprint=fingerprint),
            [{0: count} for count in candidate.samples],
            [] if self.record.best else [_missed()],
            test=self._test,
            reference=result.reference,
            tuning=self.record,
        )
        return [series]

    def _memory_series(self) -> list[Result]:
        """Where nothing ran, the size of the nearest miss is the figure that there is to store."""
        miss, device = self.record.nearest_miss, self._rules.job.device
        if miss is None or miss.memory is None:
            return []
        origin = device.origin(device.unattached(DeviceShape(1, 0)), self._rules.job.base.config)
        series = Result.of_rounds(
            self._subject(self._tournament.candidates[miss.place]),
            device.memory_origin(origin),
            [{0: miss.memory}],
            [_missed()],
            test=self._test,
            counter=MEMORY,
            tuning=self.record,
        )
        return [series]

    def _subject(self, candidate: Candidate) -> SeriesId:
        job = self._rules.job
        subject = Setting(job, candidate.values).setup.subject_without(job.name, self._space)
        return replace(subject, tuned=True)

    def _check_shipped(self, settings: Mapping[str, Any], tolerance: float) -> None:
        if not (isinstance(settings, Mapping) and settings):
            raise InputError(
                f"assert_near_best takes names and values, such as {self.best}, not {settings!r}."
            )
        if not (isinstance(tolerance, (int, float)) and 0 <= tolerance < 1):
            raise InputError(f"The tolerance is a share, such as 0.03 for 3%, not {tolerance!r}.")
        self._rules.job.check(settings)

    def _judge_shipped(self, settings: Mapping[str, Any], tolerance: float) -> Verdict:
        winner, job = self._winner, self._rules.job
        if self._felt(settings) == self._felt(winner.values):
            return Verdict("pass", "", ("it is the best",), (), None)
        with closing(Candidate(self._rules, settings)) as shipped:
            error = shipped.first_trial(self._journal)
            if error and shipped.trial.status == "invalid":
                raise error
            if shipped.trial.count_per_item:
                sample_together([shipped, winner])
        self._journal.forget_trials()
        if shipped.trial.status != "measured":
            evidence = (
                _why_not(shipped.trial, self._rules.limits),
                f"the best is {spelled(self.best)}",
            )
            is_near = shipped.trial.straddles(self._rules.limits)
            return Verdict("inconclusive" if is_near else "fail", "", evidence, (), None)
        verdict = judge_ratio(
            paired_rounds(shipped, winner),
            (1 + tolerance) * INCLUSIVE,
            names=(f"per item, {spelled(settings)} takes", f"and {spelled(self.best)}"),
            nouns=Nouns(None, job.device.unit),
        )
        return replace(verdict, rounds=())

    def _felt(self, settings: Mapping[str, Any]) -> object:
        """Those that have an effect on this device, in a form that can be compared."""
        return plain({n: value for n, value in settings.items() if n not in self.record.unsearched})


def limits_of(max_latency: float | str | None, max_memory: float | str | None) -> Limits:
    seconds = None if max_latency is None else amount(max_latency, "s")
    return Limits(seconds, None if max_memory is None else amount(max_memory, "B"))


def clock_for(asked: str, limits: Limits) -> str:
    """Of the host's clocks, only one counts in seconds, and "auto" would take another."""
    return "cpu-time" if asked == "auto" and limits.seconds else asked


def _checked(job: Job, space: Mapping[str, Iterable[Any]]) -> Space:
    if not (isinstance(space, Mapping) and space and all(isinstance(n, str) for n in space)):
        raise InputError(
            'space= gives each name the values to try, such as {"batch_size": [1, 2, 4]}; '
            f"got {space!r}."
        )
    listed = {}
    for name, values in space.items():
        if not isinstance(values, Iterable) or isinstance(values, (str, bytes, Mapping)):
            raise InputError(f"{name} takes a list of values to try, not {values!r}.")
        if name in job.fixed:
            raise InputError(f"{name} is both in the space and a keyword. Keep one of them.")
        some = islice(values, MOST_SETTINGS + 1)
        listed[name] = [each.item() if isinstance(each, np.generic) else each for each in some]
    check_space(listed)
    job.check(listed)
    job.check_items([name for name in listed if is_batch_size(name)])
    return listed


def _compile_all(job: Job, space: Space, *, exhaustive: bool) -> None:
    """With no IPU. It ends in Unsuited, which skips the test."""
    if not exhaustive:
        raise Unsuited("not compiled: a search chooses by counts, unless it is exhaustive=True")
    compiled, size = 0, len(places(space))
    for place in places(space):
        with closing(Setting(job, values_at(space, place))) as setting:
            if not (setting.failure or has_cache(setting.setup.config)):
                raise Unsuited("not compiled: there is no cache to fill. Set POPART_CACHE_DIR")
            setting.load()
            setting.prepare()
        if not setting.failure:
            compiled += 1
    if not compiled:
        setting.require()
    raise Unsuited(f"compiled only: {compiled} of {size} settings")


def _missed() -> Verdict:
    return Verdict("fail", "within its limits", (), (), None, asserted=True)


def _why_not(trial: Trial, limits: Limits) -> str:
    if trial.status != "over limit":
        return trial.reason
    if trial.seconds:
        latency = count_form(TIMER_UNIT)(trial.seconds * 1e9)
        place = "within noise of" if trial.straddles(limits) else "over"
        return f"a step takes {latency}, which is {place} the limit"
    return f"it needs {format_bytes(trial.memory or 0)}, which is over the limit"
