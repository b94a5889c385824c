"""A graph's operators with their work, from the shapes that its tensors have in one batch.

This module imports `onnx`, so import it only once a device is chosen.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Mapping

import numpy as np
import onnx

from cyclecheck.errors import InputError
from cyclecheck.host import popart_exception
from cyclecheck.host.engine.runtime import compile_model, reporting_errors
from cyclecheck.host.tensorinfo import Array
from cyclecheck.results.inventory import Operator
from cyclecheck.workloads.graph import Graph
from cyclecheck.workloads.host_batch import host_batch
from cyclecheck.workloads.inventory import operators_of, types_of, without_constants, working_nodes
from cyclecheck.workloads.node_work import Tensor, with_work
from cyclecheck.workloads.training import Training

_NUMPYS = (  # ONNX's types that numpy has too
    *("bool", "float16", "float", "double"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
)
_FEEDABLE = {f"tensor({name})" for name in _NUMPYS}
_DTYPES = {
    getattr(onnx.TensorProto, name.upper()): np.dtype("float32" if name == "float" else name)
    for name in _NUMPYS
}


def operators_with_work(
    graph: Graph, training: Training | None = None, values: Mapping[str, Array] | None = None
) -> list[Operator]:
    """In training they have none, since an operator's count then includes its gradients."""
    operators = operators_of(graph, training)
    if training:
        return operators
    nodes, tensors = working_nodes(graph), tensors_of(graph, values)
    return [with_work(operator, node, tensors) for operator, node in zip(operators, nodes)]


def tensors_of(graph: Graph, values: Mapping[str, Array] | None = None) -> dict[str, Tensor]:
    """Inference loses many shapes of an export, so those come from the `values` of a batch.

    If none are given, the host runs one. A tensor that neither can tell of is missing.
    """
    tensors = _inferred(graph)
    made = (name for node in working_nodes(graph) for name in node.output if name)
    if values is None and not tensors.keys() >= set(made):
        with suppress(popart_exception, InputError):  # the host lacks an operator, or the memory
            values = values_of(host_batch(graph), graph.batch)
    met = {name: Tensor(value.shape, value.dtype) for name, value in (values or {}).items()}
    return {**tensors, **met}


def values_of(model: onnx.ModelProto, batch: Mapping[str, Array]) -> dict[str, Array]:
    """Every tensor that one batch reads or computes, and that can be fed by address."""
    feeds = {value.name: batch[value.name] for value in model.graph.input}
    names = [name for node in without_constants(model.graph.node) for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = compile_model(model)
    names = [each.name for each in session.get_outputs() if each.type in _FEEDABLE]
    with reporting_errors(popart_exception):
        found = {**feeds, **dict(zip(names, session.run(names, feeds)))}
    return {name: value for name, value in found.items() if isinstance(value, np.ndarray)}


def _inferred(graph: Graph) -> dict[str, Tensor]:
    """Those whose type and every dimension are known."""
    tensors = {}
    for name, inferred in types_of(graph).items():
        tensor = inferred.tensor_type
        sizes = tensor.shape.dim
        fixed = tensor.HasField("shape") and all(size.HasField("dim_value") for size in sizes)
        if fixed and tensor.elem_type in _DTYPES:
            shape = tuple(size.dim_value for size in sizes)
            tensors[name] = Tensor(shape, _DTYPES[tensor.elem_type])
    return tensors
