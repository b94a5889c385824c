"""One batch: the user's model, cut down to what its anchors need, with every shape known."""

from __future__ import annotations

import contextlib
import itertools
from dataclasses import dataclass
from typing import Sequence

import numpy as np
import onnx
from onnx import version_converter

from cyclecheck.host import protos
from cyclecheck.host.exceptions import popart_exception
from cyclecheck.host.runtime import compile_model, reporting_errors
from cyclecheck.host.sdk_only import needs_sdk
from cyclecheck.host.tensorinfo import InputShapeInfo, TensorInfo, check_type, from_onnx, to_onnx

_OLDEST_OPSET = 9  # The first with today's Scan.
FIXED_SHAPES = (
    "An anchor's shape cannot depend on streamed data: avoid operators such as NonZero, and any "
    "input that sets a shape, such as Tile's repeats, must be of type Constant"
)


@dataclass(frozen=True)
class Batch:
    model: onnx.ModelProto
    """Its inputs are the streams that it reads, and its outputs are the anchors."""
    streams: dict[str, TensorInfo]
    """Every input of the user's model that is not a weight, read or not."""
    tensors: dict[str, TensorInfo]
    """Every tensor whose shape is known, the streams and the anchors among them."""
    probed: bool
    """Whether an anchor's shape is only what it was in a trial run."""


def extract_batch(model: onnx.ModelProto, anchors: Sequence[str], shapes: InputShapeInfo) -> Batch:
    weights = {weight.name for weight in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    streams = {value.name: _stream_info(value, shapes) for value in inputs}
    batch = _upgrade(_prune(model, streams, anchors))
    graph = batch.graph
    types = protos.infer_types(graph.node, graph.input, graph.initializer, batch.opset_import)
    inferred = {name: from_onnx(value) for name, value in types.items()}
    tensors = {name: info for name, info in inferred.items() if info}
    tensors.update(streams)
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in anchors)
    if probed := not tensors.keys() >= set(anchors):
        tensors.update(_probe(batch, streams))
    return Batch(batch, streams, tensors, probed)


def _stream_info(value: onnx.ValueInfoProto, shapes: InputShapeInfo) -> TensorInfo:
    info = shapes.get(value.name) if shapes.has(value.name) else from_onnx(value)
    if info:
        return info
    if value.type.tensor_type.elem_type:
        check_type(onnx.TensorProto.DataType.Name(value.type.tensor_type.elem_type))
    dims = value.type.tensor_type.shape.dim
    sizes = [str(d.dim_value) if d.HasField("dim_value") else d.dim_param or "?" for d in dims]
    unknown = next((size for size in sizes if not size.isdigit()), "?")
    raise popart_exception(
        f"Input tensor '{value.name}' must be specified in InputShapeInfo, as it has shape "
        f"[{', '.join(sizes)}], which uses an unknown value '{unknown}'."
    )


def _needed_nodes(graph: onnx.GraphProto, anchors: Sequence[str]) -> list[onnx.NodeProto]:
    """Leave out what no anchor depends on, as PopART does: an IPU would not run it either."""
    if not anchors:
        raise popart_exception("User must specify an anchor tensor when doing inference.")
    names = protos.defined(graph)
    for anchor in anchors:
        if anchor not in names:
            raise popart_exception(
                f"Anchor tensor `{anchor}' not in Ir Tensors. The tensors are:\n{sorted(names)}"
            )
    needed, nodes = set(anchors), []
    for node in reversed(graph.node):
        if not needed.isdisjoint(node.output):
            needed |= protos.reads(node)
            nodes.append(node)
    if graph.node and not nodes:
        raise popart_exception("All operations in the main graph were pruned, nothing to compute")
    for node in protos.walk(nodes):
        if node.domain == "ai.graphcore":
            raise needs_sdk(f"The operator ai.graphcore.{node.op_type}")
    return nodes[::-1]


def _prune(
    model: onnx.ModelProto, streams: dict[str, TensorInfo], anchors: Sequence[str]
) -> onnx.ModelProto:
    nodes = _needed_nodes(model.graph, anchors)
    needed = set(anchors).union(*map(protos.reads, nodes))
    pruned = onnx.ModelProto(ir_version=max(model.ir_version, 4), functions=model.functions)
    pruned.opset_import.extend(model.opset_import)
    if protos.onnx_opset(model) is None:
        pruned.opset_import.add(domain="", version=_OLDEST_OPSET)
    pruned.graph.name = "batch"
    pruned.graph.node.extend(nodes)
    pruned.graph.input.extend(to_onnx(n, info) for n, info in streams.items() if n in needed)
    pruned.graph.initializer.extend(w for w in model.graph.initializer if w.name in needed)
    for node in protos.walk(pruned.graph.node):
        node.name = "+".join(node.output)  # PopART's names repeat, which ONNX Runtime refuses.
    return pruned


def _upgrade(model: onnx.ModelProto) -> onnx.ModelProto:
    version = protos.onnx_opset(model)
    if version is None or version >= _OLDEST_OPSET:
        return model
    # The converter knows a weight only by its declaration as an input.
    streams = len(model.graph.input)
    model.graph.input.extend(map(protos.declare, model.graph.initializer))
    try:
        model = version_converter.convert_version(model, _OLDEST_OPSET)
    except (RuntimeError, version_converter.ConvertError) as error:
        raise popart_exception(
            f"The host cannot convert this model from opset {version} to {_OLDEST_OPSET}: {error}"
        ) from None
    del model.graph.input[streams:]
    return model


def _probe(model: onnx.ModelProto, streams: dict[str, TensorInfo]) -> dict[str, TensorInfo]:
    """Learn the shapes that ONNX cannot infer by running one batch, and check them on another."""
    infos = {value.name: streams[value.name] for value in model.graph.input}
    session = compile_model(model)

    def run_on(value: int) -> dict[str, TensorInfo]:
        feeds = {
            n: np.full(info.shape(), value, info.data_type_lcase()) for n, info in infos.items()
        }
        with reporting_errors(popart_exception):
            results = session.run(None, feeds)
        return {out.name: TensorInfo(array) for out, array in zip(model.graph.output, results)}

    try:
        found = again = run_on(1)  # safe as a divisor
    except popart_exception:
        return run_on(0)  # safe as an index
    # On zeros, a division can end the process and a loop may never end.
    nodes = protos.walk(itertools.chain(model.graph.node, *(f.node for f in model.functions)))
    if not any(node.op_type in ("Div", "Loop", "Mod") for node in nodes):
        with contextlib.suppress(popart_exception):
            again = run_on(0)
    if name := next((name for name in found if found[name] != again[name]), None):
        raise popart_exception(
            f"Anchor '{name}' has shape {found[name].shape()} on inputs of ones, and "
            f"{again[name].shape()} on zeros. {FIXED_SHAPES}"
        )
    return found
