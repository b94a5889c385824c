"""Sweep: one workload over the points of one parameter."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, Iterable, Mapping

import numpy as np

from cyclecheck.config import Config
from cyclecheck.errors import InputError
from cyclecheck.measure.choice import source_for
from cyclecheck.measure.device import Device, choose_device
from cyclecheck.measure.measurement import Measurement
from cyclecheck.measure.subject import Setup, per_unit
from cyclecheck.measure.trial import Judge, Series, Trial, prepare_all
from cyclecheck.scaling import (
    Budget,
    Expect,
    Outcome,
    Round,
    Verdict,
    checked_points,
    judge_cost,
    judge_scaling,
)
from cyclecheck.workloads.forms import AnyWorkload

_OPPOSITE: dict[Outcome, Outcome] = {"pass": "fail", "fail": "pass", "inconclusive": "inconclusive"}


class Sweep(Measurement):
    """A compiled session for each point, sampled when a claim needs it. Close it, or use `with`.

    One keyword lists the points, and any other sets a single value. Each names a parameter of the
    workload, or else a Config field.
    """

    def __init__(
        self,
        workload: AnyWorkload,
        config: Config = Config(),
        *,
        name: str | None = None,
        device: str | Device = "auto",
        **keywords: Any,
    ) -> None:
        parameter, points = _swept(keywords)
        base = Setup(workload, config)
        setups = {x: base.given({**keywords, parameter: x}) for x in points}
        subject = setups[points[0]].subject(name, parameter)
        self._per = per_unit(parameter)
        device = choose_device(device) if isinstance(device, str) else device
        sources = {
            x: source_for(setup, device, f"{subject.label} at {parameter}={x}")
            for x, setup in setups.items()
        }
        self._subject = replace(subject, framework=sources[points[0]].framework)
        self._held = prepare_all(sources.values())
        self._trial = Trial(self._subject, "sweep", sources, device.reference)

    def judge(
        self,
        expect: Expect = "linear",
        tolerance: float = 0.15,
        *,
        counter: str = "outer",
        budget: Budget = Budget(),
    ) -> Verdict:
        """The verdict on a shape, whatever it is; the `assert_` methods raise unless it passes."""
        return self._trial.judge(counter, self._shape_judge(expect, tolerance, budget))

    def assert_scaling(
        self,
        expect: Expect,
        tolerance: float = 0.15,
        *,
        counter: str = "outer",
        budget: Budget = Budget(),
    ) -> Verdict:
        """The counts are constant, linear, nlogn, quadratic, cubic, or follow your function."""
        __tracebackhide__ = True
        return self._trial.require(counter, self._shape_judge(expect, tolerance, budget))

    def assert_linear(
        self, tolerance: float = 0.15, *, counter: str = "outer", budget: Budget = Budget()
    ) -> Verdict:
        """The counts rise, and bend by less than the tolerance."""
        __tracebackhide__ = True
        return self.assert_scaling("linear", tolerance, counter=counter, budget=budget)

    def assert_not_linear(
        self, tolerance: float = 0.15, *, counter: str = "outer", budget: Budget = Budget()
    ) -> Verdict:
        """For controls: `assert_linear` would fail."""
        __tracebackhide__ = True

        def opposite(rounds: Iterable[Round]) -> Verdict:
            linear = self._shape_judge("linear", tolerance, budget)(rounds)
            return replace(linear, outcome=_OPPOSITE[linear.outcome], claim="not linear")

        return self._trial.require(counter, opposite)

    def assert_cost_at_most(
        self, limit: float, *, counter: str = "outer", budget: Budget = Budget()
    ) -> Verdict:
        """Each further unit of the parameter costs at most `limit`, in the device's unit."""
        __tracebackhide__ = True
        judge = partial(judge_cost, limit=limit, budget=budget, per=self._per)
        return self._trial.require(counter, judge)

    def _series(self) -> list[Series]:
        return self._trial.series()

    def _shape_judge(self, expect: Expect, tolerance: float, budget: Budget) -> Judge:
        return partial(
            judge_scaling, expect=expect, tolerance=tolerance, budget=budget, per=self._per
        )


def _swept(keywords: Mapping[str, Any]) -> tuple[str, list[Any]]:
    lists = [
        name
        for name, value in keywords.items()
        if isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping))
        if name != "counters"  # a set, and never of points
    ]
    if len(lists) != 1:
        raise InputError(
            "A sweep takes one keyword that lists its points, such as batches_per_step=[10, 20, 30]"
            f"; got {' and '.join(lists) or 'none'}. Fix any other list in the Config, or with "
            "functools.partial."
        )
    points = checked_points(keywords[lists[0]])
    return lists[0], [x.item() if isinstance(x, np.generic) else x for x in points]
