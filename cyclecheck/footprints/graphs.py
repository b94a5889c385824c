"""The memory that one batch of a graph takes on the host."""

from __future__ import annotations

import hashlib
from typing import Hashable

import numpy as np

from cyclecheck.errors import NoMemory
from cyclecheck.footprints.allocations import import_memray, peak_of
from cyclecheck.host import InputShapeInfo, TensorInfo, popart_exception
from cyclecheck.host.engine import dialect, protos
from cyclecheck.host.engine.batch import extract_batch
from cyclecheck.host.engine.runtime import reporting_errors
from cyclecheck.ort.sessions import allocating_run, open_session
from cyclecheck.results.footprint import Footprint
from cyclecheck.weights import pieces
from cyclecheck.workloads.graph import Graph
from cyclecheck.workloads.loading import copy_model
from cyclecheck.workloads.weight_inventory import weight_bytes

_MEASURED: dict[Hashable, Footprint] = {}


def footprint_of_graph(graph: Graph, digest: str) -> Footprint:
    """Measured once in a process. `digest` is the graph's, which is slow to make again."""
    key = digest, _outside_the_digest(graph)
    if key not in _MEASURED:
        weights = weight_bytes(graph)
        _MEASURED[key] = Footprint(weights + _peak_of_a_batch(graph), weight_bytes=weights)
    return _MEASURED[key]


def _outside_the_digest(graph: Graph) -> bytes:
    """The inputs' values are here too, since they can choose a branch or a tensor's size."""
    found = hashlib.sha256()
    for part in (*graph.outline.opset_import, *graph.outline.functions):
        found.update(part.SerializeToString())
    for name, batch in graph.batch.items():
        found.update(repr((name, batch.shape)).encode())
        found.update(batch.tobytes())
    return found.digest()


def _peak_of_a_batch(graph: Graph) -> int:
    import_memray()  # before the slow part
    try:
        model, shapes = copy_model(graph.outline), InputShapeInfo()
        for name, batch in graph.batch.items():
            shapes.add(name, TensorInfo(batch))
        dialect.translate_graph(model.graph, protos.onnx_opset(model) or 0, {}, {})
        model = extract_batch(model, graph.anchors, shapes).model
        inputs = {
            v.name: np.require(graph.batch[v.name], requirements="C") for v in model.graph.input
        }
        with reporting_errors(popart_exception):
            session = open_session(pieces(model.SerializeToString()), arena=False)
            allocating_run(session, inputs)()  # a first run also fills caches
            return peak_of(allocating_run(session, inputs))
    except popart_exception as error:
        raise NoMemory(str(error)) from None
