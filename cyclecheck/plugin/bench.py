"""What one test has set up and measured."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Callable, TypeVar

import pytest

from cyclecheck.errors import InputError
from cyclecheck.measure.device import Device
from cyclecheck.measure.measurement import Measurement
from cyclecheck.measure.session import Session
from cyclecheck.measure.source import Origin
from cyclecheck.measure.subject import Subject
from cyclecheck.measure.sweep import Sweep
from cyclecheck.measure.trial import Series
from cyclecheck.runs.line import encode
from cyclecheck.runs.result import Result, outside_series
from cyclecheck.scaling import Verdict

M = TypeVar("M", bound=Measurement)


class Bench:
    """Makes a test's sessions and sweeps, hands over their results, and closes them."""

    def __init__(self, device: Callable[[], Device], threshold: float | None) -> None:
        self._device, self._threshold = device, threshold
        self._open = ExitStack()
        self._measurements: list[Measurement] = []
        self._recorded: list[Series] = []
        self._subjects: list[Subject] = []
        self._handed_over: list[tuple[Subject, str]] = []

    def session(self, *arguments: Any, **keywords: Any) -> Session:
        return self._keep(Session(*arguments, device=self._device(), **keywords))

    def sweep(self, *arguments: Any, **keywords: Any) -> Sweep:
        return self._keep(Sweep(*arguments, device=self._device(), **keywords))

    def record(
        self, verdict: Verdict, *, name: str = "counter", parameter: str = "x", unit: str = "counts"
    ) -> Verdict:
        if not isinstance(verdict, Verdict) or verdict.fit is None:
            raise InputError(f"cycle_record takes what check_scaling returns, not {verdict!r}.")
        for keyword, text in (("name", name), ("parameter", parameter), ("unit", unit)):
            if not (isinstance(text, str) and text):
                raise InputError(f"{keyword}= must be some text, or left out; got {text!r}.")
        series = outside_series(verdict, name, parameter, Origin("external", None, unit))
        self._claim_name(series.subject)
        self._recorded.append(series)
        return verdict

    def new_lines(self, test: str) -> list[str]:
        """Each result that no earlier call returned, as a line of results.jsonl."""
        fresh = [s for s in self._series() if (s.subject, s.counter) not in self._handed_over]
        self._handed_over += [(series.subject, series.counter) for series in fresh]
        results = (Result.of_series(series, test) for series in fresh)
        return [encode(replace(result, threshold=self._threshold)) for result in results]

    def has_inconclusive(self) -> bool:
        return any(v.outcome == "inconclusive" for each in self._series() for v in each.verdicts)

    def close(self, *, passed: bool) -> None:
        """A test that passed without sampling one of its sweeps has proved nothing about it."""
        self._open.close()
        for sweep in self._measurements:
            if passed and isinstance(sweep, Sweep) and not sweep._series():
                pytest.fail(
                    f"The sweep of {sweep._subject.label} was never sampled. Make a claim about "
                    "it, such as sweep.assert_linear().",
                    pytrace=False,
                )

    def _series(self) -> list[Series]:
        return [each for m in self._measurements for each in m._series()] + self._recorded

    def _keep(self, measurement: M) -> M:
        self._open.callback(measurement.close)
        self._claim_name(measurement._subject)
        self._measurements.append(measurement)
        return measurement

    def _claim_name(self, subject: Subject) -> None:
        if subject in self._subjects:
            raise InputError(
                f"This test measures {subject.label} twice with the same settings, so the two "
                'would share one history. Tell them apart with name="...".'
            )
        self._subjects.append(subject)
