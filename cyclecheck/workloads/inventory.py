"""The operators of a graph, which an inventory and a profile both list.

This module imports `onnx`, so import it only once a device is chosen.
"""

from __future__ import annotations

import math
import zlib
from contextlib import suppress
from typing import Iterable, Iterator, Mapping, NamedTuple, Sequence

import onnx
from onnx.helper import make_tensor, make_tensor_type_proto, make_tensor_value_info, make_value_info

from cyclecheck.results.inventory import Operator, bounded, pack
from cyclecheck.workloads.graph import Graph
from cyclecheck.workloads.node_names import name_of
from cyclecheck.workloads.training import Training

_SHAPE_LIKE_ELEMENTS = 64  # inference reads no larger constant
_ONNX, _BUILDERS_OPSET = ("", "ai.onnx"), 10
_TYPES_NAMED = 4  # of those in a body

_Types = Mapping[str, onnx.TypeProto]
_Constants = Mapping[str, onnx.TensorProto]


class _Library(NamedTuple):
    """What a model's nodes may refer to."""

    opsets: Sequence[onnx.OperatorSetIdProto]
    functions: Mapping[tuple[str, str], onnx.FunctionProto]


def inventory_of(graph: Graph, training: Training | None = None) -> str | None:
    return bounded(pack(operators_of(graph, training)))


def working_nodes(graph: Graph, training: Training | None = None) -> list[onnx.NodeProto]:
    """One for each operator, in order."""
    return without_constants(needed(graph.outline.graph, _results(graph, training))[0])


def without_constants(nodes: Iterable[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """A Constant is a weight by another name."""
    return [node for node in nodes if node.op_type != "Constant"]


def operators_of(graph: Graph, training: Training | None = None) -> list[Operator]:
    return list(_operators(*_main_graph(graph, training)))


def types_of(graph: Graph) -> _Types:
    """Of the main graph's tensors, as far as inference can tell."""
    library, main, nodes, streams, around = _main_graph(graph, None)
    return _types(library, main, nodes, streams, _constants(main, nodes, around))


def _main_graph(
    graph: Graph, training: Training | None
) -> tuple[_Library, onnx.GraphProto, list[onnx.NodeProto], _Types, _Constants]:
    main = graph.outline.graph
    streams = {
        value.name: make_tensor_type_proto(value.type.tensor_type.elem_type, batch.shape)
        for value in main.input
        if (batch := graph.batch.get(value.name)) is not None
    }
    nodes, _ = needed(main, _results(graph, training))
    functions = {(each.domain, each.name): each for each in graph.outline.functions}
    opsets = list(graph.outline.opset_import)
    if not any(each.domain in _ONNX for each in opsets):  # as when only a callee uses ONNX
        opsets.append(onnx.helper.make_opsetid("", _BUILDERS_OPSET))
    return _Library(opsets, functions), main, nodes, streams, {}


def _results(graph: Graph, training: Training | None) -> list[str]:
    return [*graph.anchors, training.loss] if training and training.loss else [*graph.anchors]


def needed(
    graph: onnx.GraphProto, results: Iterable[str] = ()
) -> tuple[list[onnx.NodeProto], set[str]]:
    """The nodes that PopART does not prune, and the names that they read from graphs around."""
    names, nodes = set(results) or {value.name for value in graph.output}, []
    for node in reversed(graph.node):
        if not names.isdisjoint(node.output):
            nodes.append(node)
            names.difference_update(node.output)
            names.update(filter(None, node.input), *(needed(g)[1] for g in _subgraphs(node)))
    given = {value.name for value in graph.input} | {weight.name for weight in graph.initializer}
    return nodes[::-1], names - given


def _subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _operators(
    library: _Library,
    graph: onnx.GraphProto,
    nodes: Sequence[onnx.NodeProto],
    given: _Types,
    around: _Constants,
) -> Iterator[Operator]:
    constants = _constants(graph, nodes, around)
    types = _types(library, graph, nodes, given, constants)
    sizes = {name: _size(each.tensor_type) for name, each in types.items()}

    def listed(names: Iterable[str]) -> str:
        return ", ".join(sizes.get(name, "?") for name in names if name)

    for node in without_constants(nodes):
        element = next((types[n].tensor_type.elem_type for n in node.output if n in types), 0)
        shapes = f"{listed(node.input)} -> {listed(node.output)}"
        if element not in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.FLOAT):
            shapes += f" {onnx.TensorProto.DataType.Name(element).lower()}"
        if bodies := list(_bodies(library, node, types, constants)):
            shapes += f", around {_summary(bodies)}"
        yield Operator(name_of(node), node.op_type, shapes)


def _constants(
    graph: onnx.GraphProto, nodes: Sequence[onnx.NodeProto], around: _Constants
) -> _Constants:
    constants = {**around, **{weight.name: weight for weight in graph.initializer}}
    for node in nodes:
        if node.op_type == "Constant":
            constants.update(zip(node.output, (a.t for a in node.attribute if a.name == "value")))
    return constants


def _bodies(
    library: _Library, node: onnx.NodeProto, types: _Types, constants: _Constants
) -> Iterator[list[Operator]]:
    """The operators in each of a node's subgraphs, or in the model's function that it calls."""
    graphs = _subgraphs(node)
    if function := library.functions.get((node.domain, node.op_type)):
        graphs.append(body := onnx.GraphProto(node=function.node))
        body.input.extend(onnx.ValueInfoProto(name=name) for name in function.input)
        body.output.extend(onnx.ValueInfoProto(name=name) for name in function.output)
        others = {key: each for key, each in library.functions.items() if each is not function}
        library = library._replace(functions=others)  # a damaged one may call itself
    for body in graphs:
        nodes, reads = needed(body)
        given = {name: types[name] for name in reads if name in types}
        given.update((v.name, types[n]) for v, n in zip(body.input, node.input) if n in types)
        given.update((v.name, v.type) for v in body.input if v.type.tensor_type.HasField("shape"))
        around = {name: constants[name] for name in reads if name in constants}
        yield list(_operators(library, body, nodes, given, around))


def _summary(bodies: Sequence[Sequence[Operator]]) -> str:
    """Some types for a person, and a checksum of every type and shape."""
    kinds = sorted({each.type for body in bodies for each in body}) or ["nothing"]
    named = ", ".join(kinds[:_TYPES_NAMED]) + ", ..." * (len(kinds) > _TYPES_NAMED)
    content = sorted(sorted((each.type, each.shapes) for each in body) for body in bodies)
    return f"{named} ({zlib.crc32(ascii(content).encode()):08x})"


def _types(
    library: _Library,
    graph: onnx.GraphProto,
    nodes: Sequence[onnx.NodeProto],
    given: _Types,
    constants: _Constants,
) -> _Types:
    """Inferred on an outline of the graph, since inference copies all that it is given."""
    nodes = [n for n in nodes if n.op_type != "Constant" or n.output[0] not in constants]
    outline = onnx.GraphProto(name="outline", node=nodes)
    outline.input.extend(make_value_info(n, t) for n, t in given.items() if n not in constants)
    for name, tensor in constants.items():
        outline.input.append(make_tensor_value_info(name, tensor.data_type, list(tensor.dims)))
        if math.prod(tensor.dims) <= _SHAPE_LIKE_ELEMENTS:
            outline.initializer.append(tensor)
            outline.initializer[-1].name = name
    # Only the Builder knows the shapes of Graphcore's operators, and it has written them down.
    foreign = {name for node in nodes if node.domain not in _ONNX for name in node.output}
    declared = {value.name: value for value in (*graph.output, *graph.value_info)}
    outline.value_info.extend(value for name, value in declared.items() if name in foreign)
    model = onnx.helper.make_model(outline, opset_imports=library.opsets)
    _follow_computed_shapes(model)
    with suppress(Exception):  # of many kinds, and shapes are not worth a measurement
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    return {value.name: value.type for value in (*model.graph.value_info, *model.graph.input)}


def _follow_computed_shapes(model: onnx.ModelProto) -> None:
    """Inference follows a shape that the graph computes, as exports do, only from opset 14."""
    opset = next((each for each in model.opset_import if each.domain in _ONNX), None)
    if opset is None or not 11 <= opset.version < 14 or any(map(_subgraphs, model.graph.node)):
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
