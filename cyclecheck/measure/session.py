"""Session: one compiled workload, to count and to compare with others."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from cyclecheck.config import Config
from cyclecheck.errors import InputError
from cyclecheck.measure.choice import source_for
from cyclecheck.measure.device import Device, choose_device
from cyclecheck.measure.measurement import Measurement
from cyclecheck.measure.own_session import OwnSessionSource
from cyclecheck.measure.source import WorkloadSource
from cyclecheck.measure.subject import Setup, Subject
from cyclecheck.measure.trial import Series, Trial, prepare_all
from cyclecheck.scaling import Budget, Verdict, judge_ratio, judge_repeatable
from cyclecheck.scaling.samples import is_exact
from cyclecheck.workloads.forms import AnyWorkload

# The gate needs to know the noise of a count, and to tell it from a spike.
_SAMPLES_IF_EXACT, _SAMPLES = 3, 9


class Session(Measurement):
    """An instrumented workload, compiled and ready. Close it, or use it in a `with`.

    Each further keyword sets a parameter of the workload, or else a Config field.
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
        self._device = choose_device(device) if isinstance(device, str) else device
        self._setup = Setup(workload, config).given(keywords)
        self._subject = self._setup.subject(name)
        self._held = ExitStack()
        self._source = self._compile(self._setup)
        self._subject = replace(self._subject, framework=self._source.framework)
        self._runs = Trial(self._subject, "count", {0: self._source}, self._device.reference)
        self._comparisons: dict[Session, Trial] = {}

    @property
    def popart(self) -> Any:
        """The raw `popart.InferenceSession` or `TrainingSession`."""
        if not hasattr(self._source, "session"):
            raise InputError(f"{self._subject.label} is a TorchModel, so it has no PopART session.")
        return self._source.session

    def run(self) -> dict[str, float]:
        """Warm up, run a step, and return every counter."""
        samples = [self._runs.sample_round()[0] for _ in range(_SAMPLES_IF_EXACT)]
        exact = all(is_exact([each[name] for each in samples]) for name in samples[0])
        if self._device.kind == "host" or not exact:
            samples += [self._runs.sample_round()[0] for _ in range(_SAMPLES - len(samples))]
        return dict(samples[-1])

    def read(self, counter: str = "outer") -> float:
        """One counter of the last step. This never runs; misuse raises PopART's own error."""
        return self._source.read(counter)

    def assert_repeatable(
        self, tolerance: float = 0.15, *, counter: str = "outer", budget: Budget = Budget()
    ) -> Verdict:
        """A second session, compiled afresh from the same workload, counts the same."""
        __tracebackhide__ = True
        if self not in self._comparisons:
            self._compare(self, self._compile(self._uncached()))
        judge = partial(judge_repeatable, tolerance=tolerance, budget=budget)
        return self._comparisons[self].require(counter, judge)

    def assert_cheaper_than(
        self,
        other: Session,
        *,
        ratio: float = 1.0,
        counter: str = "outer",
        budget: Budget = Budget(),
    ) -> Verdict:
        """This session counts less than `ratio` times what `other` does, sampled in turns."""
        __tracebackhide__ = True
        if not isinstance(other, Session) or other is self:
            raise InputError("assert_cheaper_than takes another session to compare with.")
        ours, theirs = self._source.origin, other._source.origin
        if ours.unit != theirs.unit:
            raise InputError(f"{ours} and {theirs} cannot be compared. Use one device and clock.")
        if other not in self._comparisons:
            self._compare(other, other._source)
        names = _distinct_names(self._subject, other._subject)
        judge = partial(judge_ratio, limit=ratio, budget=budget, names=names)
        return self._comparisons[other].require(counter, judge)

    def _series(self) -> list[Series]:
        trials = [self._runs, *self._comparisons.values()]
        return [series for trial in trials for series in trial.series()]

    def _uncached(self) -> Setup:
        """The cache would hand back this very executable. A variable can switch it on, not off."""
        if self._device.kind == "host" or isinstance(self._source, OwnSessionSource):
            return self._setup
        empty = self._held.enter_context(TemporaryDirectory(prefix="cyclecheck-"))
        return replace(self._setup, config=replace(self._setup.config, cache_dir=empty))

    def _compile(self, setup: Setup) -> WorkloadSource:
        source = source_for(setup, self._device, self._subject.label)
        self._held.enter_context(prepare_all([source]))
        return source

    def _compare(self, other: Session, source: WorkloadSource) -> None:
        subject = replace(self._subject, against=other._subject)
        sides = {0.0: self._source, 1.0: source}
        self._comparisons[other] = Trial(subject, "comparison", sides, self._device.reference)


def _distinct_names(a: Subject, b: Subject) -> tuple[str, str]:
    """Their labels, with the settings that tell them apart where the labels do not."""
    if a.label != b.label:
        return a.label, b.label

    def name(own: Subject, other: Subject) -> str:
        theirs = {**other.arguments, **other.config}
        settings = {**own.arguments, **own.config}.items()
        differences = [f"{key}={value}" for key, value in settings if theirs.get(key) != value]
        return f"{own.label}({', '.join(differences)})"

    return name(a, b), name(b, a)
