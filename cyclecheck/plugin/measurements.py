"""What one test has set up and measured."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Callable, Iterable, Mapping, TypeVar

import pytest

from cyclecheck.devices.device import Device
from cyclecheck.errors import InputError
from cyclecheck.frameworks.config import Config
from cyclecheck.measure.driver import Job
from cyclecheck.measure.measurement import Measurement
from cyclecheck.measure.session import Session
from cyclecheck.measure.sweep import Sweep
from cyclecheck.measure.tuning import Tuning, clock_for, limits_of
from cyclecheck.plugin.settings import RunOptions
from cyclecheck.report.words.tuning import answer
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.quantity import MEMORY
from cyclecheck.results.result import Result
from cyclecheck.scaling import Verdict
from cyclecheck.sources.setup import Setup
from cyclecheck.workloads.signatures import AnyWorkload

M = TypeVar("M", bound=Measurement)


class TestMeasurements:
    """Makes a test's sessions and sweeps, hands over their results, and closes them."""

    def __init__(
        self, test: str, device: Callable[..., Device], threshold: float | None, options: RunOptions
    ) -> None:
        self._options = options
        self._test, self._device = test, device
        self._threshold = options.threshold if threshold is None else threshold
        self._open = ExitStack()
        self._measurements: list[Measurement] = []
        self._tunings: list[Tuning] = []
        self._recorded: list[Result] = []
        self._subjects: list[SeriesId] = []
        self._handed_over: set[str] = set()

    def session(self, *arguments: Any, **keywords: Any) -> Session:
        return self._keep(Session(*arguments, device=self._device(), **keywords))

    def sweep(self, *arguments: Any, **keywords: Any) -> Sweep:
        return self._keep(Sweep(*arguments, device=self._device(), **keywords))

    def tune(
        self,
        workload: AnyWorkload,
        config: Config = Config(),
        space: Mapping[str, Iterable[Any]] | None = None,
        max_latency: float | str | None = None,
        max_memory: float | str | None = None,
        exhaustive: bool = False,
        *,
        name: str | None = None,
        **keywords: Any,
    ) -> Tuning:
        __tracebackhide__ = True
        limits = limits_of(max_latency, max_memory)
        device = self._device(clock_for(self._options.clock, limits))
        tuning = Tuning(
            Job(Setup(workload, config), device, name, keywords),
            space or {},
            limits,
            exhaustive=exhaustive,
            folder=self._options.dir,
            test=self._test,
            clock_mhz=self._options.clock_mhz,
        )
        self._open.callback(tuning.close)
        for result in tuning.results():
            self._claim_name(result.subject)
        self._tunings.append(tuning)
        if tuning.record.best is None:
            raise AssertionError("\n  ".join(answer(tuning.record)))
        return tuning

    def record(
        self, verdict: Verdict, *, name: str = "counter", parameter: str = "x", unit: str = "counts"
    ) -> Verdict:
        if not isinstance(verdict, Verdict) or verdict.fit is None:
            raise InputError(f"cycle_record takes what check_scaling returns, not {verdict!r}.")
        for keyword, text in (("name", name), ("parameter", parameter), ("unit", unit)):
            if not (isinstance(text, str) and text):
                raise InputError(f"{keyword}= must be some text, or left out; got {text!r}.")
        result = Result.of_verdict(verdict, name=name, parameter=parameter, unit=unit)
        self._claim_name(result.subject)
        self._recorded.append(replace(result, test=self._test).at_rate(self._options.clock_mhz))
        verdict.heading = f"{result.headline(verdict)} ({result.origin})"
        return verdict

    def new_results(self) -> list[Result]:
        """Those that no earlier call returned."""
        measured = [result for each in self._measurements for result in each.results(self._test)]
        measured += [result for tuning in self._tunings for result in tuning.results()]
        fresh = [r for r in (*measured, *self._recorded) if r.key not in self._handed_over]
        self._handed_over.update(result.key for result in fresh)
        return [replace(result, threshold=self._threshold) for result in fresh]

    def absent_memory(self) -> list[tuple[str, str, str]]:
        """The key and the name of each memory series that could not be measured, and why."""
        samplers = (measurement.sampler for measurement in self._measurements)
        absent = [
            (each.subject.key(self._test, MEMORY), each.subject.label, each.meter.error)
            for each in samplers
            if each.meter.error
        ]
        fresh = [series for series in absent if series[0] not in self._handed_over]
        self._handed_over.update(key for key, _, _ in fresh)
        return fresh

    def close(self, *, passed: bool) -> None:
        """A test that passed without sampling one of its sweeps has proved nothing about it."""
        self._open.close()
        for sweep in self._measurements:
            if passed and isinstance(sweep, Sweep) and not sweep.was_used:
                pytest.fail(
                    f"The sweep of {sweep.sampler.subject.label} was never sampled. Make a claim "
                    "about it, such as sweep.assert_linear().",
                    pytrace=False,
                )

    def _keep(self, measurement: M) -> M:
        self._open.callback(measurement.close)
        self._claim_name(measurement.sampler.subject)
        self._measurements.append(measurement)
        measurement.profiler.wanted = self._options.profile
        measurement.clock_mhz = self._options.clock_mhz
        return measurement

    def _claim_name(self, subject: SeriesId) -> None:
        if subject in self._subjects:
            raise InputError(
                f"This test measures {subject.label} twice with the same settings, so the two "
                'would share one history. Tell them apart with name="...".'
            )
        self._subjects.append(subject)
