"""One sweep from start to verdict, on a budget that suits how long its samples take."""

from __future__ import annotations

import math
import sys
import time
from dataclasses import dataclass, replace
from itertools import chain
from typing import Iterable, Sequence

from cyclecheck.config import Config
from cyclecheck.errors import DeviceError, InputError, Unsuited
from cyclecheck.measure.command import Command, CommandSource
from cyclecheck.measure.device import Device
from cyclecheck.measure.progress import progress
from cyclecheck.measure.subject import per_unit
from cyclecheck.measure.sweep import Sweep
from cyclecheck.measure.trial import Series, Trial
from cyclecheck.scaling import Budget, Round, Verdict, checked_points, judge_scaling
from cyclecheck.scaling.decision import check_tolerance
from cyclecheck.workloads import Model

_ROUNDS = 100
_LONGEST_SECONDS = 3600


@dataclass(frozen=True)
class Question:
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


def sweep_model(model: Model, config: Config, device: Device, question: Question) -> list[Series]:
    """Over batches per step. Any inner counters come along unjudged."""
    config = replace(config, counters={*config.counters, "outer"})
    popart, points = device.popart, question.points
    try:
        with Sweep(model, config, name=question.name, device=device, batches_per_step=points) as s:
            return _answer(s._trial, question)
    except (popart.popart_exception, popart.poplibs_exception, Unsuited) as error:
        raise InputError(f"{model.proto} cannot run: {' '.join(str(error).split())}") from error
    except popart.poplar_exception as error:
        raise DeviceError(f"Poplar failed on {model.proto}: {error}") from error


def sweep_command(command: Command, question: Question) -> list[Series]:
    sources = {x: CommandSource(command, x) for x in question.points}
    return _answer(Trial(command.subject(question.name), "sweep", sources), question)


def _answer(trial: Trial, question: Question) -> list[Series]:
    def judge(rounds: Iterable[Round]) -> Verdict:
        started, later = time.monotonic(), iter(rounds)
        first = next(later)
        budget = question.budget(time.monotonic() - started)
        progress.debug("sampling %s", trial.subject.label, extra={"budget_seconds": budget.seconds})
        return judge_scaling(
            chain([first], later),
            expect=question.expect,
            tolerance=question.tolerance,
            budget=budget,
            per=per_unit(trial.subject.parameter or "x"),
        )

    trial.judge("outer", judge)
    return trial.series()
