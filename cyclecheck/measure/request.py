"""A command's sweeps from start to verdict, on a budget that suits how long a round takes."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from typing import Iterable, Sequence

from cyclecheck.measure.lockstep import Lockstep
from cyclecheck.measure.sampler import Sampler
from cyclecheck.progress import progress
from cyclecheck.results.result import Result
from cyclecheck.scaling import Budget, Round, Verdict, checked_points, judge_scaling
from cyclecheck.scaling.decision import check_tolerance
from cyclecheck.scaling.sampling import stopwatch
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

    def judge(self, lockstep: Lockstep) -> dict[Sampler, Verdict]:
        """Each sweep's verdict. They share one budget of time, as they share the rounds."""
        label, started = lockstep.samplers[0].subject.label, stopwatch.read()
        lockstep.sample_round()
        budget = self.budget(stopwatch.read() - started)
        deadline = stopwatch.read() + budget.seconds
        progress.debug("sampling %s", label, extra={"budget_seconds": budget.seconds})
        sweeps = [sampler for sampler in lockstep.samplers if sampler.subject.parameter]

        def judge(rounds: Iterable[Round]) -> Verdict:
            return judge_scaling(
                lockstep.in_step(rounds, deadline),
                expect=self.expect,
                tolerance=self.tolerance,
                budget=budget,
                nouns=sweeps[0].nouns("outer"),
            )

        return {sampler: sampler.judge("outer", judge) for sampler in sweeps}


def sweep_command(command: Command, request: SweepRequest) -> list[Result]:
    sources = {x: CommandSource(command, x) for x in request.points}
    sampler = Sampler(command.subject(request.name), sources)
    request.judge(Lockstep([sampler]))
    return sampler.results(f"sweep {sampler.subject.label}")
