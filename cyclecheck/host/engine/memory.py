"""Memory for a step: refusing what cannot fit, and allocating the rest alike at every size."""

from __future__ import annotations

import mmap

import numpy as np

from cyclecheck.host.engine import protos
from cyclecheck.host.engine.batch import Batch
from cyclecheck.host.engine.runtime import reporting_errors
from cyclecheck.host.engine.step import Step
from cyclecheck.host.exceptions import OutOfMemoryException
from cyclecheck.host.tensorinfo import Array, TensorInfo
from cyclecheck.memory import format_bytes, memory_limit
from cyclecheck.ort.arrays import Blank, on_pages


def check_memory(step: Step, streamed: bool) -> None:
    sizes = {"one batch": _peak_bytes(step.batch)}
    if streamed:
        sizes["inputs"] = sum(stream.nbytes for stream in step.inputs.values())
        sizes["anchors"] = sum(stream.nbytes for stream in step.anchors.values())
        if step.replicas > 1:
            streams = [*step.inputs.values(), *step.anchors.values()]
            sizes["one replica's copy"] = sum(s.nbytes // s.replicas for s in streams)
    limit = memory_limit()
    if limit is not None and sum(sizes.values()) > limit:
        parts = ", ".join(f"{part} {format_bytes(size)}" for part, size in sizes.items())
        cure = "fewer batches per step, synthetic data or " if sizes["one batch"] < limit else ""
        raise OutOfMemoryException(
            f"A step of {step.batches} batches needs {format_bytes(sum(sizes.values()))} "
            f"({parts}), and there is memory for {format_bytes(limit)}. Use {cure}smaller tensors."
        )


def blank(info: TensorInfo, *leading: int) -> Blank:
    return Blank(info.data_type_lcase(), [*leading, *info.shape()])


def allocate(info: TensorInfo, *leading: int) -> Array:
    """An array of `[*leading, *shape]` that starts on a page."""
    with reporting_errors(OutOfMemoryException):
        return on_pages(blank(info, *leading))


def touch(array: Array) -> None:
    """Take any page faults now, and leave the contents as they are."""
    array.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE] |= 0


def allocate_anchors(step: Step) -> dict[str, Array]:
    """Arrays of `[rows, replicas, *shape]`, less whichever of those two is 1.

    With synthetic data nothing writes to them, so they take up addresses and no memory.
    """
    try:
        return {
            name: allocate(anchor.info, *(n for n in (anchor.rows, anchor.replicas) if n != 1))
            for name, anchor in step.anchors.items()
        }
    except OutOfMemoryException:
        size = format_bytes(sum(anchor.nbytes for anchor in step.anchors.values()))
        raise OutOfMemoryException(
            f"The anchors of a step of {step.batches} batches take {size}, which the system "
            "refuses. Use Final anchors or, with synthetic data, pass no anchor arrays."
        ) from None


def _peak_bytes(batch: Batch) -> int:
    """The most that any one operator reads and writes. The batch needs at least that."""
    sizes = {name: info.nbytes() for name, info in batch.tensors.items()}
    touched = (protos.reads(node).union(node.output) for node in batch.model.graph.node)
    return max((sum(sizes.get(name, 0) for name in names) for names in touched), default=0)
