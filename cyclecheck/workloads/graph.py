"""A workload built into an ONNX graph, and what the driver needs to know about it.

This module imports `onnx`, so import it only once a device is chosen.
"""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Iterator, Mapping

import onnx

from cyclecheck.errors import InputError
from cyclecheck.weights import Weights, pieces, whole_size
from cyclecheck.workloads.dimensions import batch_axis
from cyclecheck.workloads.inputs import Array, made_up_integers, one_batch
from cyclecheck.workloads.loading import copy_model, describe, load_outline, whole_model
from cyclecheck.workloads.model import Model, Workload
from cyclecheck.workloads.portability import fit_for_ipu, warn_if_unfit_for_ipu

# How PopART's Builder writes placement and input settings into a model.
VIRTUAL_GRAPH = "__ipu_number"
PIPELINE_STAGE = "__pipeline_stage"
_OVERLAPPED = {"__tile_set": "1", "__exchange_strategy": "1"}  # TileSet.IO, OverlapInnerLoop
_BROADCAST = ("__replicated_stream_mode", "0")
_DEBUG = "__debug_"
_UNNAMED = "BuilderGraph"


@dataclass(frozen=True)
class Graph:
    """An ONNX model with the tensors to feed and to bring back."""

    outline: onnx.ModelProto  # the model, less the data of its large tensors
    weights: Weights  # that data
    anchors: tuple[str, ...]
    batch: Mapping[str, Array]  # one batch of each streamed input
    notes: tuple[str, ...] = ()  # what its results should say about it
    rows: int = 0  # in one batch, if the model left that open

    @property
    def model(self) -> onnx.ModelProto:
        """A new copy, with its weights inside. The outline has all but their values."""
        return whole_model(self.outline)

    @property
    def size(self) -> int:
        return whole_size(self.outline.SerializeToString())

    @property
    def virtual_graphs(self) -> int:
        """How many IPUs the operators are placed on; 0 if they are not placed."""
        return max(self._annotations(VIRTUAL_GRAPH), default=-1) + 1

    @property
    def pipeline_stages(self) -> int:
        return len(self._annotations(PIPELINE_STAGE) or self._annotations(VIRTUAL_GRAPH))

    @property
    def input_settings(self) -> dict[str, str]:
        """How the inputs are streamed, which the Builder keeps outside the graph."""
        entries = sorted((entry.key, entry.value) for entry in self.outline.metadata_props)
        return {key: value for key, value in entries if not key.startswith(_DEBUG)}

    def is_broadcast(self, name: str) -> bool:
        """Whether every replica gets the same batch of this input."""
        key, value = _BROADCAST
        return self.input_settings.get(f"{key}/{name}") == value

    def serialize(self, *, overlap_io: bool, whole: bool = True) -> bytes:
        """The model for a session, with its inputs streamed through IO tiles if asked."""
        model = copy_model(self.outline)
        if overlap_io:
            settings = {entry.key: entry.value for entry in model.metadata_props}
            for name in self.batch:
                settings.update({f"{key}/{name}": value for key, value in _OVERLAPPED.items()})
            onnx.helper.set_model_props(model, settings)
        outline = bytes(model.SerializeToString())
        return b"".join(pieces(outline)) if whole else outline

    def digest(self) -> str:
        """Names the computation. Debug ids and graph names count up through a process."""
        graph = copy_model(self.outline).graph
        subgraphs = list(_subgraphs(graph))
        # Stored digests were made with these very names.
        graph.name = _UNNAMED
        for subgraph, number in _numbered(subgraphs):
            subgraph.name = f"{_UNNAMED}/{number}" if number else _UNNAMED
        for each in (graph, *subgraphs):
            _drop_debug_ids(each)
        digest = hashlib.sha256()
        for piece in (*pieces(graph.SerializeToString(), "graph"), repr(self.anchors).encode()):
            digest.update(piece)
        return digest.hexdigest()

    def _annotations(self, name: str) -> set[int]:
        return {a.i for node in self.outline.graph.node for a in node.attribute if a.name == name}


def build_graph(workload: Workload, popart: ModuleType, *, training: bool = False) -> Graph:
    """In `training` the weights change with every step, so nothing is evaluated ahead."""
    built = callable(workload)
    if callable(workload):
        builder = popart.Builder()
        outputs = _outputs(workload(builder))
        workload = Model(builder.getModelProto(), outputs)
    elif not isinstance(workload, Model):
        workload = Model(workload)
    weights = Weights()
    model, given = load_outline(workload.proto, weights), workload.inputs or {}
    _renumber_subgraphs(model.graph)
    if popart.__name__ == "cyclecheck.host":
        notes = warn_if_unfit_for_ipu(model)
    else:
        notes = fit_for_ipu(model, describe(workload.proto))
    anchors = _anchors(model, workload.anchors)
    open_axis = batch_axis(model)  # now, since making a batch fixes every shape
    batch = one_batch(model, given, workload.shapes)
    rows = batch[open_axis.input].shape[open_axis.axis] if open_axis else 0
    notes += made_up_integers(batch, given)
    if not (built or training):
        # Not at the top: this loads ONNX Runtime, which a Builder's graph on an IPU never needs.
        from cyclecheck.workloads.folding import fold_weights

        notes += fold_weights(model, anchors, weights)
    return Graph(model, weights, anchors, batch, tuple(notes), rows)


def _subgraphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """At any depth, in the order that they are usually built: `then` comes before `else`."""
    for node in graph.node:
        for attribute in sorted(node.attribute, key=lambda each: each.name == "else_branch"):
            for subgraph in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield subgraph
                yield from _subgraphs(subgraph)


def _numbered(subgraphs: list[onnx.GraphProto]) -> list[tuple[onnx.GraphProto, int]]:
    """Those that share a name share a number, as PopART compiles them once."""
    numbers: dict[str, int] = {}
    return [(each, numbers.setdefault(each.name, len(numbers))) for each in subgraphs]


def _renumber_subgraphs(graph: onnx.GraphProto) -> None:
    """Their names are in PopART's cache key, and the Builder's depend on what it built before."""
    unnamed = [each for each in _subgraphs(graph) if re.fullmatch(rf"({_UNNAMED})?_\d+", each.name)]
    for subgraph, number in _numbered(unnamed):
        subgraph.name = f"{_UNNAMED}_{number}"


def _drop_debug_ids(graph: onnx.GraphProto) -> None:
    for node in graph.node:
        for attribute in list(node.attribute):
            if attribute.name.startswith(_DEBUG):
                node.attribute.remove(attribute)


def _outputs(returned: Any) -> list[str]:
    outputs = [returned] if isinstance(returned, str) else returned
    if not isinstance(outputs, (list, tuple)) or not all(isinstance(x, str) for x in outputs):
        raise InputError(
            f"The workload returned {returned!r}. End it with `return y`, where y is the id of "
            "its output tensor, or a list of them."
        )
    return list(outputs)


def _anchors(model: onnx.ModelProto, given: Any) -> tuple[str, ...]:
    anchors = [given] if isinstance(given, str) else given
    anchors = anchors or [output.name for output in model.graph.output]
    if not anchors:
        raise InputError("The graph has no outputs. Name some with Model(proto, anchors=[...]).")
    tensors = {name for node in model.graph.node for name in (*node.input, *node.output)}
    tensors.update(value.name for value in model.graph.input)
    for name in anchors:
        if name not in tensors:
            raise InputError(f"The graph has no tensor {name!r} to bring back. Check the anchors.")
    for output in model.graph.output:
        if output.name in anchors and output.type.WhichOneof("value") not in (None, "tensor_type"):
            raise InputError(
                f"Output {output.name!r} is not a tensor, so it cannot be streamed. Export the "
                "model without it, or name others with Model(proto, anchors=[...])."
            )
    return tuple(anchors)
