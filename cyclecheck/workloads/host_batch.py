"""One batch of a graph as the host runs it, outside the loop of a step.

This module imports `onnx` and ONNX Runtime, so import it only once the host is chosen.
"""

from __future__ import annotations

import onnx

from cyclecheck.host import InputShapeInfo, TensorInfo
from cyclecheck.host.engine import dialect, protos
from cyclecheck.host.engine.batch import extract_batch
from cyclecheck.workloads.graph import Graph
from cyclecheck.workloads.loading import copy_model


def host_batch(graph: Graph) -> onnx.ModelProto:
    """An outline in plain ONNX, with the anchors as its outputs."""
    model, shapes = copy_model(graph.outline), InputShapeInfo()
    for name, batch in graph.batch.items():
        shapes.add(name, TensorInfo(batch))
    dialect.translate_graph(model.graph, protos.onnx_opset(model) or 0, {}, {})
    return extract_batch(model, graph.anchors, shapes).model
