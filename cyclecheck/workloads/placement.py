"""The stage and the IPU that a graph's annotations give each of its operators.

This module imports `onnx`, so import it only once a device is chosen.
"""

from __future__ import annotations

from typing import Iterator

from cyclecheck.config import ConfigFields
from cyclecheck.results.stages import Place
from cyclecheck.workloads.graph import PIPELINE_STAGE, VIRTUAL_GRAPH, Graph
from cyclecheck.workloads.inventory import working_nodes
from cyclecheck.workloads.training import Training


def places_of(graph: Graph, training: Training | None, config: ConfigFields) -> Iterator[Place]:
    """As in PopART, each virtual graph is a stage unless the model names its stages."""
    heeded = config.virtual_graphs in (None, "manual")
    for node in working_nodes(graph, training):
        numbers = {attribute.name: attribute.i for attribute in node.attribute}
        ipu = numbers.get(VIRTUAL_GRAPH) if heeded else None
        yield Place(numbers.get(PIPELINE_STAGE, ipu), ipu)
