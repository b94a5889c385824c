"""The stage and the IPU that a graph's annotations give each of its operators.

This module imports `onnx`, so import it only once a device is chosen.
"""

from __future__ import annotations

from typing import Iterator

from cyclecheck.config import ConfigFields
from cyclecheck.host.engine.protos import PIPELINE_STAGE, VIRTUAL_GRAPH, integer_attribute
from cyclecheck.results.stages import Place
from cyclecheck.workloads.graph import Graph
from cyclecheck.workloads.inventory import working_nodes
from cyclecheck.workloads.training import Training


def places_of(graph: Graph, training: Training | None, config: ConfigFields) -> Iterator[Place]:
    """As in PopART, each virtual graph is a stage unless the model names its stages."""
    heeded = config.virtual_graphs in (None, "manual")
    for node in working_nodes(graph, training):
        ipu = integer_attribute(node, VIRTUAL_GRAPH) if heeded else None
        stage = integer_attribute(node, PIPELINE_STAGE)
        yield Place(ipu if stage is None else stage, ipu)
