"""One batch: the user's model, cut down to what its anchors need, with every shape known."""

from __future__ import annotations

import contextlib
import itertools
from collections import ChainMap
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Iterator, Mapping, Sequence

import numpy as np
import onnx
from onnx import version_converter

from cyclecheck.host.engine import protos
from cyclecheck.host.engine.lowering import Lowering
from cyclecheck.host.engine.runtime import compile_model, reporting_errors
from cyclecheck.host.exceptions import popart_exception, popart_runtime_error
from cyclecheck.host.tensorinfo import (
    Array,
    InputShapeInfo,
    TensorInfo,
    check_type,
    from_onnx,
    to_onnx,
)

_OLDEST_OPSET = 9  # The first with today's Scan.
_FIXED_SHAPES = (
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
    batch = _upgrade(_expand(_prune(model, streams, anchors), anchors))
    graph = batch.graph
    types = protos.infer_types(graph.node, graph.input, graph.initializer, batch.opset_import)
    inferred = {name: from_onnx(value) for name, value in types.items()}
    tensors = {name: info for name, info in inferred.items() if info}
    tensors.update(streams)
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in anchors)
    if probed := not tensors.keys() >= set(anchors):
        tensors.update(_probe(batch.SerializeToString()))
    return Batch(batch, streams, tensors, probed)


@contextlib.contextmanager
def naming_changed_shapes(batch: Batch, inputs: Mapping[str, Array]) -> Iterator[None]:
    """If a step on inputs of `[rows, replicas, *shape]` fails, find out whether a shape is why."""
    try:
        yield
    except popart_runtime_error:
        for shapes in _replay(batch, inputs) if batch.probed else ():
            if change := _changed_shape(batch.tensors, shapes, "in a trial run", "on these inputs"):
                raise popart_runtime_error(change) from None
        raise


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
    return nodes[::-1]


def _prune(
    model: onnx.ModelProto, streams: dict[str, TensorInfo], anchors: Sequence[str]
) -> onnx.ModelProto:
    nodes = _needed_nodes(model.graph, anchors)
    needed = set(anchors).union(*map(protos.reads, nodes))
    pruned = onnx.ModelProto(ir_version=max(model.ir_version, 4), functions=model.functions)
    pruned.opset_import.extend(model.opset_import)
    protos.import_onnx(pruned)
    pruned.graph.name = "batch"
    pruned.graph.node.extend(nodes)
    pruned.graph.input.extend(to_onnx(n, info) for n, info in streams.items() if n in needed)
    pruned.graph.initializer.extend(w for w in model.graph.initializer if w.name in needed)
    for node in protos.walk(pruned.graph.node):
        node.name = "+".join(node.output)  # PopART's names repeat, which ONNX Runtime refuses.
    return pruned


def _expand(model: onnx.ModelProto, anchors: Sequence[str]) -> onnx.ModelProto:
    """Replace Graphcore's operators, and leave out the work for their unused outputs."""
    graph = model.graph
    if protos.uses_graphcore(graph.node):
        weights = {weight.name: weight for weight in graph.initializer}
        types = ChainMap(protos.declarations(graph))
        nodes = Lowering(model.opset_import, types, ChainMap(weights)).lower(graph.node)
        lowered = onnx.GraphProto(node=nodes, input=types.values())
        del graph.node[:]
        graph.node.extend(_needed_nodes(lowered, anchors))
    return model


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


@lru_cache(maxsize=1)  # The points of a sweep ask in turn, and each answer compiles the model.
def _probe(batch: bytes) -> dict[str, TensorInfo]:
    """Learn the shapes that ONNX cannot infer by running one batch, and check them on another."""
    model, session = onnx.load_from_string(batch), compile_model(batch)
    infos = {value.name: _stream_info(value, InputShapeInfo()) for value in model.graph.input}

    def run_on(value: int) -> dict[str, TensorInfo]:
        feeds = {
            n: np.full(info.shape(), value, info.data_type_lcase()) for n, info in infos.items()
        }
        return _anchor_infos(session, feeds)

    try:
        found = again = run_on(1)  # safe as a divisor
    except popart_exception:
        return run_on(0)  # safe as an index
    # On zeros, a division can end the process and a loop may never end.
    nodes = protos.walk(itertools.chain(model.graph.node, *(f.node for f in model.functions)))
    if not any(node.op_type in ("Div", "Loop", "Mod") for node in nodes):
        with contextlib.suppress(popart_exception):
            again = run_on(0)
    if change := _changed_shape(found, again, "on inputs of ones", "on zeros"):
        raise popart_exception(change)
    return found


def _replay(batch: Batch, inputs: Mapping[str, Array]) -> Iterator[dict[str, TensorInfo]]:
    """The anchors' shapes in each batch of a step, up to the first that cannot run by itself."""
    session = compile_model(batch.model)
    batches = np.broadcast_shapes(*(array.shape[:2] for array in inputs.values()))
    with contextlib.suppress(popart_exception):
        for row, replica in np.ndindex(*batches) if inputs else ():
            feeds = {
                name: array[row, replica % array.shape[1], ...] for name, array in inputs.items()
            }
            yield _anchor_infos(session, feeds)


def _anchor_infos(session: Any, feeds: Mapping[str, Array]) -> dict[str, TensorInfo]:
    with reporting_errors(popart_exception):
        results = session.run(None, feeds)
    return {out.name: TensorInfo(array) for out, array in zip(session.get_outputs(), results)}


def _changed_shape(
    before: Mapping[str, TensorInfo], after: Mapping[str, TensorInfo], then: str, now: str
) -> str | None:
    for name in after:
        if before[name] != after[name]:
            return (
                f"The shape of '{name}' depends on the data: it is {before[name].shape()} {then}, "
                f"and {after[name].shape()} {now}. {_FIXED_SHAPES}."
            )
    return None
