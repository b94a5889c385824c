"""The memory that one batch of a graph takes on the host."""

from __future__ import annotations

from cyclecheck.errors import NoMemory
from cyclecheck.results.footprint import Footprint
from cyclecheck.workloads.graph import Graph


def footprint_of_graph(graph: Graph) -> Footprint:
    raise NoMemory("not yet")
