"""Running a step, and counting it.

ONNX Runtime reads the user's arrays and writes into them in place. Nothing whose size depends on
the batches per step is allocated or first touched while the clock runs, because what a fresh page
costs depends on the size of the block that it is in, and that would bend the line.
"""

from __future__ import annotations

from typing import Any, Iterator, Mapping, NamedTuple

import numpy as np

from cyclecheck.clocks import Read
from cyclecheck.host.engine import loops
from cyclecheck.host.engine.batch import naming_changed_shapes
from cyclecheck.host.engine.memory import allocate, touch
from cyclecheck.host.engine.runtime import bind, reporting_errors
from cyclecheck.host.engine.step import Step, Stream
from cyclecheck.host.enums import SyntheticDataMode
from cyclecheck.host.exceptions import popart_runtime_error
from cyclecheck.host.tensorinfo import Array, TensorInfo

Arrays = Mapping[str, Array]


class Counts(NamedTuple):
    outer: int
    inner: int
    """The last batch alone, in an engine built to count it."""


class Call(NamedTuple):
    """One call of the loop in the graph. Most steps are one call."""

    batches: range
    reads: Arrays
    writes: Arrays


class Program(NamedTuple):
    """What an engine does with its compiled graph."""

    step: Step
    data: SyntheticDataMode
    count_inner: bool

    def looped(self) -> bytes:
        """The batch in its loop, which takes any number of batches."""
        loop = loops.scan if self.data is SyntheticDataMode.Off else loops.loop
        return bytes(loop(self.step).SerializeToString())


class Engine:
    """A step, on the ONNX Runtime session of its looped batch."""

    def __init__(self, read: Read, session: Any, program: Program) -> None:
        step, data, self._count_inner = program
        self._read, self._step, self._session = read, step, session
        self._streamed = data is SyntheticDataMode.Off
        if not self._streamed:
            self._synthetic = {name: _fill(stream, data) for name, stream in step.inputs.items()}
            self._carried = {n: _fill(a, SyntheticDataMode.Zeros) for n, a in step.anchors.items()}

    def run(self, inputs: Arrays, anchors: Arrays) -> Counts:
        """Run every replica on arrays of `[rows, replicas, *shape]`, and count replica 0."""
        if not self._streamed:
            inputs = {name: array[None, None] for name, array in self._synthetic.items()}
        with naming_changed_shapes(self._step.batch, inputs):
            if not self._streamed:
                # Nothing is returned, so the other replicas would leave no trace.
                return self._count(self._repeat())
            counts = [self._run_replica(inputs, anchors, r) for r in range(self._step.replicas)]
        return counts[0]

    def _run_replica(self, inputs: Arrays, anchors: Arrays, replica: int) -> Counts:
        feeds = {name: _rows(array, replica) for name, array in inputs.items()}
        results = {name: _rows(array, replica) for name, array in anchors.items()}
        for name, array in results.items():
            if self._step.anchors[name].summed:
                array.fill(0)
            touch(array)
        feeds = feeds or {loops.TRIPS: np.ones(self._step.batches, bool)}
        counts = self._count(self._stream(feeds, results))
        if self._step.replicas > 1:
            for name, array in results.items():
                anchors[name][:, replica] = array
        return counts

    def _stream(self, feeds: Arrays, results: Arrays) -> Iterator[Call]:
        periods = {name: self._step.anchors[name].period for name in loops.carried(self._step)}
        for batches in self._cut(set(periods.values())):
            rows = slice(batches.start, batches.stop)
            reads = {loops.fed(name): array[rows] for name, array in feeds.items()}
            writes = {loops.returned(name): array[rows] for name, array in results.items()}
            for name, period in periods.items():
                row = results[name][batches.start // period, ...]
                reads[loops.initial(name)] = writes[loops.returned(name)] = row
            yield Call(batches, reads, writes)

    def _repeat(self) -> Iterator[Call]:
        starts = {loops.initial(name): array for name, array in self._carried.items()}
        writes = {loops.returned(name): array for name, array in self._carried.items()}
        for batches in self._cut(set()):
            trips = {loops.TRIPS: np.array(len(batches), np.int64)}
            yield Call(batches, {**self._synthetic, **starts, **trips}, writes)

    def _cut(self, periods: set[int]) -> Iterator[range]:
        """End a call wherever a carried anchor is due, and before a batch that is counted alone."""
        start, end = 0, self._step.batches
        while start < end:
            stop = min([end, *(start - start % period + period for period in periods)])
            if self._count_inner and stop == end and start < end - 1:
                stop -= 1
            yield range(start, stop)
            start = stop

    def _count(self, calls: Iterator[Call]) -> Counts:
        read, outer, inner = self._read, 0, 0
        with reporting_errors(popart_runtime_error):
            for call in calls:
                binding = bind(self._session, call.reads, call.writes)
                counted_alone = self._count_inner and call.batches.stop == self._step.batches
                if call.batches.start == 0:
                    outer = read()
                if counted_alone:
                    inner = read()
                self._session.run_with_iobinding(binding)
                if counted_alone:
                    inner = read() - inner
            return Counts(read() - outer, inner)


def _rows(array: Array, replica: int) -> Array:
    """One replica's rows, contiguous: a view if there is one replica or a broadcast, or a copy."""
    if array.shape[1] == 1:
        return array[:, 0]
    rows = allocate(TensorInfo(array[:, replica]))
    rows[...] = array[:, replica]
    return rows


def _fill(stream: Stream, data: SyntheticDataMode) -> Array:
    """Written out even for zeros: untouched pages all map to one, which is always in cache."""
    array, random = allocate(stream.info), np.random.default_rng(0)
    if data is SyntheticDataMode.Zeros:
        array.fill(0)
    elif data is SyntheticDataMode.RandomUniform:
        # PopART draws from the whole range of the type, where a CPU would compute on infinities.
        array[...] = random.uniform(0, 1 if array.dtype.kind == "f" else 2, array.shape)
    else:
        normal = random.standard_normal(array.shape)
        array[...] = np.abs(normal) if array.dtype.kind == "u" else normal
    return array
