"""The layout of a step: how many of each tensor go in and come out."""

from __future__ import annotations

import math
from dataclasses import dataclass

from cyclecheck.host.dataflow import AnchorReturnType, DataFlow
from cyclecheck.host.engine.batch import Batch
from cyclecheck.host.enums import AnchorReturnTypeId
from cyclecheck.host.tensorinfo import TensorInfo


@dataclass(frozen=True)
class Stream:
    """An input or an anchor. Its array is `[rows, replicas, *shape]`."""

    info: TensorInfo
    rows: int
    replicas: int
    period: int = 1
    """How many batches pass for each row."""
    summed: bool = False

    @property
    def shape(self) -> list[int]:
        return [self.rows, self.replicas, *self.info.shape()]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.rows * self.replicas * self.info.nbytes()


@dataclass(frozen=True)
class Step:
    batch: Batch
    batches: int
    replicas: int
    inputs: dict[str, Stream]
    """The streams that the batch reads."""
    anchors: dict[str, Stream]


def plan_step(batch: Batch, flow: DataFlow, replicas: int, broadcast: set[str]) -> Step:
    batches = flow.batchesPerStep()
    inputs = {
        name: Stream(batch.streams[name], batches, 1 if name in broadcast else replicas)
        for name in (value.name for value in batch.model.graph.input)
    }
    anchors = {}
    for name in flow.anchors():
        art = flow.art(name)
        period, summed = _period(art, batches), art.id() is AnchorReturnTypeId.Sum
        anchors[name] = Stream(batch.tensors[name], batches // period, replicas, period, summed)
    return Step(batch, batches, replicas, inputs, anchors)


def _period(art: AnchorReturnType, batches: int) -> int:
    if art.id() is AnchorReturnTypeId.EveryN:
        return art.rp()
    return 1 if art.id() is AnchorReturnTypeId.All else batches
