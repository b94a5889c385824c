"""A sweep for every combination of some settings. One that fails does not stop the others."""

from __future__ import annotations

import math
from contextlib import ExitStack
from dataclasses import replace
from itertools import combinations, product
from typing import Any, Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.measure.driver import Job, Series, Setting, tolerating_any
from cyclecheck.measure.lockstep import Lockstep
from cyclecheck.measure.request import SweepRequest
from cyclecheck.measure.sweep import NOISY_ROUNDS, check_point_count
from cyclecheck.results.failure import Failure, spelled
from cyclecheck.results.result import Result
from cyclecheck.scaling import checked_points

MOST_VARIANTS = 64  # each holds a compiled session for every point


class Swept(NamedTuple):
    results: Sequence[Result]
    failures: Sequence[Failure] = ()


class _Variant(NamedTuple):
    values: Mapping[str, Any]
    settings: Mapping[float, Setting]

    @property
    def working(self) -> dict[float, Setting]:
        return {x: setting for x, setting in self.settings.items() if not setting.failure}

    @property
    def failures(self) -> list[Failure]:
        """If all its points fail alike, the points are not the cause, and one speaks for them."""
        failures = [setting.failure for setting in self.settings.values() if setting.failure]
        alike = len({failure.status for failure in failures}) == 1
        if self.values and alike and not self.working:
            return [replace(failures[0], setting=self.values)]
        return failures


def sweep_variants(
    job: Job,
    over: str,
    vary: Mapping[str, Sequence[Any]],
    request: SweepRequest,
    *,
    profile: bool = False,
) -> Swept:
    """Every variant in the same rounds. Any inner counters come along unjudged."""
    variants = _variants(job, over, vary, request.points)
    settings = [setting for variant in variants for setting in variant.settings.values()]
    with ExitStack() as held:
        for setting in settings:
            held.callback(setting.close)
            setting.load()
        for setting in settings:
            setting.prepare()
        results = None
        while results is None:  # a setting that fails as it runs spoils the rounds so far
            series = [each for variant in variants for each in _series(variant, over, request)]
            with tolerating_any(settings):
                results = _measured(series, job, request, profile=profile)
    return Swept(results, [failure for variant in variants for failure in variant.failures])


def _variants(
    job: Job, over: str, vary: Mapping[str, Sequence[Any]], points: Sequence[float]
) -> list[_Variant]:
    if (size := math.prod(map(len, vary.values()))) > MOST_VARIANTS:
        raise InputError(
            f"--vary gives {size} variants, and {MOST_VARIANTS} is the most. Give fewer values."
        )
    check_point_count(size * len(points))
    job.check([over, *vary])
    variants = []
    for combination in product(*vary.values()):
        values = dict(zip(vary, combination))
        variants.append(_Variant(values, {x: Setting(job, {**values, over: x}) for x in points}))
    subjects = [
        (variant.values, next(iter(variant.working.values())).setup.subject(None, over))
        for variant in variants
        if variant.working
    ]
    for (ours, subject), (theirs, other) in combinations(subjects, 2):
        if subject == other:
            raise InputError(
                f"{spelled(ours)} and {spelled(theirs)} would count the same thing. "
                "Leave one of them out of --vary."
            )
    return variants


def _series(variant: _Variant, over: str, request: SweepRequest) -> list[Series]:
    """One sweep. If too few points are left to show a shape, a single count of each."""
    try:
        checked_points(variant.working, request.expect)
    except InputError:
        return [Series({0: setting}) for setting in variant.working.values()]
    return [Series(variant.working, over)]


def _measured(
    series: Sequence[Series], job: Job, request: SweepRequest, *, profile: bool
) -> list[Result]:
    if not series:
        return []
    lockstep = Lockstep([each.sampler for each in series], job.device.reference)
    verdicts = request.judge(lockstep)
    if not verdicts:
        for _ in range(NOISY_ROUNDS - 1):
            lockstep.sample_round()
    for each in series:  # only now, since profiling between the rounds would disturb them
        each.profiler.wanted = profile
        if each.sampler in verdicts:
            each.profiler.explain(verdicts[each.sampler], request.expect, request.tolerance)
    return [result for each in series for result in each.results(f"sweep {job.label}")]
