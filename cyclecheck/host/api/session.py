"""`InferenceSession`: build, prepare, run and read the counters, in PopART's order."""

from __future__ import annotations

import copy

from cyclecheck.host.api import devices, rules
from cyclecheck.host.api.clock import current_clock
from cyclecheck.host.api.devices import DeviceInfo
from cyclecheck.host.api.options import SessionOptions
from cyclecheck.host.api.patterns import Patterns, check_patterns
from cyclecheck.host.api.stepio import PyStepIO, anchor_arrays, check_arrays, input_arrays
from cyclecheck.host.dataflow import DataFlow
from cyclecheck.host.engine import dialect, protos
from cyclecheck.host.engine.batch import extract_batch
from cyclecheck.host.engine.compiled import compile_graph
from cyclecheck.host.engine.engine import Engine
from cyclecheck.host.engine.memory import allocate_anchors, check_memory
from cyclecheck.host.engine.program import Program
from cyclecheck.host.engine.replay import Replay, ReplayingEngine
from cyclecheck.host.engine.step import plan_step
from cyclecheck.host.enums import DeviceConnectionType, ReplicatedStreamMode, SyntheticDataMode
from cyclecheck.host.exceptions import popart_exception, popart_runtime_error, poplar_runtime_error
from cyclecheck.host.sdk_only import SdkOnly
from cyclecheck.host.tensorinfo import Array, InputShapeInfo, TensorInfo
from cyclecheck.ort.steps import Counts
from cyclecheck.weights import Weights

__all__ = ["InferenceSession"]


class InferenceSession:
    _serializeIr = SdkOnly()
    areHostWeightsInSync = SdkOnly()
    checkInplacingAmbiguity = SdkOnly()
    compileAndExport = SdkOnly()
    copyDeviceWeightsToHost = SdkOnly()
    fromIr = SdkOnly()
    getIr = SdkOnly()
    getRNGState = SdkOnly()
    getRandomSeed = SdkOnly()
    getReport = SdkOnly()
    getSerializedGraph = SdkOnly()
    getSummaryReport = SdkOnly()
    loadExecutable = SdkOnly()
    markHostWeightsInSync = SdkOnly()
    markHostWeightsOutOfSync = SdkOnly()
    modelToHost = SdkOnly()
    readWeights = SdkOnly()
    resetHostWeights = SdkOnly()
    saveExecutable = SdkOnly()
    saveVariables = SdkOnly()
    setEngineIsLoaded = SdkOnly()
    setRNGState = SdkOnly()
    setRandomSeed = SdkOnly()
    updateExternallySavedTensorLocations = SdkOnly()
    writeWeights = SdkOnly()

    _shares_graph = False
    """Set by cyclecheck's driver. In a user's program, every session compiles its own."""

    def __init__(
        self,
        fnModel: bytes | str,
        dataFlow: DataFlow,
        deviceInfo: DeviceInfo,
        inputShapeInfo: InputShapeInfo | None = None,
        patterns: Patterns | None = None,
        userOptions: SessionOptions | None = None,
        name: str = "inference",
    ) -> None:
        if deviceInfo is None:
            raise popart_exception("Must pass a valid deviceInfo to InferenceSession")
        self._weights = Weights()
        model = protos.load_outline(fnModel, self._weights)
        self._device = deviceInfo
        self._flow = flow = copy.deepcopy(dataFlow)
        self._options = options = copy.deepcopy(userOptions or SessionOptions())
        self._placements = rules.read_placements(model.graph, options)

        ipus = rules.ipus_per_replica(options, deviceInfo)
        rules.check_options(options)
        rules.check_virtual_graphs(self._placements, options, ipus)
        rules.check_pipeline(self._placements, options, ipus, flow.batchesPerStep())
        rules.check_overlap(model, flow, options)
        rules.check_reductions(model.graph)
        check_patterns(patterns or Patterns())

        if options.groupNormStridedChannelGrouping:
            dialect.mark_strided_groups(model.graph)
        dialect.translate_graph(model.graph, protos.onnx_opset(model) or 0, {}, {})
        batch = extract_batch(model, flow.anchors(), inputShapeInfo or InputShapeInfo())
        rules.check_data(batch.streams.values(), flow, options)
        modes = rules.input_settings(model, protos.STREAM_MODE)
        broadcast = {name for name, mode in modes.items() if mode == ReplicatedStreamMode.Broadcast}
        self._step = plan_step(batch, flow, rules.replica_count(options), broadcast)
        self._streamed = options.syntheticDataMode is SyntheticDataMode.Off
        self._counter_ids = rules.counter_ids(options, deviceInfo)
        self._clock = current_clock()
        self._engine: Engine | ReplayingEngine | None = None
        self._has_run = False
        self._counts: Counts | Replay | None = None

    @property
    def dataFlow(self) -> DataFlow:
        return copy.deepcopy(self._flow)

    @property
    def replicationFactor(self) -> int:
        return self._step.replicas

    @property
    def accumulationFactor(self) -> int:
        return 1

    def getInfo(self, id: str) -> TensorInfo:
        if id not in self._step.batch.tensors:
            raise popart_exception(f"No Ir::Tensor with TensorId '{id}' and a known shape")
        return self._step.batch.tensors[id]

    def getAllTensorIds(self) -> set[str]:
        return set(self._step.batch.tensors)

    def initAnchorArrays(self) -> dict[str, Array]:
        check_memory(self._step, self._streamed)
        return allocate_anchors(self._step)

    def prepareDevice(self, loadEngine: bool = True) -> None:
        if self._engine is None:
            rules.check_fit(self._placements, self._options, self._device)
            check_memory(self._step, self._streamed)
            data, inner = self._options.syntheticDataMode, "inner_ipu_0" in self._counter_ids
            program = Program(self._step, data, count_inner=inner)
            self._compiled = compile_graph(program, self._clock, share=self._shares_graph)
            self._engine = self._compiled.engine(program)
        if loadEngine:
            self.loadEngineAndConnectStreams()

    def loadEngineAndConnectStreams(self) -> None:
        if self._engine is None:
            raise popart_runtime_error(
                "Trying to load an engine but no compiled engine. "
                "Did you forget to call prepareDevice()?"
            )
        devices.load(self._device, self._engine)
        self._counts = None

    def weightsFromHost(self) -> None:
        """The weights are in the host's memory already, so this only loads the engine."""
        self._loaded_engine("weightsFromHost()")

    def weightsToHost(self) -> None:
        self._loaded_engine("weightsToHost()")

    def run(self, stepio: PyStepIO, debugName: str = "") -> None:
        if not isinstance(stepio, PyStepIO):
            raise TypeError(f"run(): incompatible function arguments: {stepio!r} is not a PyStepIO")
        if self._device.connectionType is DeviceConnectionType.Never:
            raise popart_runtime_error("Offline IPU device is not configured for execution")
        engine = self._loaded_engine("run(const IStepIO &)")
        if not self._has_run:
            check_arrays(stepio, self._step)
        self._counts = None
        if self._streamed:
            arrays = input_arrays(stepio, self._step), anchor_arrays(stepio, self._step)
        elif self._options.useHostCopyOps:
            raise poplar_runtime_error(
                "With synthetic data, PopART never connects the streams of useHostCopyOps."
            )
        else:
            arrays = {}, {}
        self._counts = engine.run(*arrays)
        self._has_run = True

    def getCycleCount(self, id: str = "") -> int:
        """A count from the last run, in the unit of the host's clock."""
        if not self._has_run:
            raise popart_runtime_error("Must call run before getCycleCount.")
        if not self._options.instrumentWithHardwareCycleCounter:
            raise popart_runtime_error(
                "SessionOption 'instrumentWithHardwareCycleCounter' must be set to true in order "
                "to measure cycle count"
            )
        if id not in self._counter_ids:
            raise popart_runtime_error(
                f"Invalid id for cycle counter, '{id}'. "
                "Make sure you have set SessionOption::hardwareInstrumentations correctly."
            )
        # On an IPU the counts are on the device, and would now be another program's memory.
        if self._counts is None or not devices.holds(self._device, self._engine):
            raise popart_runtime_error(
                "The counts of the last run are gone. Read them before detaching the device, or "
                "loading another session on it."
            )
        return self._counts.inner if id else self._counts.outer

    def _loaded_engine(self, caller: str) -> Engine | ReplayingEngine:
        if self._engine is None:
            raise popart_runtime_error(
                f"Devicex::prepare() must be called before Devicex::{caller} is called."
            )
        if not devices.holds(self._device, self._engine):
            self.loadEngineAndConnectStreams()
        return self._engine
