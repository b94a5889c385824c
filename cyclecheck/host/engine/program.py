"""A step as calls of its looped batch, and the arrays that those read and write."""

from __future__ import annotations

from typing import Iterator, Mapping, NamedTuple

import numpy as np

from cyclecheck.host.engine import loops
from cyclecheck.host.engine.step import Step
from cyclecheck.host.enums import SyntheticDataMode
from cyclecheck.host.tensorinfo import Array
from cyclecheck.ort.steps import Call, Part


class Program(NamedTuple):
    """What an engine does with its compiled graph.

    Its calls name the arrays of `sources()`, and `loops.returned(name)` for each anchor.
    """

    step: Step
    data: SyntheticDataMode
    count_inner: bool

    @property
    def streamed(self) -> bool:
        return self.data is SyntheticDataMode.Off

    def looped(self) -> bytes:
        """The batch in its loop, which takes any number of batches."""
        loop = loops.scan if self.streamed else loops.loop
        return bytes(loop(self.step).SerializeToString())

    def sources(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """What the calls read, given one replica's rows, or one batch of synthetic data."""
        if not self.streamed:
            trips = np.array([len(batches) for batches in self._cut(set())], np.int64)
            return {**inputs, loops.TRIPS: trips}
        return dict(inputs) or {loops.TRIPS: np.ones(self.step.batches, bool)}

    def calls(self) -> Iterator[Call]:
        return self._stream() if self.streamed else self._repeat()

    def _stream(self) -> Iterator[Call]:
        step = self.step
        periods = {name: step.anchors[name].period for name in loops.carried(step)}
        for batches in self._cut(set(periods.values())):
            rows = slice(batches.start, batches.stop)
            reads = {loops.fed(name): Part(name, rows) for name in step.inputs or [loops.TRIPS]}
            writes = {name: Part(name, rows) for name in map(loops.returned, step.anchors)}
            for name, period in periods.items():
                row = Part(loops.returned(name), batches.start // period)
                reads[loops.initial(name)] = writes[loops.returned(name)] = row
            yield Call(batches, reads, writes)

    def _repeat(self) -> Iterator[Call]:
        inputs = {name: Part(name) for name in self.step.inputs}
        starts = {loops.initial(name): Part(loops.returned(name)) for name in self.step.anchors}
        writes = {name: Part(name) for name in map(loops.returned, self.step.anchors)}
        for index, batches in enumerate(self._cut(set())):
            yield Call(batches, {**inputs, **starts, loops.TRIPS: Part(loops.TRIPS, index)}, writes)

    def _cut(self, periods: set[int]) -> Iterator[range]:
        """End a call wherever a carried anchor is due, and before a batch that is counted alone."""
        start, end = 0, self.step.batches
        while start < end:
            stop = min([end, *(start - start % period + period for period in periods)])
            if self.count_inner and stop == end and start < end - 1:
                stop -= 1
            yield range(start, stop)
            start = stop
