"""The arrays that one step of a PopART session reads and writes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from cyclecheck.config import ConfigFields
from cyclecheck.memory import format_bytes, require_memory

if TYPE_CHECKING:
    from cyclecheck.workloads.graph import Graph


def step_arrays(
    session: Any, graph: Graph, config: ConfigFields, label: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The inputs and the anchors, if they fit beside those of the points before."""
    anchors = session.initAnchorArrays()
    if config.synthetic_data:
        return {}, anchors
    inputs, accumulation = {}, config.gradient_accumulation or 1
    for name, batch in graph.batch.items():
        replicas = 1 if graph.is_broadcast(name) else config.replicas
        inputs[name] = batch, (config.batches_per_step, accumulation, replicas)
    fed = sum(batch.nbytes * math.prod(rows) for batch, rows in inputs.values())
    returned = sum(array.nbytes for array in anchors.values())
    require_memory(
        fed + returned,
        f"A step of {label} (inputs {format_bytes(fed)}, outputs {format_bytes(returned)})",
        'Use fewer points or batches per step, output_mode="final", or synthetic data.',
        reserved=returned,
    )
    for array in anchors.values():
        array.fill(0)  # until it is written to, the next point would find its memory free
    return {
        name: np.broadcast_to(batch, (*rows, *batch.shape)).copy()
        for name, (batch, rows) in inputs.items()
    }, anchors
