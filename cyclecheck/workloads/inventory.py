"""The operators of a graph, which an inventory and a profile both list.

This module imports `onnx`, so import it only once a device is chosen.
"""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Iterable, Mapping

import onnx
from onnx.helper import make_tensor, make_tensor_value_info

from cyclecheck.results.inventory import Operator, bounded, pack
from cyclecheck.workloads.graph import Graph
from cyclecheck.workloads.inputs import Array

_SHAPE_LIKE_ELEMENTS = 64  # inference reads no larger constant


def inventory_of(graph: Graph) -> str | None:
    return bounded(pack(operators_of(graph)))


def working_nodes(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """One for each operator, in order. A Constant is a weight by another name."""
    return [node for node in model.graph.node if node.op_type != "Constant"]


def operators_of(graph: Graph) -> list[Operator]:
    types = _types(graph.outline, graph.batch)
    sizes = {name: _size(tensor) for name, tensor in types.items()}

    def listed(names: Iterable[str]) -> str:
        return ", ".join(sizes.get(name, "?") for name in names if name)

    operators = []
    for node in working_nodes(graph.outline):
        element = next((types[name].elem_type for name in node.output if name in types), 0)
        shapes = f"{listed(node.input)} -> {listed(node.output)}"
        if element not in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.FLOAT):
            shapes += f" {onnx.TensorProto.DataType.Name(element).lower()}"
        if inside := _nodes_inside(node):
            shapes += f", around {inside} nodes"
        scope, slash, leaf = str(node.name).lstrip("/").rpartition("/")
        operators.append(Operator(scope + slash + (leaf or node.op_type), node.op_type, shapes))
    return operators


def _types(source: onnx.ModelProto, batch: Mapping[str, Array]) -> dict[str, onnx.TypeProto.Tensor]:
    """Inferred on an outline of the model, since inference copies all that it is given."""
    whole = source.graph
    constants = {weight.name: weight for weight in whole.initializer}
    nodes = []
    for node in whole.node:
        values = [a.t for a in node.attribute if node.op_type == "Constant" and a.name == "value"]
        constants.update(zip(node.output, values))
        nodes += [] if values else [node]
    outline = onnx.GraphProto(name="outline", node=nodes)
    for value in whole.input:
        if value.name in batch:
            element, shape = value.type.tensor_type.elem_type, batch[value.name].shape
            outline.input.append(make_tensor_value_info(value.name, element, shape))
    for name, tensor in constants.items():
        outline.input.append(make_tensor_value_info(name, tensor.data_type, list(tensor.dims)))
        if math.prod(tensor.dims) <= _SHAPE_LIKE_ELEMENTS:
            outline.initializer.append(tensor)
            outline.initializer[-1].name = name
    # Only the Builder knows the shapes of Graphcore's operators, and it has written them down.
    foreign = {name for node in nodes if node.domain not in ("", "ai.onnx") for name in node.output}
    declared = {value.name: value for value in (*whole.output, *whole.value_info)}
    outline.value_info.extend(value for name, value in declared.items() if name in foreign)
    model = onnx.helper.make_model(outline, opset_imports=source.opset_import)
    _follow_computed_shapes(model)
    with suppress(Exception):  # of many kinds, and shapes are not worth a measurement
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    known = (*model.graph.value_info, *model.graph.input)
    return {value.name: value.type.tensor_type for value in known}


def _follow_computed_shapes(model: onnx.ModelProto) -> None:
    """Inference follows a shape that the graph computes, as exports do, only from opset 14."""
    opset = next((each for each in model.opset_import if each.domain in ("", "ai.onnx")), None)
    if opset is None or not 11 <= opset.version < 14 or any(map(_nodes_inside, model.graph.node)):
        return
    opset.version = 14
    for node in model.graph.node:
        if node.op_type in ("ReduceSum", "Split", "Squeeze", "Unsqueeze"):
            for given in [a for a in node.attribute if a.name in ("axes", "split")]:
                node.input.append(f"cyclecheck/{given.name}/{node.output[0]}")
                size = [len(given.ints)]
                tensor = make_tensor(node.input[-1], onnx.TensorProto.INT64, size, given.ints)
                model.graph.initializer.append(tensor)


def _size(tensor: onnx.TypeProto.Tensor) -> str:
    sizes = [str(dim.dim_value) if dim.HasField("dim_value") else "?" for dim in tensor.shape.dim]
    return "x".join(sizes) or ("scalar" if tensor.HasField("shape") else "?")


def _nodes_inside(node: onnx.NodeProto) -> int:
    return sum(1 + _nodes_inside(inner) for each in node.attribute for inner in each.g.node)
