"""The weights of a graph, each with its shape and its bytes.

This module imports `onnx`, so import it only once a device is chosen.
"""

from __future__ import annotations

import math
import re
from typing import Iterable, Iterator, Mapping, NamedTuple

import onnx

from cyclecheck.results.inventory import Operator, bounded, pack, weight
from cyclecheck.workloads.graph import Graph
from cyclecheck.workloads.inventory import needed
from cyclecheck.workloads.training import Training

# The attributes of a Constant that are not tensors, and the type that each stands for.
_PLAIN_VALUES = {
    "value_float": onnx.TensorProto.FLOAT,
    "value_floats": onnx.TensorProto.FLOAT,
    "value_int": onnx.TensorProto.INT64,
    "value_ints": onnx.TensorProto.INT64,
    "value_string": onnx.TensorProto.STRING,
    "value_strings": onnx.TensorProto.STRING,
}
_TYPE_NAMES = {"FLOAT": "float32", "DOUBLE": "float64"}


class _Use(NamedTuple):
    name: str
    tensor: onnx.TensorProto
    scope: str  # of the node that reads it


def weights_of_graph(graph: Graph, training: Training | None = None) -> str | None:
    return bounded(pack(_weights(graph, training)))


def weight_bytes(graph: Graph) -> int:
    return sum(each.cost or 0 for each in _weights(graph, None))


def weights_by_node(graph: Graph, nodes: Iterable[onnx.NodeProto]) -> Iterator[dict[int, int]]:
    """The bytes of those that each reads, under a number that all readers of a weight share."""
    stored = dict(_stored(graph.outline.graph))
    functions = {(each.domain, each.name): each for each in graph.outline.functions}
    found: dict[str, list[_Use]] = {}
    for node in nodes:
        alone = onnx.GraphProto(node=[node])
        _, reads = needed(alone, node.output)
        around = {name: stored[name] for name in reads if name in stored}
        uses = _uses(alone, node.output, around, functions, "")
        yield {id(_first_use(use, found)): _listed(use).cost or 0 for use in uses}


def _weights(graph: Graph, training: Training | None) -> list[Operator]:
    """Those that the results depend on, in the order that they are first read."""
    results = [*graph.anchors, training.loss] if training and training.loss else graph.anchors
    functions = {(each.domain, each.name): each for each in graph.outline.functions}
    uses = _uses(graph.outline.graph, results, {}, functions, "")
    found: dict[str, list[_Use]] = {}
    return [_listed(use) for use in uses if _first_use(use, found) is use]


def _first_use(use: _Use, found: dict[str, list[_Use]]) -> _Use:
    """Each call of a subgraph has a copy of a weight, but two subgraphs may also share a name."""
    namesakes = found.setdefault(use.name, [])
    for each in namesakes:
        if each.tensor is use.tensor or each.tensor == use.tensor:
            return each
    namesakes.append(use)
    return use


def _uses(
    graph: onnx.GraphProto,
    results: Iterable[str],
    around: Mapping[str, onnx.TensorProto],
    functions: Mapping[tuple[str, str], onnx.FunctionProto],
    outer_scope: str,
) -> Iterator[_Use]:
    given = {value.name for value in graph.input}
    tensors = {name: tensor for name, tensor in around.items() if name not in given}
    tensors.update(_stored(graph))
    for node in needed(graph, results)[0]:
        scope = str(node.name).strip("/").rpartition("/")[0] or outer_scope
        yield from (_Use(name, tensors[name], scope) for name in node.input if name in tensors)
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _uses(attribute.g, (), tensors, functions, scope)
        if function := functions.get((node.domain, node.op_type)):
            others = {key: each for key, each in functions.items() if each is not function}
            body = onnx.GraphProto(node=function.node)
            yield from _uses(body, function.output, {}, others, scope)
    returned = results or [value.name for value in graph.output]
    yield from (_Use(name, tensors[name], outer_scope) for name in returned if name in tensors)


def _stored(graph: onnx.GraphProto) -> Iterator[tuple[str, onnx.TensorProto]]:
    yield from ((tensor.name, tensor) for tensor in graph.initializer)
    yield from ((sparse.values.name, _dense(sparse)) for sparse in graph.sparse_initializer)
    for node in graph.node:
        if node.op_type == "Constant":
            values = [each for each in node.attribute if "value" in each.name]
            yield from zip(node.output, map(_constant, values))


def _constant(attribute: onnx.AttributeProto) -> onnx.TensorProto:
    if attribute.name == "sparse_value":
        return _dense(attribute.sparse_tensor)
    if attribute.name not in _PLAIN_VALUES:
        return attribute.t
    element = _PLAIN_VALUES[attribute.name]
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, list):
        return onnx.helper.make_tensor("", element, [len(value)], value)
    return onnx.helper.make_tensor("", element, [], [value])


def _dense(sparse: onnx.SparseTensorProto) -> onnx.TensorProto:
    """Its type and shape alone. It is filled out when the model is loaded."""
    return onnx.TensorProto(data_type=sparse.values.data_type, dims=sparse.dims)


def _listed(use: _Use) -> Operator:
    name = onnx.TensorProto.DataType.Name(use.tensor.data_type)
    element = _TYPE_NAMES.get(name, name.lower())
    if element == "string":
        size = sum(map(len, use.tensor.string_data))
    else:
        bits = re.search(r"\d+", element)  # which only bool lacks
        size = math.ceil(math.prod(use.tensor.dims) * int(bits[0] if bits else 8) / 8)
    return weight(_name(use), use.tensor.dims, element, size)


def _name(use: _Use) -> str:
    """Within the scope of its reader, or if that has none, within those of its own name."""
    # A Builder tells weights of one name apart by a number, which is no scope.
    own = re.sub(r"[/.](?=\d+$)", ":", use.name).strip("/")
    path = own if "/" in own else own.replace(".", "/")
    return f"{use.scope}/{path.rpartition('/')[2]}" if use.scope else path
