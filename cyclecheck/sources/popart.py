"""The PopART driver: the same calls on an IPU and on the host."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cyclecheck.devices.clock_rate import with_clock_rate
from cyclecheck.devices.device import Device
from cyclecheck.devices.pool import DeviceShape
from cyclecheck.errors import InputError, Unsuited
from cyclecheck.footprints.builds import Build
from cyclecheck.footprints.compiler import Compiler, target_of
from cyclecheck.frameworks import popart as lowering
from cyclecheck.frameworks.config import Config
from cyclecheck.frameworks.engine import effective_options, expects_report
from cyclecheck.frameworks.options import model_folder
from cyclecheck.memory import format_bytes, require_memory
from cyclecheck.progress import progress
from cyclecheck.results.footprint import Footprint
from cyclecheck.results.origin import Origin
from cyclecheck.scaling.sampling import stopwatch
from cyclecheck.sources.recovery import Recovery
from cyclecheck.sources.setup import profile_name
from cyclecheck.sources.source import Reading, closed
from cyclecheck.sources.step_arrays import step_arrays
from cyclecheck.workloads.model import Model, Workload
from cyclecheck.workloads.training import Training

if TYPE_CHECKING:
    from cyclecheck.workloads.graph import Graph

_IPU_COPIES = 3  # at least: the bytes that we hand over, PopART's string, and what it parses


class PopartSource:
    """One compiled session, and its turns on a shared device."""

    framework = "popart"
    compile_seconds: float | None = None

    def __init__(
        self,
        workload: Workload | Training | Graph,
        config: Config,
        device: Device,
        label: str,
        training: Training | None = None,
    ) -> None:
        """A Graph is compiled as it stands, with the optimizer and loss of `training` if any."""
        # Not at the top: this imports onnx, which may only follow the device's popart.
        from cyclecheck.workloads.graph import Graph, build_graph
        from cyclecheck.workloads.inventory import inventory_of

        self._training = training
        if isinstance(workload, Training):
            if device.kind == "host":
                raise Unsuited("training needs an IPU")
            self._training, workload = workload, workload.workload
        if isinstance(workload, Model) and workload.inputs and config.synthetic_data:
            raise InputError(
                "PopART ignores the Model's inputs under synthetic data. Leave one of them out."
            )
        self._device, self._label, self._asked = device, label, config
        if not isinstance(workload, Graph):
            workload = build_graph(workload, device.popart, training=self._training is not None)
        self._graph = workload
        self._inventory = inventory_of(self._graph, self._training)
        # Now, since a sweep loads every point before it compiles any.
        self._require_room(_host_copies() if device.kind == "host" else _IPU_COPIES)
        self._config = lowering.placed(config, self._graph)
        self._engine_options = effective_options(config)
        self._shape = DeviceShape(self._config.ipus or 1, config.tiles_per_ipu or 0)
        self._counts: dict[str, float] = {}
        fault = device.popart.poplar_recoverable_runtime_error
        self._recovery = Recovery(label, fault, reset=device.pool.detach)
        self._has_run = self._reloaded = self._put_off = False
        self._handle: Any = None
        self._stepio: Any = None
        self._session: Any = None
        self._compiler: Compiler | None = None  # for an IPU
        self.counters = lowering.counter_names(self._config)

    @property
    def graph(self) -> Graph:
        return self._graph

    @property
    def training(self) -> Training | None:
        return self._training

    @property
    def session(self) -> Any:
        """PopART's own, ready for the user to run."""
        if self._put_off:
            self._recovery.run(self._load)
        return self._session

    @property
    def origin(self) -> Origin:
        notes = (*self._origin.notes, *self._graph.notes, *self._recovery.notes)
        return replace(self._origin, notes=notes, inventory=self._inventory)

    def prepare(self) -> None:
        popart, self._digest = self._device.popart, self._graph.digest()
        options = self._options = lowering.session_options(popart, self._config)
        if options.enableEngineCaching:
            model = f"{self._digest}{self._graph.input_settings}"
            if expects_report(self._config):
                model += self._report_name()
            options.cachePath = model_folder(options.cachePath, model)
        handle = self._device.handle_for(self, self._shape, cached=options.enableEngineCaching)
        self._note_device(handle)
        if self._device.kind == "ipu":
            self._compiler = self._compiler_for_ipu()
        self._compile(handle)
        if self._device.offline:
            return
        arrays = step_arrays(self._session, self._graph, self._config, self._label)
        self._stepio = popart.PyStepIO(*arrays)
        self._put_off = self._device.kind == "ipu" and self._device.stores_memory
        if not self._put_off:
            self._recovery.run(self._load)

    def sample(self) -> dict[str, float]:
        self._recovery.run(self._step)
        return dict(self._counts)

    def read(self, counter: str) -> float:
        """The count of the last run, or PopART's error."""
        if self._device.pool.loaded is not self and counter in self._counts:
            return self._counts[counter]
        self._load()
        count: int = self._session.getCycleCount(lowering.counter_id(counter))
        return count

    def memory(self) -> Reading:
        from cyclecheck.workloads.weight_inventory import weights_of_graph  # imports onnx

        footprint = self._on_the_host() if self._device.kind == "host" else self._on_tiles()
        origin = self._device.memory_origin(self.origin)
        return Reading(footprint, origin, weights_of_graph(self._graph, self._training))

    def _on_the_host(self) -> Footprint:
        from cyclecheck.footprints.graphs import footprint_of_graph  # loads ONNX Runtime

        return footprint_of_graph(self._graph, self._digest)

    def _on_tiles(self) -> Footprint:
        if self._compiler is None or (self._device.offline and not self._device.stores_memory):
            raise Unsuited("compiled only: add --cycle-memory to judge its memory")
        return self._compiler.footprint()

    def close(self) -> None:
        self._session = self._stepio = self._handle = None
        self._put_off = False
        self._device.pool.release(self)
        if self._compiler:
            self._compiler.close()

    def _compiler_for_ipu(self) -> Compiler:
        options = self._options
        name = "training" if self._training else "inference"  # as PopART would
        if self._config.profile_dir is not None:
            name = self._report_name()
        engine_options = dict(options.engineOptions)
        plain = Build(engine_options, options.cachePath, options.enableEngineCaching, name)
        compiler = Compiler(
            self._label,
            plain,
            target=self._report_name() + target_of(self._origin),
            unattached=lambda build: self._built(self._device.unattached(self._shape), build),
        )
        cannot_move = self._training is not None and not self._device.offline
        compiler.plan(wants_memory=self._device.stores_memory, may_repeat=cannot_move)
        return compiler

    def _compile(self, handle: Any) -> None:
        if self._compiler is None:
            progress.debug("compiling %s", self._label)
            started = time.perf_counter()
            self._session = self._new_session(handle, whole=False)  # the host finds the weights
            self._session._shares_graph = True
            self._session.prepareDevice(loadEngine=False)
            self.compile_seconds = time.perf_counter() - started
            return

        def keep(build: Build) -> None:
            self._session = self._built(handle, build)

        # prepareDevice() holds the GIL for minutes on an IPU, so this is the last chance to speak.
        progress.info("compiling %s", self._label)
        self._compiler.compile(keep)
        self.compile_seconds = self._compiler.seconds

    def _built(self, handle: Any, build: Build) -> Any:
        self._require_room(_IPU_COPIES)  # each session before has kept its own
        options = self._options  # which a session copies
        options.engineOptions = dict(build.engine_options)
        options.cachePath, options.enableEngineCaching = build.cache_path, build.caches
        session = self._new_session(handle, whole=True, name=build.name)
        session.prepareDevice(loadEngine=False)
        return session

    def _new_session(self, handle: Any, *, whole: bool, **name: str) -> Any:
        popart, config = self._device.popart, self._config
        kind = popart.TrainingSession if self._training else popart.InferenceSession
        return kind(
            fnModel=self._graph.serialize(overlap_io=config.overlap_io, whole=whole),
            dataFlow=lowering.data_flow(popart, config, self._graph.anchors),
            deviceInfo=handle,
            patterns=lowering.patterns(popart, config),
            userOptions=self._options,
            **self._training_arguments(),
            **name,
        )

    def _report_name(self) -> str:
        """One graph gives several executables: for inference, and for each way to train it."""
        training = self._training
        trained = f"{type(training.optimizer).__name__}{training.loss}" if training else ""
        return profile_name(self._config, f"{self._digest}{trained}")

    def _require_room(self, copies: float) -> None:
        size = self._graph.size
        task = f"{self._label} has a model of {format_bytes(size)}. Compiling it"
        require_memory(int(copies * size), task, "Allow more memory, or measure a part of it.")

    def _note_device(self, handle: Any) -> None:
        self._handle, origin = handle, self._device.origin(handle, self._asked)
        self._origin: Origin = replace(
            origin, graph_digest=self._digest, engine_options=self._engine_options
        )
        self._asked_rate = False

    def _step(self) -> None:
        with stopwatch.stopped():
            self._load()
        if self._device.needs_warm_up(
            has_run=self._has_run, reloaded=self._reloaded, streams=not self._config.synthetic_data
        ):
            self._session.run(self._stepio)
        self._session.run(self._stepio)
        self._has_run, self._reloaded = True, False
        # Reading runs a device program, so it cannot wait until another engine is loaded.
        self._counts = {name: self.read(name) for name in self.counters}
        if not self._asked_rate:
            self._origin, self._asked_rate = with_clock_rate(self._origin), True

    def _load(self) -> None:
        if self._session is None:
            raise closed(self._label)
        if self._device.offline:
            raise Unsuited("compiled only")
        pool = self._device.pool
        handle = self._device.attach(self, self._shape)
        if handle is not self._handle:
            self._move_to(handle)
        elif self._put_off:
            self._note_device(handle)  # only an attached device knows its driver
        self._put_off = False
        if pool.loaded is not self:
            pool.loaded, self._reloaded = None, True
            # PopART reloads by itself after another session, but not after a detach, and in
            # neither case does it send the weights again.
            self._session.loadEngineAndConnectStreams()
            self._session.weightsFromHost()
            # The host has no seed to set, and its results say so.
            if self._config.seed is not None and self._device.kind == "ipu":
                self._session.setRandomSeed(self._config.seed)
            pool.loaded = self

    def _move_to(self, handle: Any) -> None:
        """Another process has taken the IPUs that the session was made for."""
        if hasattr(self._session, "_setDeviceInfo"):
            self._session._setDeviceInfo(handle)
        else:  # PopART gives a training session no way to change its device
            self._compile(handle)
        self._note_device(handle)

    def _training_arguments(self) -> dict[str, Any]:
        if self._training is None:
            return {}
        loss = self._training.loss or self._graph.anchors[0]
        return {"loss": loss, "optimizer": self._training.optimizer}


def _host_copies() -> float:
    # This loads ONNX Runtime, which is unwanted on an IPU.
    from cyclecheck.ort.sessions import COMPILE_COPIES

    return COMPILE_COPIES
