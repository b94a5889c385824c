"""The double's devices and sessions. The Builder, options and their checks are the host runtime's.

Its counts are made up from the graph, and test nothing but the code around them. Where the SDK
would go on with stale or garbage data, the double raises.
"""

import copy
import hashlib
import json
import math
from collections import Counter
from enum import Enum
from pathlib import Path

import ipu_machine as machine
import ipu_memory
import ipu_programs as programs
import ipu_reports as reports
import onnx

from cyclecheck import host
from cyclecheck.host import *  # noqa: F403

del set_clock  # noqa: F821  (the host's one addition to PopART's API)


def versionString():
    return "3.4.0 (double)"


_PRODUCTS = ("MatMul", "Gemm", "Conv")
_ITEM_BYTES = {onnx.TensorProto.FLOAT16: 2, onnx.TensorProto.INT8: 1, onnx.TensorProto.UINT8: 1}

RecoveryAction = Enum("RecoveryAction", "IPU_RESET LINK_RESET PARTITION_RESET FULL_RESET")


class OutOfMemoryException(host.popart_exception):
    def __init__(self, e):
        super().__init__(str(e))
        self.error = e

    def getSummaryReport(self):
        return self.error.getSummaryReport()

    def getProfilePath(self):
        return self.error.getProfilePath()


class _OutOfMemoryError:
    """What PopART's exception wraps. It is no exception itself."""

    def __init__(self, overflow):
        self._text, self._path = overflow.args

    def __str__(self):
        return self._text

    def getProfilePath(self):
        return self._path

    def getSummaryReport(self):
        if not self._path:
            raise host.popart_exception("Need to set the 'debug.allowOutOfMemory' engine option")
        return f"Memory Usage: {len(Path(self._path).read_text())}"


class DeviceInfo:
    type = host.DeviceType.Ipu
    ipuVersion = "ipu2"

    def __init__(self, first, count, tiles, connectionType):
        self.id, self.driverIds = 100 * (count - 1) + first, list(range(first, first + count))
        self.numIpus, self.tilesPerIPU = count, tiles or machine.TILES
        self.connectionType = connectionType
        self._locks = None
        self._most_recently_loaded = None  # PopART's belief, which outlives a detach
        self._holds = None  # the truth
        self._faulted = False

    @property
    def isAttached(self):
        return self._locks is not None

    @property
    def version(self):
        return "1.3.0" if self.isAttached else "<unknown-ipu-unattached>"

    def attach(self):
        if not self.isAttached:
            self._locks = machine.lock(self.driverIds)
            if self.isAttached:
                machine.log("attach", ipus=self.driverIds)
        return self.isAttached

    def detach(self):
        if self.isAttached:
            machine.log("detach", ipus=self.driverIds)
            machine.unlock(self._locks)
        self._locks = self._holds = None
        self._faulted = False

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.detach()


class _OfflineDevice(DeviceInfo):
    type = host.DeviceType.OfflineIpu
    version = "<offline-ipu>"

    def __init__(self, count, ipuVersion):
        super().__init__(0, count, 1216 * (ipuVersion == "ipu1"), host.DeviceConnectionType.Never)
        self.ipuVersion = ipuVersion

    def attach(self):
        raise host.popart_exception("Cannot attach to offline device")

    def detach(self):
        raise host.popart_exception("Cannot detach from offline device")


class DeviceManager:
    def enumerateDevices(
        self,
        pattern=host.SyncPattern.Full,
        numIpus=1,
        deviceType=host.DeviceType.Ipu,
        connectionType=host.DeviceConnectionType.Always,
        tilesPerIPU=0,
    ):
        if not isinstance(pattern, host.SyncPattern):
            raise TypeError("enumerateDevices(): incompatible function arguments")
        machine.start_driver()
        firsts = range(0, machine.IPUS - numIpus + 1, numIpus)
        return [DeviceInfo(first, numIpus, tilesPerIPU, connectionType) for first in firsts]

    def tryAcquireAvailableDevice(
        self,
        numIpus=1,
        tilesPerIpu=0,
        pattern=host.SyncPattern.Full,
        connectionType=host.DeviceConnectionType.Always,
        selectionCriterion=host.DeviceSelectionCriterion.First,
    ):
        if numIpus & (numIpus - 1):
            raise host.popart_exception("The number of IPUs requested must be a power of two")
        devices = self.enumerateDevices(
            pattern, numIpus, DeviceInfo.type, connectionType, tilesPerIpu
        )
        on_demand = connectionType == host.DeviceConnectionType.OnDemand
        return next((device for device in devices if on_demand or device.attach()), None)

    def createOfflineIPUDevice(self, opts):
        count = host.DeviceManager().createOfflineIPUDevice(opts).numIpus
        version = opts.get("ipuVersion", "ipu2")
        if version not in ("ipu1", "ipu2", "ipu21"):
            raise host.poplar_exception(f"Unknown IPU architecture '{version}'")
        machine.log("offline", **opts)
        return _OfflineDevice(count, version)


class PyStepIO:
    def __init__(self, inputs, outputs):
        host.PyStepIO(inputs, outputs)
        self.inputs = inputs


class ConstSGD(host.ConstSGD):
    def __init__(self, learning_rate, weight_decay=0.0, loss_scaling=1.0, clip_norm_settings=()):
        self._compiled_in = learning_rate, weight_decay


class _Session:
    _optimizer = None
    _accumulation = 1

    def __init__(
        self,
        fnModel,
        dataFlow,
        deviceInfo,
        inputShapeInfo=None,
        patterns=None,
        userOptions=None,
        name="inference",
    ):
        self._options = options = copy.deepcopy(userOptions or host.SessionOptions())
        stand_in = host.DeviceManager().acquireAvailableDevice(
            deviceInfo.numIpus, deviceInfo.tilesPerIPU
        )
        self._model, self._flow = onnx.load_from_string(fnModel), dataFlow
        self._bias_names = _fuse_biases(self._model.graph)
        if self._bias_names:
            fnModel = self._model.SerializeToString()
        self._checked = host.InferenceSession(
            fnModel, dataFlow, stand_in, inputShapeInfo, patterns, self._forward_options()
        )
        self._device, self._name = deviceInfo, name
        self._streamed = options.syntheticDataMode == host.SyntheticDataMode.Off
        weights = {tensor.name for tensor in self._model.graph.initializer}
        self._inputs = [v.name for v in self._model.graph.input if v.name not in weights]
        self._needs_weights = bool(weights) and self._streamed
        self._ids = self._counts = None
        self._has_run = False

    def prepareDevice(self, loadEngine=True):
        self._checked.prepareDevice(loadEngine=False)
        for name in self._inputs:
            if (kind := self._checked.getInfo(name).data_type()) in ("INT64", "UINT64", "DOUBLE"):
                raise host.popart_exception(f"The data type {kind} is not supported in Poplar")
        self._ids = self._compile()
        if loadEngine:
            self.loadEngineAndConnectStreams()

    def initAnchorArrays(self):
        if self._ids is None and self._options.enableEngineCaching:
            raise host.popart_runtime_error("There is no executable before prepareDevice().")
        return self._checked.initAnchorArrays()

    def loadEngineAndConnectStreams(self):
        if isinstance(self._device, _OfflineDevice):
            raise host.popart_runtime_error("Trying to load an engine on an offline device")
        if not self._device.isAttached:
            raise host.poplar_exception("Cannot load an engine on a device that is not attached.")
        self._device._most_recently_loaded = self._device._holds = self
        self._counts, self._has_weights, self._warm = None, False, False

    def weightsFromHost(self):
        self._take_device()
        self._has_weights = True

    def setRandomSeed(self, seedValue):
        if type(seedValue) is not int or not 0 <= seedValue < 2**64:
            raise TypeError("setRandomSeed(): incompatible function arguments")
        self._take_device()
        machine.log("seed", seed=seedValue)

    def run(self, stepio, debugName=""):
        if isinstance(self._device, _OfflineDevice):
            raise host.popart_runtime_error("Offline IPU device is not configured for execution")
        self._take_device()
        if self._device._faulted or machine.run_faults():
            self._device._faulted = True
            host.poplar_recoverable_runtime_error.recoveryAction = RecoveryAction.IPU_RESET
            raise host.poplar_recoverable_runtime_error("A tile took a parity error.")
        if self._needs_weights and not self._has_weights:
            raise AssertionError("The engine was loaded again, and its weights were not.")
        if self._options.useHostCopyOps and not self._streamed:
            raise host.poplar_runtime_error("A stream is not connected.")
        for name in self._inputs if self._streamed else stepio.inputs:
            self._check_input(name, stepio.inputs[name])
        machine.log("run", batches=self._flow.batchesPerStep(), ipus=self._device.driverIds)
        self._counts = self._made_up_counts()
        self._warm = self._has_run = True

    def getCycleCount(self, id=""):
        if not self._has_run:
            raise host.popart_runtime_error("Must call run before getCycleCount.")
        if not self._options.instrumentWithHardwareCycleCounter:
            raise host.popart_runtime_error(
                "SessionOption 'instrumentWithHardwareCycleCounter' must be set to true in order "
                "to measure cycle count"
            )
        if id not in self._ids:
            raise host.popart_runtime_error(f"Invalid id for cycle counter, '{id}'.")
        if self._device._holds is not self or self._counts is None:
            raise AssertionError("A counter was read after its engine had left the device.")
        return self._counts[id]

    def _forward_options(self):
        return self._options

    def _take_device(self):
        if self._device._most_recently_loaded is not self:
            self.loadEngineAndConnectStreams()
        if self._device._holds is not self:
            raise host.poplar_exception("The device was detached since this engine was loaded.")

    def _check_input(self, name, array):
        info = self._checked.getInfo(name)
        expected = self._flow.batchesPerStep() * self._checked.replicationFactor * info.nelms()
        if array.size != expected * self._accumulation or array.dtype != info.data_type_lcase():
            raise host.popart_runtime_error(f"Unexpected input elements for Tensor {name}.")

    def _compile(self):
        """The counter ids: from the cache if it has this executable, whatever its counters."""
        options = self._options
        hashed = (self._flow.batchesPerStep(), self._device.numIpus, options.numIOTiles)
        engine = dict(options.engineOptions)  # the report's directory too
        key = _hash([*_structure(self._model.graph), hashed, engine, self._plan(), self._optimizer])
        constants = _hash([tensor.SerializeToString() for tensor in self._model.graph.initializer])
        cached = Path(options.cachePath, f"{key}.popef")
        if options.enableEngineCaching and cached.exists():
            ids, compiled_in = json.loads(cached.read_text())
            assert compiled_in == constants, "The cached executable has another model's constants."
            reports.restore(engine, self._name, options.cachePath, key)
            return ids
        machine.log(
            "compile",
            batches=self._flow.batchesPerStep(),
            io_tiles=options.numIOTiles * (options.virtualGraphMode != host.VirtualGraphMode.Off),
            engine_options=dict(options.engineOptions),
        )
        memory = ipu_memory.lay_out(self._tensors(), self._plan(), reports.instruments(engine))
        try:
            reports.compiled(engine, self._name, options.cachePath, key, memory)
        except reports.Overflow as overflow:
            raise OutOfMemoryException(_OutOfMemoryError(overflow)) from None
        except FileNotFoundError as error:
            raise host.popart_exception(str(error)) from None
        ids = self._counter_ids()
        if options.enableEngineCaching:
            _write(cached, json.dumps([ids, constants]))
        return ids

    def _plan(self):
        options = self._options
        proportion = dict(options.matmulOptions).get("availableMemoryProportion", 0.6)
        return ipu_memory.Plan(
            ipus=self._device.numIpus // self._checked.replicationFactor,
            tiles=self._device.tilesPerIPU,
            batches=self._flow.batchesPerStep(),
            training=self._optimizer is not None,
            proportion=float(proportion),
            half_partials=options.partialsTypeMatMuls == "half",
            recomputes=options.autoRecomputation != host.RecomputationType.NoRecompute,
        )

    def _tensors(self):
        """Placed as the nodes are, or under automatic placement in equal runs of nodes."""
        graph, sized = self._model.graph, self._checked.getAllTensorIds()
        weights = {
            each.name: math.prod(each.dims) * _ITEM_BYTES.get(each.data_type, 4)
            for each in graph.initializer
        }
        automatic = self._options.virtualGraphMode == host.VirtualGraphMode.Auto
        ipus, unplaced = self._plan().ipus, set(self._inputs)
        for index, node in enumerate(graph.node):
            ipu = index * ipus // len(graph.node) if automatic else _ipu_of(node) % ipus
            for name in node.input:
                if name in weights:
                    yield ipu_memory.Tensor(name, "weight", weights.pop(name), ipu)
                elif name in unplaced:
                    unplaced.remove(name)
                    yield ipu_memory.Tensor(
                        name, "input", self._checked.getInfo(name).nbytes(), ipu
                    )
            kind = "product" if node.op_type in _PRODUCTS else "activation"
            for name in sized.intersection(node.output[:1]):
                yield ipu_memory.Tensor(name, kind, self._checked.getInfo(name).nbytes(), ipu)

    def _counter_ids(self):
        options, wanted = self._options, self._options.hardwareInstrumentations
        ids = [""] if host.Instrumentation.Outer in wanted else []
        looped = not (options.enablePipelining or options.enableExplicitMainLoops)
        if host.Instrumentation.Inner in wanted and looped:
            ipus = self._device.numIpus // self._checked.replicationFactor
            ids += [f"inner_ipu_{ipu}" for ipu in range(ipus)]
        return ids if options.instrumentWithHardwareCycleCounter else []

    def _made_up_counts(self):
        stages, ops = Counter(), []
        sized, callees, plan = self._checked.getAllTensorIds(), {}, self._plan()

        def shape(name):
            return tuple(self._checked.getInfo(name).shape()) if name in sized else name

        for node in self._model.graph.node:
            ipu = _ipu_of(node)
            for op in _ops(node, callees):
                output = op.output[0]
                elements = self._checked.getInfo(output).nelms() if output in sized else 0
                cycles = 100 + 40 * elements // self._device.tilesPerIPU
                if op.op_type in _PRODUCTS:
                    cycles = round(cycles * plan.product_cost)
                code = ipu, op.op_type, *map(shape, [*op.input, *op.output])
                ops += [programs.of_node(op.name, op.op_type, code, cycles)] * plan.passes
                if op.op_type in programs.CONVOLUTIONS and any(op.input[2:]):
                    name = self._bias_names.get((op.name, output), "")
                    ops += programs.bias(name, training=plan.training)
                stages[ipu] += cycles
        schedule, iterations = self._schedule(ops), self._flow.batchesPerStep()
        engine, outlined = self._options.engineOptions, self._options.enableOutlining
        reports.ran(dict(engine), self._name, schedule, iterations, outlined=outlined)
        compute = max(stages.values()) if self._options.enablePipelining else sum(stages.values())
        tensors = [*self._inputs, *self._flow.anchors()] if self._streamed else []
        io = sum(self._checked.getInfo(name).nbytes() for name in tensors) // 8
        batch = round(machine.SLOWDOWN * (max(compute, io) if self._overlaps() else compute + io))
        batch *= plan.passes * self._accumulation
        outer = machine.outer_count(batch * iterations, streamed=self._streamed, warm=self._warm)
        return {id: batch if id else outer for id in self._ids}

    def _schedule(self, ops):
        """With the ops that PopART adds between those of the nodes."""
        graph, training = self._model.graph, self._optimizer is not None
        made_on = {name: _ipu_of(node) for node in graph.node for name in node.output}
        reads = [(n, _ipu_of(node)) for node in graph.node for n in node.input if n in made_on]
        crossing = {(name, ipu) for name, ipu in reads if made_on[name] != ipu}
        pipelined = self._options.enablePipelining
        ops = ops + programs.crossings(len(crossing), pipelined=pipelined, training=training)
        if not training:
            return programs.Schedule(ops)
        readers = Counter(name for name, _ in reads)
        ops += [programs.gradient_sum(name) for name, count in readers.items() if count > 1]
        replicas = self._checked.replicationFactor
        return programs.scheduled(ops, len(graph.initializer), self._accumulation, replicas)

    def _overlaps(self):
        settings = {entry.key: entry.value for entry in self._model.metadata_props}
        inputs = [
            settings.get(f"{key}/{name}") == "1"
            for name in self._inputs
            for key in ("__tile_set", "__exchange_strategy")
        ]
        anchors = [
            (art.tileSet(), art.exchangeStrategy())
            == (host.TileSet.IO, host.ExchangeStrategy.OverlapInnerLoop)
            for art in map(self._flow.art, self._flow.anchors())
        ]
        return self._options.numIOTiles and all(inputs + anchors)


class InferenceSession(_Session):
    def _setDeviceInfo(self, device):
        old = self._device
        assert (device.numIpus, device.tilesPerIPU) == (old.numIpus, old.tilesPerIPU)
        self._device = device


class TrainingSession(_Session):
    def __init__(
        self,
        fnModel,
        dataFlow,
        loss,
        optimizer,
        deviceInfo,
        inputShapeInfo=None,
        patterns=None,
        userOptions=None,
        name="training",
    ):
        if not (isinstance(loss, str) and isinstance(optimizer, host.Optimizer)):
            raise TypeError("__init__(): incompatible constructor arguments")
        super().__init__(fnModel, dataFlow, deviceInfo, inputShapeInfo, patterns, userOptions, name)
        if self._checked.getInfo(loss).nelms() > 1:
            raise host.popart_exception(f"Loss tensor, '{loss}', must be a scalar tensor")
        self._optimizer = type(optimizer).__name__, vars(optimizer)
        self._accumulation = self._options.accumulationFactor
        self._needs_weights = bool(self._model.graph.initializer)
        if self._options.enablePipelining:
            self._check_depth()

    def _check_depth(self):
        """The backward pass has stages too."""
        stages = 2 * len(set(map(_ipu_of, self._model.graph.node))) - 1
        loop, depth = "batchesPerStep", self._flow.batchesPerStep()
        if self._options.enableGradientAccumulation:
            loop, depth = "gradient accumulation factor", self._accumulation
        if depth < stages:
            raise host.popart_exception(
                f"For pipelining, depth ({loop}) must equal at least the number of pipeline "
                f"stages ({stages})"
            )

    def _forward_options(self):
        """The host checks the forward pass, and refuses whatever belongs to training."""
        options = copy.deepcopy(self._options)
        if options.enableGradientAccumulation:
            if options.enablePipelining:  # then the accumulation fills the pipeline
                options.enablePipelining = False
            options.enableGradientAccumulation, options.accumulationFactor = False, 1
        return options


def _ipu_of(node):
    return next((a.i for a in node.attribute if a.name == "__ipu_number"), 0)


def _fuse_biases(graph):
    """The host lacks PopART's AddBias. Returns each one's name, by its convolution and output."""
    names, makers = {}, {node.output[0]: node for node in graph.node}
    for node in list(graph.node):
        for attribute in node.attribute:
            names.update(_fuse_biases(attribute.g))
        if (node.domain, node.op_type) == ("ai.graphcore", "AddBias"):
            convolution = makers[node.input[0]]
            assert len(convolution.input) == 2, "The bias would be added twice."
            assert _ipu_of(node) == _ipu_of(convolution), "The bias is on another IPU."
            convolution.input.append(node.input[1])
            convolution.output[0] = node.output[0]
            names[convolution.name, node.output[0]] = node.name
            graph.node.remove(node)
    return names


def _ops(node, callees):
    """A body's ops have only their own nodes' names, and a callee is built once for each name."""
    yield node
    for attribute in node.attribute:
        body = attribute.g
        if attribute.name == "callee":
            body = callees.setdefault(body.name, body)
        for inner in body.node:
            yield from _ops(inner, callees)


def _structure(graph):
    """What PopART's hash sees: operators, shapes and the names of subgraphs, but no values."""
    yield [value.SerializeToString() for value in graph.input]
    for node in graph.node:
        yield node.op_type, list(node.input), list(node.output)
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield attribute.g.name, list(_structure(attribute.g))
            elif not (attribute.HasField("t") or attribute.name.startswith("__debug_")):
                yield attribute.SerializeToString()


def _hash(parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
