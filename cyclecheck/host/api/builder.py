"""Building an ONNX model a node at a time, under the names that PopART would give."""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections import ChainMap
from pathlib import Path
from typing import Any, Iterable, Mapping, Sequence

import numpy as np
import onnx
from onnx import numpy_helper

from cyclecheck.host.api.annotator import Annotator
from cyclecheck.host.api.graphcore import AiGraphcore
from cyclecheck.host.api.operators import OPSETS, Opset
from cyclecheck.host.api.windows import check_window
from cyclecheck.host.dataflow import InputSettings
from cyclecheck.host.engine import protos
from cyclecheck.host.engine.expander import UnknownTensor
from cyclecheck.host.engine.lowering import Lowering
from cyclecheck.host.exceptions import popart_exception
from cyclecheck.host.sdk_only import SdkOnly
from cyclecheck.host.tensorinfo import Array, TensorInfo, to_onnx

__all__ = ["Builder", "defaultAiGraphcoreOpset", "defaultAiOnnxMlOpset", "defaultAiOnnxOpset"]

defaultAiOnnxOpset = protos.DEFAULT_OPSET
defaultAiOnnxMlOpset = 1
defaultAiGraphcoreOpset = 1

# PopART numbers graphs through the process, so one workload never serialises the same way twice.
_graph_numbers = itertools.count()


def _opset(version: int) -> Any:
    return property(lambda builder: builder._select(version))


class Builder(Annotator):
    aiOnnxOpset6, aiOnnxOpset7, aiOnnxOpset8 = _opset(6), _opset(7), _opset(8)
    aiOnnxOpset9, aiOnnxOpset10, aiOnnxOpset11 = _opset(9), _opset(10), _opset(11)

    aiGraphcore = aiGraphcoreOpset1 = property(AiGraphcore)

    aiOnnxMlOpset1 = SdkOnly()
    checkpointOutput = SdkOnly()
    commGroup = SdkOnly()
    customOp = SdkOnly()
    embedReplicationFactor = SdkOnly()
    getRecomputeOutputInBackwardPass = SdkOnly()
    getTrainableTensorIds = SdkOnly()
    outlineAttributes = SdkOnly()
    outputTensorLocation = SdkOnly()
    recomputeOutput = SdkOnly()
    recomputeOutputInBackwardPass = SdkOnly()
    saveInitializersExternally = SdkOnly()
    setEnableConvDithering = SdkOnly()
    setSerializeMatMul = SdkOnly()

    def __init__(
        self,
        modelProtoOrFilename: bytes | str | None = None,
        opsets: Mapping[str, int] | None = None,
    ) -> None:
        name = f"BuilderGraph_{next(_graph_numbers)}"
        if modelProtoOrFilename is None:
            self._model = onnx.ModelProto(ir_version=4, graph=onnx.GraphProto(name=name))
        else:
            self._model = protos.load_model(modelProtoOrFilename)
            _check(self._model)
        super().__init__(self._model.graph)
        self._version = _chosen_version(opsets) if opsets else None
        # A subgraph's builder adds a map of its own to its parent's, and shares its names.
        self._types = ChainMap(protos.declarations(self._graph))
        self._constants = ChainMap(protos.constants(self._graph))
        self._names = dict.fromkeys(self._types, 0)
        self._parameters = list(self._graph.input)

    @property
    def aiOnnx(self) -> Opset:
        return self._select(self._version or defaultAiOnnxOpset)

    def aiOnnxOpsetVersion(self, version: int) -> None:
        self._version = _chosen_version({"ai.onnx": version, "ai.graphcore": 1})

    def createSubgraphBuilder(self) -> Builder:
        child = type(self)()
        child._types, child._constants = self._types.new_child(), self._constants.new_child()
        child._names = self._names
        return child

    def setGraphName(self, name: str) -> None:
        self._graph.name = name or f"_{next(_graph_numbers)}"

    def addInputTensor(self, *args: Any, **kwargs: Any) -> str:
        """Takes `tensorInfo` or `dataType, shape`; then `settings` or not; then `debugContext`."""
        first = args[0] if args else kwargs.get("tensorInfo")
        add = self._add_input if isinstance(first, TensorInfo) else self._add_input_by_type
        if len(args) > 1 and isinstance(args[-1], str):
            args, kwargs = args[:-1], {**kwargs, "debugContext": args[-1]}
        return add(*args, **kwargs)

    def addInitializedInputTensor(self, initVal: Array, debugContext: str = "") -> str:
        array = np.asarray(initVal)
        name = self._new_name(debugContext or "init_input")
        self._declare_input(to_onnx(name, TensorInfo(array)))
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        self._constants[name] = self._graph.initializer[-1]
        return name

    def addUntypedInputTensor(self, debugContext: str = "") -> str:
        if len(self._types.maps) == 1:
            raise popart_exception("Can not add untyped tensors to the top-level graph.")
        name = self._new_name(debugContext or "input")
        self._declare_input(onnx.ValueInfoProto(name=name))
        return name

    def addInputTensorFromParentGraph(self, tensorId: str) -> None:
        """An ONNX subgraph sees its parent's tensors without declaring them. A callee does not."""
        if tensorId not in self._types.parents:
            raise popart_exception(
                f"Failed to add unrecognised Tensor {tensorId} from higher scope"
            )
        self._parameters.append(self._types[tensorId])

    def addOutputTensor(self, outputName: str) -> None:
        self._graph.output.append(self._types.get(outputName, onnx.ValueInfoProto(name=outputName)))

    def reshape_const(
        self, aiOnnx: Opset, args: Sequence[str], shape: Iterable[int], debugContext: str = ""
    ) -> str:
        target = aiOnnx.constant(np.array(shape, np.int64), debugContext=f"{debugContext}_const")
        return str(aiOnnx.reshape([args[0], target], debugContext))

    def getModelProto(self) -> bytes:
        return bytes(self._model.SerializeToString())

    def saveModelProto(self, filename: str) -> None:
        _check(self._model)
        try:
            Path(filename).write_bytes(self.getModelProto())
        except OSError as error:
            raise popart_exception(f"Failed to open file {filename}: {error.strerror}") from None

    def getInputTensorIds(self) -> list[str]:
        return [value.name for value in self._graph.input]

    def getOutputTensorIds(self) -> list[str]:
        return [value.name for value in self._graph.output]

    def getValueTensorIds(self) -> list[str]:
        return [value.name for value in self._graph.value_info]

    def getTensorShape(self, id: str) -> list[int]:
        return [dim.dim_value for dim in self._tensor(id).shape.dim]

    def getTensorDtypeString(self, id: str) -> str:
        element = onnx.TensorProto.DataType.Name(self._tensor(id).elem_type)
        return TensorInfo(element, []).data_type_lcase()

    def isInitializer(self, id: str) -> bool:
        return any(weight.name == id for weight in self._graph.initializer)

    def _add_input(
        self, tensorInfo: TensorInfo, settings: InputSettings | None = None, debugContext: str = ""
    ) -> str:
        name = self._new_name(debugContext or "input")
        self._declare_input(to_onnx(name, tensorInfo))
        settings = settings or InputSettings()
        for key, value in {
            protos.TILE_SET: settings.tileSet(),
            protos.EXCHANGE_STRATEGY: settings.exchangeStrategy(),
            protos.STREAM_MODE: settings.replicatedStreamMode(),
        }.items():
            self._model.metadata_props.add(key=f"{key}/{name}", value=str(int(value)))
        return name

    def _add_input_by_type(
        self,
        dataType: str,
        shape: Sequence[int],
        settings: InputSettings | None = None,
        debugContext: str = "",
    ) -> str:
        """This form takes `settings` and discards them, as PopART's does."""
        if not isinstance(dataType, str):
            raise TypeError(f"addInputTensor(): incompatible function arguments: {dataType!r}")
        return self._add_input(TensorInfo(dataType, shape), None, debugContext)

    def _declare_input(self, value: onnx.ValueInfoProto) -> None:
        self._graph.input.append(value)
        self._types[value.name] = value
        self._parameters.append(value)

    def _as_callee(self) -> onnx.GraphProto:
        graph = copy.deepcopy(self._graph)
        del graph.input[:]
        graph.input.extend(self._parameters)
        return graph

    def _add_node(self, node: onnx.NodeProto, version: int, outputs: int, name: str) -> list[str]:
        """Name the node's outputs, work out their types, and add it within the current scopes."""
        for tensor in node.input:
            if tensor and tensor not in self._types:
                known = ", ".join(sorted(self._types))
                hint = f"valid tensors are {known}" if known else "there are no valid tensors yet"
                raise popart_exception(f"Unknown tensor '{tensor}' ({hint}).")
        check_window(node, self._types)
        self._import_opset(node.domain, version)
        node.output.extend(self._new_name(f"{node.op_type}:{i}") for i in range(outputs))
        if name or self._prefix:
            node.name = self._prefix + (name or node.op_type)
        if node.op_type != "Constant":
            node.attribute.append(onnx.helper.make_attribute(protos.DEBUG_ID, 0))
        lowering = Lowering(self._model.opset_import, self._types, self._constants)
        with contextlib.suppress(UnknownTensor):  # A subgraph's inputs may have no type yet.
            lowering.lower([node])
        for output in node.output:
            self._types[output] = lowering.types.get(output, onnx.ValueInfoProto(name=output))
            self._graph.value_info.append(self._types[output])
        if node.op_type == "Constant":
            node.attribute[0].t.name = node.output[0]
            self._constants[node.output[0]] = node.attribute[0].t
        node.attribute.extend(onnx.helper.make_attribute(*item) for item in self._scoped.items())
        self._graph.node.append(node)
        return list(node.output)

    def _select(self, version: int) -> Opset:
        if self._version not in (None, version):
            raise RuntimeError(
                f"Invalid opset 'aiOnnxOpset{version}' selected. "
                f"Opset for domain ai.onnx already defined as {self._version}"
            )
        self._version = version
        return Opset(self, version)

    def _import_opset(self, domain: str, version: int) -> None:
        imported = protos.onnx_opset(self._model)
        if domain:
            if all(opset.domain != domain for opset in self._model.opset_import):
                self._model.opset_import.add(domain=domain, version=version)
        elif imported is None:
            self._model.opset_import.add(domain="", version=version)
            self._model.ir_version = 3 if version <= 8 else 4
        elif imported != version:
            raise popart_exception(
                f"Invalid opset {version} used to add an operation. "
                f"Opset for domain ai.onnx already defined as {imported}"
            )

    def _new_name(self, stem: str) -> str:
        name = base = self._prefix + stem
        while name in self._names:
            self._names[base] += 1
            name = f"{base}/{self._names[base]}"
        self._names[name] = 0
        return name

    def _tensor(self, name: str) -> onnx.TypeProto.Tensor:
        if name not in self._types:
            raise popart_exception(f"{name} is not a known tensor. Must be {' '.join(self._types)}")
        return self._types[name].type.tensor_type


def _chosen_version(opsets: Mapping[str, int]) -> int:
    if opsets["ai.graphcore"] != defaultAiGraphcoreOpset:
        raise ValueError(
            f"Unsupported or unrecognized ai.graphcore version: {opsets['ai.graphcore']}"
        )
    if opsets["ai.onnx"] not in OPSETS:
        raise ValueError(f"Unsupported or unrecognized ai.Onnx version: {opsets['ai.onnx']}")
    return opsets["ai.onnx"]


def _check(model: onnx.ModelProto) -> None:
    version = protos.onnx_opset(model)
    if version is not None and version not in OPSETS:
        raise popart_exception(
            f"Encountered ONNX opset version {version}, Maximimum supported opset is {OPSETS[-1]}, "
            f"minimum {OPSETS[0]} and default {defaultAiOnnxOpset}."
        )
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError as error:
        raise popart_exception(str(error)) from None
