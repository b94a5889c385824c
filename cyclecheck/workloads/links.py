"""What each operator of a graph reads and makes, which decides what a cut costs.

This module imports `onnx`, so import it only once a device is chosen.
"""

from __future__ import annotations

from cyclecheck.host.engine import protos
from cyclecheck.results.cut import Links
from cyclecheck.workloads.graph import Graph
from cyclecheck.workloads.inventory import working_nodes
from cyclecheck.workloads.weight_inventory import weights_by_node

_READ_NO_VALUES = ("Shape", "Size")  # PopART knows every shape when it compiles


def links_of(graph: Graph) -> list[Links]:
    nodes = working_nodes(graph)
    tensors = set(graph.batch).union(*(node.output for node in nodes))
    links = []
    for node, weights in zip(nodes, weights_by_node(graph, nodes)):
        if node.op_type in _READ_NO_VALUES:
            links.append(Links([], list(node.output), {}))
        else:
            links.append(Links(sorted(protos.reads(node) & tensors), list(node.output), weights))
    return links
