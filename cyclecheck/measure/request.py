"""A command's sweeps from start to verdict, on a budget that suits how long a round takes."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, replace
from typing import Iterable, Sequence

from cyclecheck.devices.device import Device
from cyclecheck.errors import DeviceError, InputError, Unsuited
from cyclecheck.measure.lockstep import Lockstep, Series
from cyclecheck.measure.sampler import prepare_all
from cyclecheck.measure.sweep import check_point_count
from cyclecheck.measure.variants import Grid, Variant, describe
from cyclecheck.profilers.profiler import Profiler
from cyclecheck.progress import progress
from cyclecheck.results.result import Result
from cyclecheck.scaling import Budget, Round, Verdict, checked_points, judge_scaling
from cyclecheck.scaling.decision import check_tolerance
from cyclecheck.scaling.sampling import stopwatch
from cyclecheck.sources.choice import source_for
from cyclecheck.sources.command import Command, CommandSource

_ROUNDS = 100
_LONGEST_SECONDS = 3600


@dataclass(frozen=True)
class SweepRequest:
    """Whether the outer count has a shape over the points. A bad one fails before any compile."""

    points: Sequence[float]
    expect: str
    tolerance: float
    seconds: float | None  # to sample for; None suits it to the samples
    name: str | None

    def __post_init__(self) -> None:
        check_tolerance(self.tolerance)
        object.__setattr__(self, "points", checked_points(self.points, self.expect))

    def budget(self, round_seconds: float) -> Budget:
        if self.seconds is not None:
            return Budget(samples=sys.maxsize, seconds=self.seconds)
        scaled = min(math.ceil(_ROUNDS * round_seconds), _LONGEST_SECONDS)
        return Budget(seconds=max(Budget.seconds, scaled))


def sweep_model(
    grid: Grid, device: Device, request: SweepRequest, *, profile: bool = False
) -> list[Result]:
    """Every variant in the same rounds. Any inner counters come along unjudged."""
    popart, model = device.popart, grid.model
    check_point_count(len(request.points) * math.prod(map(len, grid.vary.values())))
    variants = grid.variants(request.points, request.name)
    try:
        series = [_series(variant, device) for variant in variants]
        with prepare_all(source for _, sources in series for source in sources.values()):
            results = _answer(Lockstep(series, device.reference), request)
            if profile:
                results = _profiled(results, zip(variants, series), device, request)
            return results
    except (popart.popart_exception, popart.poplibs_exception, Unsuited) as error:
        raise InputError(f"{model.proto} cannot run: {' '.join(str(error).split())}") from error
    except popart.poplar_exception as error:
        raise DeviceError(f"Poplar failed on {model.proto}: {error}") from error


def sweep_command(command: Command, request: SweepRequest) -> list[Result]:
    sources = {x: CommandSource(command, x) for x in request.points}
    return _answer(Lockstep([(command.subject(request.name), sources)]), request)


def _series(variant: Variant, device: Device) -> Series:
    subject = variant.subject
    sources = {}
    for x, setup in variant.setups.items():
        where = describe({**variant.values, str(subject.parameter): x})
        sources[x] = source_for(setup, device, f"{subject.label} at {where}")
    return replace(subject, framework=sources[x].framework), sources


def _profiled(
    results: Sequence[Result],
    measured: Iterable[tuple[Variant, Series]],
    device: Device,
    request: SweepRequest,
) -> list[Result]:
    """Only now, since profiling between the rounds would disturb them."""
    profiled = []
    for variant, (subject, sources) in measured:
        points = {x: (source, variant.setups[x].config) for x, source in sources.items()}
        profiler = Profiler(points, device, subject.label)
        profiler.wanted = True
        for result in (each for each in results if each.subject == subject):
            for verdict in result.claims:
                profiler.explain(verdict, request.expect, request.tolerance)
            profiled.append(profiler.added_to(result))
    return profiled


def _answer(lockstep: Lockstep, request: SweepRequest) -> list[Result]:
    """The variants share one budget of time, as they share the rounds."""
    subject, started = lockstep.samplers[0].subject, stopwatch.read()
    lockstep.sample_round()
    budget = request.budget(stopwatch.read() - started)
    deadline = stopwatch.read() + budget.seconds
    progress.debug("sampling %s", subject.label, extra={"budget_seconds": budget.seconds})

    def judge(rounds: Iterable[Round]) -> Verdict:
        return judge_scaling(
            lockstep.in_step(rounds, deadline),
            expect=request.expect,
            tolerance=request.tolerance,
            budget=budget,
            nouns=lockstep.samplers[0].nouns("outer"),
        )

    for sampler in lockstep.samplers:
        sampler.judge("outer", judge)
    test = f"sweep {subject.label}"
    return [result for sampler in lockstep.samplers for result in sampler.results(test)]
