"""A TorchModel on an IPU, through PopTorch."""

from __future__ import annotations

import copy
import re
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any, Iterator

from cyclecheck.devices.clock_rate import with_clock_rate
from cyclecheck.devices.device import Device
from cyclecheck.devices.pool import DeviceShape
from cyclecheck.devices.waiting import wait_for
from cyclecheck.errors import NoMemory, Unsuited
from cyclecheck.frameworks.config import Config
from cyclecheck.frameworks.engine import effective_options, expects_report
from cyclecheck.frameworks.options import model_folder, sdk_module
from cyclecheck.progress import progress
from cyclecheck.results.origin import Origin
from cyclecheck.scaling.sampling import stopwatch
from cyclecheck.sources.recovery import Recovery
from cyclecheck.sources.setup import profile_name
from cyclecheck.sources.source import Reading, closed, last_count
from cyclecheck.sources.torch_constants import constants_digest
from cyclecheck.workloads.pytorch import TorchModel, import_torch
from cyclecheck.workloads.submodules import inventory_of

_NONE_FREE = re.compile(r"Failed to acquire (\d+) IPU")


class PoptorchSource:
    """One compiled executor. It holds IPUs only while it compiles or samples.

    PopTorch attaches by itself and shares with nobody, so that is how points take turns on one IPU.
    """

    framework = "poptorch"
    compile_seconds: float | None = None

    def __init__(self, model: TorchModel, config: Config, device: Device, label: str) -> None:
        if device.offline:
            raise Unsuited("not compiled: PopTorch counts cycles only on a real IPU")
        self.model, self._config, self._device, self._label = model, config, device, label
        self._poptorch = import_poptorch()
        self._engine_options = effective_options(config)
        with import_torch().random.fork_rng(devices=[]):  # PopTorch's seed would reseed torch
            self._options = config.to_poptorch()
        self._options.connectionType(self._poptorch.ConnectionType.Always)  # the waiting is ours
        report = profile_name(config, model.digest() + label) if expects_report(config) else ""
        if config.profile_dir is not None:
            self._options.modelName(report)
        backend = self._options._Popart.options
        if backend.get("enableEngineCaching"):
            constants = constants_digest(model, weights=backend.get("constantWeights", False))
            folder = model_folder(backend["cachePath"], constants + report)
            self._options.enableExecutableCaching(folder)
        self._ipus = config.replicas  # until PopTorch says that it needs more
        self._recovery = Recovery(label, self._poptorch.RecoverableError, self._release)
        self._executor: Any = None
        self._arguments: Any = None
        self._counts: dict[str, float] = {}
        self._asked_rate = False
        self.counters = sorted(config.counters)

    @property
    def origin(self) -> Origin:
        return replace(self._origin, notes=(*self._origin.notes, *self._recovery.notes))

    def prepare(self) -> None:
        config = self._config
        batches = config.batches_per_step * config.replicas * (config.gradient_accumulation or 1)
        self._arguments = self.model.arguments(batches)
        with self._borrowed() as handle:
            origin = self._device.origin(handle, config)
        self._origin: Origin = replace(
            origin,
            # PopTorch tells neither which IPUs it takes nor how many.
            fingerprint={name: v for name, v in origin.fingerprint.items() if name != "ipus"},
            machine={name: v for name, v in origin.machine.items() if name != "device_id"},
            versions={**origin.versions, "poptorch": self._poptorch.__version__},
            graph_digest=self.model.digest(),
            inventory=inventory_of(self.model),
            engine_options=self._engine_options,
        )
        self._recovery.run(self._compile)

    def sample(self) -> dict[str, float]:
        if self._arguments is None:
            raise closed(self._label)
        self._recovery.run(self._step)
        return dict(self._counts)

    def read(self, counter: str) -> float:
        return last_count(self._counts, counter, self._label)

    def memory(self) -> Reading:
        raise NoMemory("not yet")

    def close(self) -> None:
        self._arguments = None
        self._discard()

    def _compile(self) -> None:
        with self._turn():
            pass

    def _step(self) -> None:
        positional, named = self._arguments
        streams = not self._config.synthetic_data
        with self._turn():
            if self._device.needs_warm_up(has_run=False, reloaded=True, streams=streams):
                self._executor(*positional, **named)
            self._executor(*positional, **named)
            self._counts = {name: self._executor.cycleCount() for name in self.counters}
            if not self._asked_rate:
                self._origin, self._asked_rate = with_clock_rate(self._origin), True

    @contextmanager
    def _turn(self) -> Iterator[None]:
        try:
            with stopwatch.stopped():
                wait_for(self._take_device, self._ipus, self._device.wait_seconds)
            yield
        finally:
            with stopwatch.stopped():
                self._release()

    def _take_device(self) -> bool:
        """False if another process was quicker."""
        while True:
            # Waiting through PopART tells busy from absent, and a failure costs no executable.
            with self._borrowed():
                pass
            try:
                self._attach()
            except self._poptorch.Error as error:
                if not (wanted := _NONE_FREE.search(str(error))):
                    raise
                # A failed attachToDevice() leaves a null device behind, which a second would use.
                self._discard()
                if int(wanted[1]) <= self._ipus:
                    return False
                self._ipus = int(wanted[1])  # the model's own blocks spread it over more
            else:
                return True

    @contextmanager
    def _borrowed(self) -> Iterator[Any]:
        """A device of the right size, which is free for PopTorch to take afterwards."""
        pool = self._device.pool
        pool.vacate()
        try:
            yield self._device.attach(self, DeviceShape(self._ipus, 0))
        finally:
            pool.detach()
            pool.release(self)

    def _attach(self) -> None:
        if self._executor is not None and self._executor.isCompiled():
            self._executor.attachToDevice()
            return
        model, (positional, named) = self.model, self._arguments
        progress.info("compiling %s", self._label)
        with model.evaluating() if model.optimizer is None else nullcontext():
            self._executor = self._wrapped()
            self._executor.compile(*positional, **named)

    def _wrapped(self) -> Any:
        if self.model.optimizer is None:
            return self._poptorch.inferenceModel(self.model.module, self._options)
        # PopTorch trains a module in place, and lets only one executor wrap it.
        module, optimizer = copy.deepcopy((self.model.module, self.model.optimizer))
        return self._poptorch.trainingModel(module, self._options, optimizer)

    def _release(self) -> None:
        try:
            if self._executor is not None and self._executor.isAttachedToDevice():
                self._executor.detachFromDevice()
        except self._poptorch.Error:  # detaching reads state back, which a fault can prevent
            self._discard()

    def _discard(self) -> None:
        executor, self._executor = self._executor, None
        if executor is not None:
            with suppress(self._poptorch.Error):  # the last reference to go frees the IPUs too
                executor.destroy()


def import_poptorch() -> Any:
    return sdk_module("poptorch", "Install the SDK's wheel of it, or pass --cycle-device=host.")
