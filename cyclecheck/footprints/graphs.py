"""The memory that one batch of a graph takes on the host."""

from __future__ import annotations

import hashlib
from typing import Hashable

import numpy as np

from cyclecheck.errors import NoMemory
from cyclecheck.footprints.allocations import peak_of, usable_memray
from cyclecheck.host import OutOfMemoryException, popart_runtime_error
from cyclecheck.host.engine.runtime import reporting_errors
from cyclecheck.ort.sessions import allocating_run, open_session
from cyclecheck.results.footprint import Footprint
from cyclecheck.weights import pieces
from cyclecheck.workloads.graph import Graph
from cyclecheck.workloads.host_batch import host_batch
from cyclecheck.workloads.inputs import Array
from cyclecheck.workloads.weight_inventory import weight_bytes

_MEASURED: dict[Hashable, Footprint] = {}


def footprint_of_graph(graph: Graph, digest: str) -> Footprint:
    """Measured once in a process. `digest` is the graph's, which is slow to make again."""
    key = digest, _outside_the_digest(graph)
    if key not in _MEASURED:
        try:
            weights, batch = weight_bytes(graph), _peak_of_a_batch(graph)
        except OutOfMemoryException as error:
            raise NoMemory(f"there is no room to measure it. {error}") from None
        _MEASURED[key] = Footprint(weights + batch, weight_bytes=weights)
    return _MEASURED[key]


def _outside_the_digest(graph: Graph) -> bytes:
    """The inputs' values are here too, since they can choose a branch or a tensor's size."""
    found = hashlib.sha256()
    for part in (*graph.outline.opset_import, *graph.outline.functions):
        found.update(part.SerializeToString())
    for name, batch in graph.batch.items():
        found.update(repr((name, batch.shape)).encode())
        found.update(_contiguous(batch).data)
    return found.digest()


def _peak_of_a_batch(graph: Graph) -> int:
    usable_memray()  # before the slow part
    model = host_batch(graph)
    inputs = {value.name: _contiguous(graph.batch[value.name]) for value in model.graph.input}
    with reporting_errors(popart_runtime_error):
        # A pool grows in large steps, and what it keeps for later differs by version.
        session = open_session(pieces(model.SerializeToString()), pooled=False)
        allocating_run(session, inputs)()  # a first run also fills caches
        return peak_of(allocating_run(session, inputs))


def _contiguous(array: Array) -> Array:
    return np.asarray(array, order="C")
