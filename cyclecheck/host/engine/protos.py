"""Reading ONNX models, and the names under which PopART annotates them."""

from __future__ import annotations

from math import inf
from typing import Any, Iterable, Iterator

import onnx

from cyclecheck.host.exceptions import popart_exception
from cyclecheck.weights import Weights

GRAPHCORE = "ai.graphcore"
DEFAULT_OPSET = 10

VIRTUAL_GRAPH = "__ipu_number"
PIPELINE_STAGE = "__pipeline_stage"
DEBUG_ID = "__debug_info_id"
STRIDED_GROUPS = "__strided_groups"  # The host's own, for an option of the session.

# Model metadata, under "<key>/<input>".
TILE_SET = "__tile_set"
EXCHANGE_STRATEGY = "__exchange_strategy"
STREAM_MODE = "__replicated_stream_mode"

_SHAPE_LIKE_ELEMENTS = 64


def load_model(source: bytes | str) -> onnx.ModelProto:
    """Load a model from its bytes or from the file of that name."""
    if not isinstance(source, (bytes, str)):
        raise TypeError(f"incompatible function arguments: a model is bytes or str: {source!r}")
    try:
        model = onnx.load(source) if isinstance(source, str) else onnx.load_from_string(source)
    except Exception as error:  # Each version of onnx and of protobuf has errors of its own.
        raise _unreadable(source) from error
    if not model.HasField("graph"):
        raise _unreadable(source)
    return model


def load_outline(source: bytes | str, weights: Weights) -> onnx.ModelProto:
    """Likewise, with the data of its large tensors left in `weights`."""
    whole = source if isinstance(source, bytes) else load_model(source).SerializeToString()
    try:
        return load_model(weights.outline(whole, deepest=inf))
    except (ValueError, RecursionError, popart_exception) as error:
        raise _unreadable(source) from error


def _unreadable(source: bytes | str) -> popart_exception:
    return popart_exception(
        f"Failed to load a ModelProto from the string {source[:200]!r}.\nCheck that it is either a "
        "valid path to an existing onnx model file, or is a valid onnx ModelProto string."
    )


def onnx_opset(model: onnx.ModelProto) -> int | None:
    return next((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), None)


def import_onnx(model: onnx.ModelProto) -> None:
    """A model of Graphcore's operators alone names no version of ONNX, and gets the default."""
    if onnx_opset(model) is None:
        model.opset_import.add(domain="", version=DEFAULT_OPSET)


def make_attribute(name: str, value: Any) -> onnx.AttributeProto:
    """ONNX cannot tell the type of an empty list, which to PopART is one of integers."""
    if isinstance(value, (list, tuple)) and not value:
        return onnx.AttributeProto(name=name, type=onnx.AttributeProto.INTS)
    return onnx.helper.make_attribute(name, value)


def integer_attribute(node: onnx.NodeProto, name: str) -> int | None:
    return next((attribute.i for attribute in node.attribute if attribute.name == name), None)


def is_built(node: onnx.NodeProto) -> bool:
    """Whether a Builder made the node: PopART's and the host's both mark every operator."""
    return integer_attribute(node, DEBUG_ID) is not None


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def uses_graphcore(nodes: Iterable[onnx.NodeProto]) -> bool:
    return any(node.domain == GRAPHCORE for node in walk(nodes))


def walk(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """The nodes, and those in their subgraphs."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from walk(attribute.g.node)


def defined(graph: onnx.GraphProto) -> set[str]:
    """The names that a graph brings into being."""
    given = {value.name for value in graph.input} | {weight.name for weight in graph.initializer}
    return given.union(*(node.output for node in graph.node))


def reads(node: onnx.NodeProto) -> set[str]:
    """The names that a node reads, itself or from within its subgraphs."""
    names = set(node.input)
    for graph in subgraphs(node):
        used = {output.name for output in graph.output}.union(*map(reads, graph.node))
        names |= used - defined(graph)
    return names - {""}


def declare(tensor: onnx.TensorProto) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, list(tensor.dims))


def declarations(graph: onnx.GraphProto) -> dict[str, onnx.ValueInfoProto]:
    untyped = [onnx.ValueInfoProto(name=name) for node in graph.node for name in node.output]
    weights = map(declare, graph.initializer)
    values = [*untyped, *weights, *graph.value_info, *graph.output, *graph.input]
    return {value.name: value for value in values}


def constants(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    nodes = (node for node in graph.node if node.op_type == "Constant")
    values = {node.output[0]: a.t for node in nodes for a in node.attribute if a.name == "value"}
    return {**values, **{weight.name: weight for weight in graph.initializer}}


def infer_types(
    nodes: Iterable[onnx.NodeProto],
    inputs: Iterable[onnx.ValueInfoProto],
    constants: Iterable[onnx.TensorProto],
    opsets: Iterable[onnx.OperatorSetIdProto],
) -> dict[str, onnx.ValueInfoProto]:
    """Declarations for as many tensors as ONNX can work out."""
    # Inference copies its model twice. It reads only constants that could be shapes or axes.
    declared = {value.name: value for value in inputs}
    small = []
    for constant in constants:
        declared[constant.name] = declare(constant)
        if len(constant.dims) <= 1 and sum(constant.dims) <= _SHAPE_LIKE_ELEMENTS:
            small.append(constant)
    graph = onnx.helper.make_graph(list(nodes), "types", list(declared.values()), [], small)
    model = onnx.helper.make_model(graph, opset_imports=list(opsets))
    try:
        inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise popart_exception(str(error)) from None
    return {**declared, **{value.name: value for value in inferred}}
