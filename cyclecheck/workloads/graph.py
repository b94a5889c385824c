"""A workload built into an ONNX graph, and what the driver needs to know about it.

This module imports `onnx`, so import it only once a device is chosen.
"""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Mapping

import onnx
from google.protobuf.message import DecodeError

from cyclecheck.errors import InputError
from cyclecheck.workloads.inputs import Array, one_batch
from cyclecheck.workloads.model import Model, Workload

# How PopART's Builder writes placement and input settings into a model.
_IPU = "__ipu_number"
_STAGE = "__pipeline_stage"
_OVERLAPPED = {"__tile_set": "1", "__exchange_strategy": "1"}  # TileSet.IO, OverlapInnerLoop
_BROADCAST = ("__replicated_stream_mode", "0")
_DEBUG = "__debug_"


@dataclass(frozen=True)
class Graph:
    """An ONNX model with the tensors to feed and to bring back."""

    model: onnx.ModelProto
    anchors: tuple[str, ...]
    batch: Mapping[str, Array]  # one batch of each streamed input
    notes: tuple[str, ...] = ()  # what its results should say about it

    @property
    def virtual_graphs(self) -> int:
        """How many IPUs the operators are placed on; 0 if they are not placed."""
        return max(self._annotations(_IPU), default=-1) + 1

    @property
    def pipeline_stages(self) -> int:
        return len(self._annotations(_STAGE) or self._annotations(_IPU))

    def is_broadcast(self, name: str) -> bool:
        """Whether every replica gets the same batch of this input."""
        key, value = _BROADCAST
        settings = {entry.key: entry.value for entry in self.model.metadata_props}
        return settings.get(f"{key}/{name}") == value

    def serialize(self, *, overlap_io: bool) -> bytes:
        """The model for a session, with its inputs streamed through IO tiles if asked."""
        if not overlap_io:
            return bytes(self.model.SerializeToString())
        model = _copy(self.model)
        settings = {entry.key: entry.value for entry in model.metadata_props}
        for name in self.batch:
            settings.update({f"{key}/{name}": value for key, value in _OVERLAPPED.items()})
        onnx.helper.set_model_props(model, settings)
        return bytes(model.SerializeToString())

    def digest(self) -> str:
        """Names the computation, without PopART's debug ids, which count up through a process."""
        graph = _copy(self.model).graph
        for node in graph.node:
            for attribute in [each for each in node.attribute if each.name.startswith(_DEBUG)]:
                node.attribute.remove(attribute)
        return hashlib.sha256(graph.SerializeToString() + repr(self.anchors).encode()).hexdigest()

    def _annotations(self, name: str) -> set[int]:
        return {a.i for node in self.model.graph.node for a in node.attribute if a.name == name}


def build_graph(workload: Workload, popart: ModuleType) -> Graph:
    if callable(workload):
        builder = popart.Builder()
        outputs = _outputs(workload(builder))
        workload = Model(builder.getModelProto(), outputs)
    elif not isinstance(workload, Model):
        workload = Model(workload)
    model = _load(workload.proto)
    return Graph(model, _anchors(model, workload.anchors), one_batch(model, workload.inputs or {}))


def _outputs(returned: Any) -> list[str]:
    outputs = [returned] if isinstance(returned, str) else returned
    if not isinstance(outputs, (list, tuple)) or not all(isinstance(x, str) for x in outputs):
        raise InputError(
            f"The workload returned {returned!r}. End it with `return y`, where y is the id of "
            "its output tensor, or a list of them."
        )
    return list(outputs)


def _load(proto: Any) -> onnx.ModelProto:
    if isinstance(proto, onnx.ModelProto):
        return _copy(proto)
    if not isinstance(proto, (bytes, str, os.PathLike)):
        raise InputError(
            "A workload is a function of PopART's Builder, the path of an ONNX file, or a Model "
            f"of one; got {type(proto).__name__}."
        )
    where = "The model" if isinstance(proto, bytes) else os.fspath(proto)
    try:
        model = onnx.load_from_string(proto) if isinstance(proto, bytes) else onnx.load(where)
    except (OSError, onnx.checker.ValidationError) as error:
        raise InputError(f"{where} cannot be read: {error}") from error
    except DecodeError as error:
        raise InputError(f"{where} is cut short, or is not ONNX. Export it again.") from error
    if not model.graph.node:
        raise InputError(f"{where} has no operators, so there is nothing to measure.")
    return model


def _anchors(model: onnx.ModelProto, given: Any) -> tuple[str, ...]:
    anchors = [given] if isinstance(given, str) else given
    anchors = anchors or [output.name for output in model.graph.output]
    if not anchors:
        raise InputError("The graph has no outputs. Name some with Model(proto, anchors=[...]).")
    tensors = {name for node in model.graph.node for name in (*node.input, *node.output)}
    for name in anchors:
        if name not in tensors:
            raise InputError(f"The graph has no tensor {name!r} to bring back. Check the anchors.")
    return tuple(anchors)


def _copy(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy
