"""Session: one compiled workload, to count and to compare with others."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from cyclecheck.devices.choice import choose_device
from cyclecheck.devices.device import Device
from cyclecheck.errors import InputError
from cyclecheck.frameworks.config import Config
from cyclecheck.measure.driver import Job, Series, Setting, prepare_or_raise
from cyclecheck.measure.sampler import Sampler
from cyclecheck.results.footprint import Footprint
from cyclecheck.results.quantity import MEMORY
from cyclecheck.scaling import Budget, Verdict, judge_ratio, judge_repeatable
from cyclecheck.scaling.samples import is_exact
from cyclecheck.sources.own_session import OwnSessionSource
from cyclecheck.sources.setup import Setup
from cyclecheck.sources.source import WorkloadSource
from cyclecheck.workloads.signatures import AnyWorkload

# The gate needs to know the noise of a count, and to tell it from a spike.
_SAMPLES_IF_EXACT, _SAMPLES = 3, 9


class Session(Series):
    """An instrumented workload, compiled and ready. Close it, or use it in a `with`.

    Each further keyword sets a parameter of the workload, a Config field or a dimension.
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
        device = choose_device(device) if isinstance(device, str) else device
        self._job = Job(Setup(workload, config), device, name, keywords)
        self._job.check()
        setting = Setting(self._job, {})
        prepare_or_raise([setting])
        super().__init__({0: setting})
        self._setup, self._source, self._label = setting.setup, setting.source, setting.label
        self._comparisons: dict[Session, Sampler] = {}

    @property
    def popart(self) -> Any:
        """The raw `popart.InferenceSession` or `TrainingSession`."""
        if not hasattr(self._source, "session"):
            raise InputError(f"{self._label} is a TorchModel, so it has no PopART session.")
        return self._source.session

    def run(self) -> dict[str, float]:
        """Run a step, warmed up if need be, and return every counter."""
        samples = [self.sampler.sample_round()[0] for _ in range(_SAMPLES_IF_EXACT)]
        exact = all(is_exact([each[name] for each in samples]) for name in samples[0])
        if self._device.drift.follows_cpu_speed or not exact:
            samples += [self.sampler.sample_round()[0] for _ in range(_SAMPLES - len(samples))]
        return dict(samples[-1])

    def read(self, counter: str = "outer") -> float:
        """One counter of the last step. This never runs; misuse raises PopART's own error."""
        if counter == MEMORY:
            return self.memory().peak
        return self._source.read(counter)

    def memory(self) -> Footprint:
        """On an IPU, the bytes of each tile. On the host, the weights and one batch's peak."""
        return self.sampler.meter.footprints()[0]

    def assert_repeatable(
        self, tolerance: float = 0.15, *, counter: str = "outer", budget: Budget = Budget()
    ) -> Verdict:
        """A second session, compiled afresh from the same workload, counts the same."""
        __tracebackhide__ = True
        if self not in self._comparisons:
            self._compare(self, self._compiled_afresh())
        judge = partial(
            judge_repeatable, tolerance=tolerance, budget=budget, nouns=self.sampler.nouns(counter)
        )
        return self._comparisons[self].judge(counter, judge).require()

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
        own, rival = self.sampler.subject, other.sampler.subject
        names = own.beside(rival), rival.beside(own)
        judge = partial(
            judge_ratio, limit=ratio, budget=budget, names=names, nouns=self.sampler.nouns(counter)
        )
        return self._comparisons[other].judge(counter, judge).require()

    @property
    def _samplers(self) -> list[Sampler]:
        return [self.sampler, *self._comparisons.values()]

    def _sample(self) -> object:
        return self.run()

    def _uncached(self) -> Setup:
        """The cache would hand back this very executable. A variable can switch it on, not off."""
        if self._device.kind == "host" or isinstance(self._source, OwnSessionSource):
            return self._setup
        empty = self._held.enter_context(TemporaryDirectory(prefix="cyclecheck-"))
        return replace(self._setup, config=replace(self._setup.config, cache_dir=empty))

    def _compiled_afresh(self) -> WorkloadSource:
        twin = Setting(replace(self._job, base=self._uncached(), fixed={}), {})
        prepare_or_raise([twin])
        self._held.callback(twin.close)
        return twin.source

    def _compare(self, other: Session, source: WorkloadSource) -> None:
        subject = replace(self.sampler.subject, against=other.sampler.subject)
        sides = {0.0: self._source, 1.0: source}
        self._comparisons[other] = Sampler(subject, sides, self._device.reference)
