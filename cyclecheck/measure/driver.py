"""The one way from names and values to counts. Sessions, sweeps and searches all take it.

A Job is what a set of settings share. Each Setting is loaded and prepared, or else ends with a
Failure, and leaves it to its caller whether the others go on. A Series samples some that are ready.
"""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Collection, Iterator, Mapping

from cyclecheck.devices.device import Device
from cyclecheck.errors import DeviceError, DoesNotFit, InputError, TooFewIpus, Unsuited
from cyclecheck.measure.measurement import Measurement
from cyclecheck.measure.sampler import Sampler
from cyclecheck.profilers.profiler import Profiler
from cyclecheck.results.failure import Failure, Fault, spelled
from cyclecheck.results.identity import SeriesId
from cyclecheck.sources.choice import source_for
from cyclecheck.sources.popart import PopartSource
from cyclecheck.sources.setup import Setup
from cyclecheck.sources.source import WorkloadSource
from cyclecheck.workloads.signatures import is_batch_size, model_of


@dataclass(frozen=True)
class Job:
    base: Setup
    device: Device
    name: str | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)  # the values that every setting has
    spare_cache: Path | None = None  # for an IPU's executables, unless the user has a cache

    @cached_property
    def label(self) -> str:
        return self.base.subject(self.name).label

    def check(self, varied: Collection[str] = ()) -> None:
        """Refuse a mistake in the names, which is no fault of any one setting."""
        self.check_items([name for name in self._batch_dimensions(varied) if name in varied])

    def other_models(self, varied: Collection[str]) -> list[str]:
        """The names that may make another model: all but Config fields and the batch size."""
        arguments = self.base.arguments_among([*self.fixed, *varied])
        ways = {*self._batch_dimensions(varied), *filter(is_batch_size, varied)}
        return [name for name in varied if name in arguments and name not in ways]

    def _batch_dimensions(self, varied: Collection[str]) -> list[str]:
        arguments = self.base.arguments_among([*self.fixed, *varied])
        if not (arguments and (model := model_of(self.base.workload))):
            return []
        # Not at the top: this imports onnx, which may only follow the device's popart.
        from cyclecheck.workloads.dimensions import check_dimensions

        return check_dimensions(model, arguments)

    def check_items(self, batch_sizes: list[str]) -> None:
        """Takes the names that are varied and set the size of a batch."""
        if batch_sizes and self.fixed.get("items_per_batch", self.base.config.items_per_batch):
            raise InputError(
                f"{batch_sizes[0]} changes the size of a batch, so no one number of items fits "
                "them all. Leave out items_per_batch, and each batch counts as many items as it "
                "has rows."
            )


class Setting:
    """One value for each name. It has a `setup` unless that is invalid, and a `source` once loaded.

    After a failure, `load` and `prepare` do nothing.
    """

    setup: Setup
    source: WorkloadSource

    def __init__(self, job: Job, values: Mapping[str, Any]) -> None:
        self.job, self.values = job, values
        self.label = f"{job.label} at {spelled(values)}" if values else job.label
        self.failure: Failure | None = None
        self.error: Exception | None = None
        self._held = ExitStack()
        with self.tolerating("invalid"):
            self.setup = job.base.given({**job.fixed, **values})

    @property
    def items_per_batch(self) -> int:
        """As it was said or named, or else as the graph's inputs show. 0 if it is unknown."""
        rows = self.source.graph.rows if isinstance(self.source, PopartSource) else 0
        return self.setup.items_per_batch or rows

    def load(self) -> None:
        """Build the graph and check it, which is quick beside compiling."""
        if not self.failure:
            with self.tolerating("invalid"):
                self.source = source_for(
                    self.setup, self.job.device, self.label, self.job.spare_cache
                )
                self._held.callback(self.source.close)

    def prepare(self) -> None:
        if not self.failure:
            with self.tolerating("cannot run"):
                self.source.prepare()

    def close(self) -> None:
        self._held.close()

    def require(self) -> None:
        """Raise what made it fail, if anything did."""
        __tracebackhide__ = True
        if self.error:
            raise self.error

    @contextmanager
    def tolerating(self, usual: Fault) -> Iterator[None]:
        """As `watching`, but a failure ends here."""
        __tracebackhide__ = True
        with tolerating_any([self]), self.watching(usual):
            yield

    @contextmanager
    def watching(self, usual: Fault = "cannot run") -> Iterator[None]:
        """An error that this setting may have caused becomes its failure, and names it."""
        try:
            yield
        except Exception as error:
            if status := _fault(error, self.job.device.popart, usual):
                self.failure, self.error = _failure(self.values, status, error), error
                _name_the_setting(error, spelled(self.values))
            raise


class Series(Measurement):
    """Settings that are ready, as the points of one parameter. With none, one setting at 0."""

    def __init__(self, settings: Mapping[float, Setting], parameter: str | None = None) -> None:
        first = next(iter(settings.values()))
        self._device, self._held = first.job.device, ExitStack()
        for setting in settings.values():
            self._held.callback(setting.close)
        subject = _subject(list(settings.values()), parameter)
        self.sampler = Sampler(
            subject,
            {x: setting.source for x, setting in settings.items()},
            self._device.reference,
            watch=lambda x: settings[x].watching(),
        )
        points = {
            x if parameter else None: (setting.source, setting.setup.config)
            for x, setting in settings.items()
        }
        self.profiler = Profiler(points, self._device, subject.label)

    def _sample(self) -> object:
        return self.sampler.sample_round()


@contextmanager
def tolerating_any(settings: Collection[Setting]) -> Iterator[None]:
    """An error that has become the failure of one of these ends here, and closes that setting."""
    __tracebackhide__ = True
    try:
        yield
    except Exception as error:
        failed = [setting for setting in settings if setting.error is error]
        if not failed:
            raise
        failed[0].close()


def prepare_or_raise(settings: Collection[Setting]) -> None:
    """Prepare every setting or none. Each stage is done for all, so that a mistake shows early."""
    __tracebackhide__ = True
    with ExitStack() as held:
        for setting in settings:
            held.callback(setting.close)
            setting.require()
        for stage in (Setting.load, Setting.prepare):
            for setting in settings:
                stage(setting)
                setting.require()
        held.pop_all()


def _subject(settings: list[Setting], parameter: str | None) -> SeriesId:
    """It has one number of items if the settings agree, and none if any is unknown."""
    first, items = settings[0], [setting.items_per_batch for setting in settings]
    if len(set(items)) == 1:
        items = items[:1]
    return replace(
        first.setup.subject(first.job.name, parameter),
        framework=first.source.framework,
        items_per_batch=tuple(items) if all(items) else (),
    )


def _fault(error: Exception, popart: Any, usual: Fault) -> Fault | None:
    """None if the device is to blame, since the next setting would fare no better."""
    if isinstance(error, TooFewIpus):
        return "too few IPUs"
    if isinstance(error, (DoesNotFit, popart.OutOfMemoryException, MemoryError)):
        return "does not fit"
    if isinstance(error, (DeviceError, Unsuited, popart.poplar_system_runtime_error)):
        return None
    return "invalid" if isinstance(error, InputError) else usual


def _failure(setting: Mapping[str, Any], status: Fault, error: Exception) -> Failure:
    if isinstance(error, DoesNotFit):
        return Failure(setting, status, " ".join(error.reason.split()), error.advice)
    return Failure(setting, status, " ".join(str(error).split()) or type(error).__name__)


def _name_the_setting(error: Exception, setting: str) -> None:
    """It stays the same exception, since a test may expect its type and its attributes."""
    message = str(error)
    if error.args == (message,) and setting not in message:
        error.args = (f"With {setting}: {message}",)
