"""The weights of a graph, each with its shape and its bytes.

This module imports `onnx`, so import it only once a device is chosen.
"""

from __future__ import annotations

import math

import onnx

from cyclecheck.results.inventory import Operator, bounded, pack
from cyclecheck.workloads.graph import Graph


def weights_of_graph(graph: Graph) -> str | None:
    return bounded(pack(map(_listed, graph.outline.graph.initializer)))


def _listed(tensor: onnx.TensorProto) -> Operator:
    size = math.prod(tensor.dims) * 4
    return Operator(tensor.name, "weight", "x".join(map(str, tensor.dims)) or "scalar", size)
