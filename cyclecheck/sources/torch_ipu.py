"""A TorchModel on an IPU, through PopTorch."""

from __future__ import annotations

import copy
import re
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any, Iterator

from cyclecheck.devices.clock_rate import with_clock_rate
from cyclecheck.devices.device import Device
from cyclecheck.devices.pool import DeviceShape
from cyclecheck.devices.waiting import wait_for
from cyclecheck.errors import Unsuited
from cyclecheck.footprints.builds import Build
from cyclecheck.footprints.compiler import Compiler, target_of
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
from cyclecheck.workloads.submodules import inventory_of, weights_of_module

_NONE_FREE = re.compile(r"Failed to acquire (\d+) IPU")


class PoptorchSource:
    """One compiled executor. It holds IPUs only while it compiles or samples.

    PopTorch attaches by itself and shares with nobody, so that is how points take turns on one IPU.
    """

    framework = "poptorch"

    def __init__(self, model: TorchModel, config: Config, device: Device, label: str) -> None:
        if device.offline and not device.stores_memory:
            raise Unsuited("not compiled: PopTorch counts cycles only on a real IPU")
        self.model, self._config, self._device, self._label = model, config, device, label
        self._poptorch = import_poptorch()
        self._engine_options = effective_options(config)
        with import_torch().random.fork_rng(devices=[]):  # PopTorch's seed would reseed torch
            self._options = config.to_poptorch()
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
        self._held = ExitStack()
        self._counts: dict[str, float] = {}
        self._asked_rate = False
        self.counters = sorted(config.counters)

    @property
    def origin(self) -> Origin:
        return replace(self._origin, notes=(*self._origin.notes, *self._recovery.notes))

    @property
    def compile_seconds(self) -> float | None:
        return self._compiler.seconds

    def prepare(self) -> None:
        device, self._arguments = self._device, self._step_arguments()
        origin = device.origin(device.unattached(DeviceShape(self._ipus, 0)), self._config)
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
        target = profile_name(self._config, self.model.digest()) + target_of(self._origin)
        plain = self._plain_build()
        self._compiler: Compiler = Compiler(self._label, plain, target, self._compile_offline)
        self._held.callback(self._compiler.close)
        self._compiler.plan(wants_memory=device.stores_memory, may_repeat=not device.offline)
        if device.offline:
            self._compiler.compile(self._compile_offline)
        else:
            self._recovery.run(self._compile_first if device.stores_memory else self._attach_first)

    def sample(self) -> dict[str, float]:
        if self._arguments is None:
            raise closed(self._label)
        if self._device.offline:
            raise Unsuited("compiled only")
        self._recovery.run(self._step)
        return dict(self._counts)

    def read(self, counter: str) -> float:
        if self._device.offline:
            raise Unsuited("compiled only")
        return last_count(self._counts, counter, self._label)

    def memory(self) -> Reading:
        origin = self._device.memory_origin(self.origin)
        return Reading(self._compiler.footprint(), origin, weights_of_module(self.model))

    def close(self) -> None:
        self._arguments = None
        self._discard()
        self._held.close()

    def _step_arguments(self) -> Any:
        config = self._config
        batches = config.batches_per_step * config.replicas * (config.gradient_accumulation or 1)
        return self.model.arguments(batches)

    def _plain_build(self) -> Build:
        options, backend = self._options, self._options._Popart.options
        default_name = "inference" if self.model.optimizer is None else "training"
        return Build(
            backend["engineOptions"],
            backend.get("cachePath", "session_cache"),
            caches=backend.get("enableEngineCaching", False) and not self._device.offline,
            name=options.model_name if options.exists("model_name") else default_name,
        )

    def _attach_first(self) -> None:
        with self._turn():
            pass

    def _compile_first(self) -> None:
        """PopTorch loads what it has compiled at once, so only one that fits takes the IPUs."""
        self._device.pool.vacate()
        try:
            self._compiler.compile(self._compile_on_demand)
        finally:
            self._release()

    def _compile_on_demand(self, build: Build) -> None:
        try:
            self._compile(build, self._poptorch.ConnectionType.OnDemand)
        except self._poptorch.Error as error:
            self._ipus = self._lacking(error)
            self._device.unattached(DeviceShape(self._ipus, 0))  # raises if the machine has too few
            # They are only busy. The executable is in the cache for our first turn.

    def _compile(self, build: Build, connection: Any) -> None:
        progress.info("compiling %s", self._label)
        options = self._options_for(build)
        options.connectionType(connection)
        with self._compiling(options) as self._executor:
            self._executor.compile(*self._arguments[0], **self._arguments[1])

    def _compile_offline(self, build: Build) -> None:
        """PopTorch allows no counter here. Its cache cannot tell, so this one stays out of it."""
        options = self._options_for(replace(build, caches=False))
        options.logCycleCount(False)
        architecture = str(self._origin.fingerprint["architecture"])
        options.useOfflineIpuTarget(int(architecture.replace("ipu", "")))
        positional, named = self._arguments or self._step_arguments()
        with self._compiling(options) as executor:
            executor.compile(*positional, **named)
        executor.destroy()

    def _options_for(self, build: Build) -> Any:
        options = self._options.clone()
        options.modelName(build.name)
        options._Popart.set("engineOptions", dict(build.engine_options))
        options._Popart.set("cachePath", build.cache_path)
        options._Popart.set("enableEngineCaching", build.caches)
        return options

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
            with self._borrowed() as handle:  # only an attached device knows its driver
                machine = {**self._origin.machine, "driver": handle.version}
                self._origin = replace(self._origin, machine=machine)
            try:
                self._attach()
            except self._poptorch.Error as error:
                wanted = self._lacking(error)
                if wanted <= self._ipus:
                    return False
                self._ipus = wanted  # the model's own blocks spread it over more
            else:
                return True

    def _lacking(self, error: Exception) -> int:
        """How many IPUs PopTorch could not get. Any other error is raised again."""
        if not (wanted := _NONE_FREE.search(str(error))):
            raise error
        # A failed attachToDevice() leaves a null device behind, which a second would use.
        self._discard()
        return int(wanted[1])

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
        else:
            always = self._poptorch.ConnectionType.Always  # the waiting is ours
            self._compiler.compile(lambda build: self._compile(build, always))

    @contextmanager
    def _compiling(self, options: Any) -> Iterator[Any]:
        """An executor that has yet to be compiled, with its module in the right mode for that."""
        model = self.model
        if model.optimizer is None:
            with model.evaluating():
                yield self._poptorch.inferenceModel(model.module, options)
        else:  # PopTorch trains a module in place, and lets only one executor wrap it
            module, optimizer = copy.deepcopy((model.module, model.optimizer))
            yield self._poptorch.trainingModel(module, options, optimizer)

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
