"""Where PopART reads a node otherwise than ONNX Runtime does: the same node in plain ONNX.

Only a Builder's nodes are rewritten, so any other model means what ONNX says. A node gains work
only if ONNX Runtime could not have run it as PopART does.
"""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.helper import make_attribute, make_node

from cyclecheck.host.engine import protos
from cyclecheck.host.tensorinfo import Array, TensorInfo

Types = Mapping[str, onnx.ValueInfoProto]
Constants = Mapping[str, onnx.TensorProto]

_INDEXES = {"tensor(int32)", "tensor(int64)"}
_AS_STRICT_AS_ONNX = {"Pad", "Slice", "Tile", "TopK"}
# ONNX Runtime's kernels: for each type of values, the types of the indices and the depth.
_ONE_HOT = {
    "FLOAT": "INT64,INT64 INT64,INT32 INT64,FLOAT INT32,INT32 INT32,FLOAT FLOAT,FLOAT",
    "INT32": "INT64,FLOAT",
    "INT64": "INT64,INT64 FLOAT,INT64",
}


def mark_strided_groups(graph: onnx.GraphProto) -> None:
    """Mark, in place, the nodes whose results `groupNormStridedChannelGrouping` changes."""
    for node in protos.walk(graph.node):
        if (node.domain, node.op_type) == (protos.GRAPHCORE, "GroupNormalization"):
            node.attribute.append(make_attribute(protos.STRIDED_GROUPS, 1))


def translate_graph(
    graph: onnx.GraphProto, version: int, types: Types, constants: Constants
) -> None:
    """Rewrite in place, given the tensors of the graphs around this one."""
    types = {**types, **protos.declarations(graph)}
    constants = {**constants, **protos.constants(graph)}
    for index in reversed(range(len(graph.node))):
        for node in translate(graph.node[index], version, types, constants):
            graph.node.insert(index, node)


def translate(
    node: onnx.NodeProto, version: int, types: Types, constants: Constants
) -> list[onnx.NodeProto]:
    """Rewrite in place, and return the nodes that have to run first, in any order."""
    if node.op_type == "Constant":  # ONNX would take an annotation, such as the IPU, for the value.
        for annotation in [a for a in node.attribute if a.name.startswith("__")]:
            node.attribute.remove(annotation)
    if not protos.is_built(node) or node.domain not in ("", "ai.onnx"):
        return []
    given = {attribute.name: attribute for attribute in node.attribute}
    for graph in protos.subgraphs(node):
        translate_graph(graph, version, types, constants)
    tensors = [types.get(name, onnx.ValueInfoProto()).type.tensor_type for name in node.input]
    if node.op_type.startswith("Reduce") and "axes" in given and not given["axes"].ints:
        # No axes means all of them to ONNX. A new axis of length 1 leaves nothing to combine.
        given["axes"].ints.append(0)
        keepdims = given["keepdims"] if "keepdims" in given else node.attribute.add()
        keepdims.CopyFrom(make_attribute("keepdims", 0))
        return [_feed(node, 0, "Unsqueeze", axes=[0])]
    if node.op_type in ("Concat", "Flatten") and "axis" in given:
        given["axis"].i = _from_front(given["axis"].i, tensors[0])
    if node.op_type == "Squeeze" and "axes" in given:
        given["axes"].ints[:] = sorted(_from_front(a, tensors[0]) for a in given["axes"].ints)
    if node.op_type in ("GRU", "LSTM", "RNN") and "hidden_size" not in given:
        sizes = [dim.dim_value for dim in tensors[2].shape.dim]
        node.attribute.extend(make_attribute("hidden_size", size) for size in sizes[-1:])
    first = []
    if node.op_type == "Resize":  # Opset 11 spells an absent roi or scales as an empty tensor.
        absent = [index for index, name in enumerate(node.input[:3]) if not name]
        first += [_feed_constant(node, index, np.zeros(0, np.float32)) for index in absent]
    elements = [onnx.TensorProto.DataType.Name(tensor.elem_type) for tensor in tensors]
    elements = [name.replace("FLOAT16", "FLOAT") for name in elements]  # ONNX Runtime widens these.
    for index, wanted in _index_types(node, version, elements).items():
        if elements[index] in (wanted, "UNDEFINED"):
            continue
        if node.input[index] in constants:  # Converted now, it is not counted, and gives a shape.
            value = numpy_helper.to_array(constants[node.input[index]])
            dtype = TensorInfo(wanted, []).data_type_lcase()
            first.append(_feed_constant(node, index, value.astype(dtype)))
        else:
            first.append(_feed(node, index, "Cast", to=onnx.TensorProto.DataType.Value(wanted)))
    return first


def _from_front(axis: int, tensor: onnx.TypeProto.Tensor) -> int:
    """PopART counts an axis from the back at any opset, and ONNX only from opset 11."""
    rank = len(tensor.shape.dim)
    return axis + rank if -rank <= axis < 0 else axis


def _index_types(node: onnx.NodeProto, version: int, elements: list[str]) -> dict[int, str]:
    """The types that ONNX Runtime needs for shapes and indexes, which on an IPU have 32 bits."""
    if node.op_type == "OneHot" and elements[2] in _ONE_HOT:
        kernels = [kernel.split(",") for kernel in _ONE_HOT[elements[2]].split()]
        nearest = min(kernels, key=lambda k: (k[0] != elements[0], k[1] != elements[1]))
        return dict(enumerate(nearest))
    if node.op_type in _AS_STRICT_AS_ONNX:
        return {}
    inputs = onnx.defs.get_schema(node.op_type, version).inputs
    return {
        index: "INT64"
        for index, (formal, element) in enumerate(zip(inputs, elements))
        if {"tensor(int64)"} <= formal.types <= _INDEXES
        and element in ("INT32", "UINT32")
        and f"tensor({element.lower()})" not in formal.types
    }


def _feed(node: onnx.NodeProto, index: int, operator: str, **attributes: Any) -> onnx.NodeProto:
    """A node that stands between `node` and one of its inputs."""
    source, node.input[index] = node.input[index], f"cyclecheck/input{index}/{node.output[0]}"
    inputs = [] if operator == "Constant" else [source]
    return make_node(operator, inputs, [node.input[index]], **attributes)


def _feed_constant(node: onnx.NodeProto, index: int, value: Array) -> onnx.NodeProto:
    return _feed(node, index, "Constant", value=numpy_helper.from_array(value))
