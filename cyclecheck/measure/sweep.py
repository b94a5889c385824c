"""Sweep: one workload over the points of one parameter."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Iterable, Mapping

import numpy as np

from cyclecheck.devices.choice import choose_device
from cyclecheck.devices.device import Device
from cyclecheck.errors import InputError, Unsuited
from cyclecheck.frameworks.config import Config
from cyclecheck.measure.driver import Job, Series, Setting, prepare_or_raise
from cyclecheck.measure.efficiency import check_efficiency, judge_efficiency
from cyclecheck.measure.meter import Judge
from cyclecheck.results.quantity import MEMORY
from cyclecheck.results.result import Result
from cyclecheck.results.scaling_table import ALONGSIDE, FIGURES, scaling_table
from cyclecheck.scaling import (
    Budget,
    Expect,
    Round,
    Verdict,
    checked_points,
    judge_cost,
    judge_scaling,
)
from cyclecheck.scaling.decision import EXACT_ROUNDS
from cyclecheck.scaling.samples import Samples
from cyclecheck.scaling.verdict import OPPOSITE
from cyclecheck.sources.setup import Setup
from cyclecheck.workloads.signatures import AnyWorkload

if TYPE_CHECKING:
    import pandas as pd

MOST_POINTS = 1000  # each holds a session, and the arrays of its step
NOISY_ROUNDS = 9  # enough for an interval that one spike does not stretch


class Sweep(Series):
    """A compiled session for each point, sampled when a claim needs it. Close it, or use `with`.

    One keyword lists the points, and any other sets a single value. Each names a parameter of the
    workload, a Config field or a symbolic dimension.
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
        fixed = {key: value for key, value in keywords.items() if key != parameter}
        device = choose_device(device) if isinstance(device, str) else device
        job = Job(Setup(workload, config), device, name, fixed)
        job.check([parameter])
        settings = {x: Setting(job, {parameter: x}) for x in points}
        prepare_or_raise(settings.values())
        super().__init__(settings, parameter)
        self._points = points

    @property
    def was_used(self) -> bool:
        """Whether its cycles or its memory have been asked for."""
        return bool(self.sampler.results()) or self.sampler.meter.was_needed

    def measure(self, *, counter: str = "outer") -> pd.DataFrame:
        """Sample with no claim. A row for each point, with the columns of scaling.csv."""
        import pandas as pd  # slow to load

        if counter == MEMORY:
            self.sampler.meter.footprints()
            counted = []
        else:
            counted = [self._settled(counter).at_rate(self.clock_mhz)]
        columns, rows = scaling_table([*counted, *self._memory("")])
        figures = dict.fromkeys([*FIGURES, *ALONGSIDE], float)
        table = pd.DataFrame(rows, columns=columns).astype(figures)
        table = table[table["counter"] == counter].reset_index(drop=True)
        return table.drop(columns=["family", "series", "test"])  # a run gives it those

    def judge(
        self,
        expect: Expect = "linear",
        tolerance: float = 0.15,
        *,
        counter: str = "outer",
        budget: Budget = Budget(),
    ) -> Verdict:
        """The verdict on a shape, whatever it is; the `assert_` methods raise unless it passes."""
        verdict = self.sampler.judge(counter, self._shape_judge(expect, tolerance, counter, budget))
        if counter != MEMORY:
            self.profiler.explain(verdict, expect, tolerance)
        return verdict

    def assert_scaling(
        self,
        expect: Expect,
        tolerance: float = 0.15,
        *,
        counter: str = "outer",
        budget: Budget = Budget(),
    ) -> Verdict:
        """The counts are constant, linear, nlogn, quadratic, cubic, a sum, or your function."""
        __tracebackhide__ = True
        return self.judge(expect, tolerance, counter=counter, budget=budget).require()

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
            linear = self._shape_judge("linear", tolerance, counter, budget)(rounds)
            outcome = OPPOSITE[linear.outcome]
            return replace(linear, outcome=outcome, claim="not linear", negated=True)

        return self.sampler.judge(counter, opposite).require()

    def assert_cost_at_most(
        self, limit: float, *, counter: str = "outer", budget: Budget = Budget()
    ) -> Verdict:
        """Each further unit of the parameter costs at most `limit`, in the device's unit."""
        __tracebackhide__ = True
        judge = partial(judge_cost, limit=limit, budget=budget, nouns=self.sampler.nouns(counter))
        return self.sampler.judge(counter, judge).require()

    def assert_efficiency(self, at_least: float, *, budget: Budget = Budget()) -> Verdict:
        """Each replica keeps this share of the throughput that it has among the fewest."""
        __tracebackhide__ = True
        check_efficiency(at_least)
        if (parameter := self.sampler.subject.parameter) != "replicas":
            raise InputError(
                f"assert_efficiency is for a sweep over replicas, and this one is over {parameter}."
                " Sweep replicas=[1, 2, 4]."
            )
        if self._device.kind == "host":
            raise Unsuited("replica efficiency needs an IPU: the host runs nothing in parallel")
        judge = partial(judge_efficiency, replicas=self._points, at_least=at_least, budget=budget)
        return self.sampler.judge("outer", judge).require()

    def _sample(self) -> object:
        self.sampler.sample_round()
        return [self.measure(counter=result.counter) for result in self.sampler.results()]

    def _settled(self, counter: str) -> Result:
        """The result of one counter, with as many rounds as its clock calls for."""
        result = self._sampled(counter, EXACT_ROUNDS)
        if self._device.drift.follows_cpu_speed or not Samples.by_round(result.rounds).exact:
            return self._sampled(counter, NOISY_ROUNDS)
        return result

    def _sampled(self, counter: str, rounds: int) -> Result:
        """The result of one counter, with at least this many rounds."""
        for _ in range(
            rounds - max((len(each.rounds) for each in self.sampler.results()), default=0)
        ):
            self.sampler.sample_round()
        results = {result.counter: result for result in self.sampler.results()}
        if counter not in results:
            raise InputError(
                f"There is no counter {counter!r} to measure; there is "
                f"{', '.join(results) or 'none'}. Config(counters=...) switches them on."
            )
        return results[counter]

    def _shape_judge(self, expect: Expect, tolerance: float, counter: str, budget: Budget) -> Judge:
        return partial(
            judge_scaling,
            expect=expect,
            tolerance=tolerance,
            budget=budget,
            nouns=self.sampler.nouns(counter),
        )


def check_point_count(count: int) -> None:
    if count > MOST_POINTS:
        raise InputError(
            f"A sweep compiles up to {MOST_POINTS:,} points, and this one has more. Give fewer: "
            "five to ten, spread over the range, show most shapes."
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
    given = list(islice(keywords[lists[0]], MOST_POINTS + 1))
    check_point_count(len(given))
    points = checked_points(given)
    return lists[0], [x.item() if isinstance(x, np.generic) else x for x in points]
