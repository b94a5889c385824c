"""Evaluating, once, the nodes that depend on weights alone.

Left in, they would be counted in every batch on the host, and PopART folds only a few operators.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any, Collection, Sequence

import numpy as np
import onnx

from cyclecheck.errors import InputError
from cyclecheck.host import OutOfMemoryException, popart_exception
from cyclecheck.host.engine import protos
from cyclecheck.host.engine.runtime import compile_model, reporting_errors
from cyclecheck.host.tensorinfo import Array, from_onnx
from cyclecheck.weights import Weights, whole_size
from cyclecheck.workloads.loading import check_size

_RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")  # how such operators' names start
_NO_MEMORY = re.compile("bad_alloc|Failed to allocate")  # as ONNX Runtime says it
_IR_VERSION = 4  # the first in which a weight need not be an input too
_EVALUATED = "With its weights evaluated, the model"


def fold_weights(model: onnx.ModelProto, anchors: Collection[str], weights: Weights) -> list[str]:
    """Replace those nodes, in an outline, by their values. Returns a note on what was done."""
    graph = model.graph
    folded, kept = _split(graph, anchors)
    count = sum(node.op_type != "Constant" for node in folded)
    needed = set(anchors).union(*map(protos.reads, kept))
    names = [name for node in folded for name in node.output if name in needed]
    if not count or not names:
        return []
    try:
        values = _evaluate(model, folded, names)
    except popart_exception as error:
        reason = " ".join(str(error).split())
        # To go on would make the count depend on how much memory was free.
        if isinstance(error, OutOfMemoryException) or _NO_MEMORY.search(reason):
            raise InputError(f"The model's weights cannot be evaluated: {reason}") from None
        return [f"{count} node(s) that depend on weights alone stay in the graph: {reason}"]
    unused = {weight.name for weight in graph.initializer} - needed
    _drop(graph.initializer, [weight.name in unused for weight in graph.initializer])
    _drop(graph.input, [value.name in unused for value in graph.input])
    graph.initializer.extend(_weight(name, value, weights) for name, value in zip(names, values))
    del graph.node[:]
    graph.node.extend(kept)
    model.ir_version = max(model.ir_version, _IR_VERSION)
    outline = model.SerializeToString()
    weights.hold_only(outline)
    check_size(whole_size(outline), _EVALUATED, copies=0)
    return [f"{count} node(s) that depend on weights alone were evaluated at load, and not counted"]


def _split(
    graph: onnx.GraphProto, anchors: Collection[str]
) -> tuple[list[onnx.NodeProto], list[onnx.NodeProto]]:
    """The nodes to fold, and the rest. An anchor keeps its node, or there might be none left."""
    constants = {weight.name for weight in graph.initializer}
    folded, kept = [], []
    for node in graph.node:
        fixed = protos.reads(node) <= constants and all(map(_is_pure, protos.walk([node])))
        if fixed and set(node.output).isdisjoint(anchors):
            constants.update(node.output)
            folded.append(node)
        else:
            kept.append(node)
    return folded, kept


def _is_pure(node: onnx.NodeProto) -> bool:
    return node.domain in ("", "ai.onnx") and not node.op_type.startswith(_RANDOM)


def _evaluate(
    model: onnx.ModelProto, nodes: Sequence[onnx.NodeProto], names: Sequence[str]
) -> list[Any]:
    read = set().union(*map(protos.reads, nodes))
    graph = onnx.GraphProto(
        name="weights",
        node=nodes,
        initializer=[weight for weight in model.graph.initializer if weight.name in read],
        output=[onnx.ValueInfoProto(name=name) for name in names],
    )
    for node in protos.walk(graph.node):
        node.ClearField("name")  # PopART's names repeat, which ONNX Runtime refuses
    version = max(model.ir_version, _IR_VERSION)
    part = onnx.ModelProto(ir_version=version, opset_import=model.opset_import, graph=graph)
    check_size(_known_size(part), _EVALUATED, copies=3)
    with reporting_errors(popart_exception):
        values: list[Any] = compile_model(part).run(None, {})
    if not all(isinstance(value, np.ndarray) for value in values):
        raise popart_exception("one of them gives a sequence, which cannot be a weight")
    return values


def _known_size(part: onnx.ModelProto) -> int:
    """Of its outputs, or of a larger tensor on the way: a few bytes can ask for any amount."""
    graph = part.graph
    with suppress(popart_exception):
        types = protos.infer_types(graph.node, [], graph.initializer, part.opset_import)
        sizes = {name: info.nbytes() for name in types if (info := from_onnx(types[name]))}
        return max([sum(sizes.get(output.name, 0) for output in graph.output), *sizes.values()])
    return 0


def _weight(name: str, value: Array, weights: Weights) -> onnx.TensorProto:
    if value.dtype.kind not in "biuf":
        return onnx.numpy_helper.from_array(value, name)
    tensor = onnx.numpy_helper.from_array(np.empty(0, value.dtype), name)
    tensor.dims[:] = value.shape
    tensor.raw_data = weights.token(value.reshape(-1).view(np.uint8).data, tensor.data_type)
    return tensor


def _drop(field: Any, doomed: Sequence[bool]) -> None:
    for index in reversed(np.flatnonzero(doomed).tolist()):
        del field[index]
