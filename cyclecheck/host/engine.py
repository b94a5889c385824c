"""Running a step, and counting it.

ONNX Runtime reads the user's arrays and writes into them in place. Nothing whose size depends on
the batches per step is allocated or first touched while the clock runs, because what a fresh page
costs depends on the size of the block that it is in, and that would bend the line.
"""

from __future__ import annotations

import mmap
from typing import Callable, Iterator, Mapping, Tuple

import numpy as np

from cyclecheck.host import loops
from cyclecheck.host.counters import Counts
from cyclecheck.host.enums import SyntheticDataMode
from cyclecheck.host.exceptions import popart_runtime_error
from cyclecheck.host.runtime import compile_model, reporting_errors
from cyclecheck.host.step import Step, Stream
from cyclecheck.host.tensorinfo import Array

Arrays = Mapping[str, Array]
Call = Tuple[Arrays, Arrays]
"""What the loop reads and what it writes, over a run of consecutive batches."""


class Engine:
    """A compiled step. With `split_last`, its last batch is a call of its own."""

    def __init__(
        self, step: Step, data: SyntheticDataMode, read_clock: Callable[[], int], split_last: bool
    ) -> None:
        self._step, self._read_clock, self._split_last = step, read_clock, split_last
        self._carried = [name for name, anchor in step.anchors.items() if anchor.period > 1]
        self._synthetic: Call | None = None
        if data is SyntheticDataMode.Off:
            self._session = compile_model(loops.scan(step, self._carried))
        else:
            self._session = compile_model(loops.loop(step))
            self._synthetic = _synthesise(step, data)

    def run(self, inputs: Arrays, anchors: Arrays) -> Counts:
        """Run every replica on arrays of `[rows, replicas, *shape]`, and count replica 0."""
        if self._synthetic is not None:
            # Nothing is returned, so the other replicas would leave no trace.
            return self._count(self._repeat(*self._synthetic))
        counts = [self._run_replica(inputs, anchors, r) for r in range(self._step.replicas)]
        return counts[0]

    def _run_replica(self, inputs: Arrays, anchors: Arrays, replica: int) -> Counts:
        # Replicas are interleaved, so with several each works on copies of its own rows.
        feeds = {n: np.ascontiguousarray(a[:, replica % a.shape[1]]) for n, a in inputs.items()}
        results = {n: np.ascontiguousarray(a[:, replica]) for n, a in anchors.items()}
        for name, array in results.items():
            if self._step.anchors[name].summed and name in self._carried:
                array.fill(0)
            array.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE] |= 0
        feeds = feeds or {loops.TRIPS: np.empty(self._step.batches, bool)}
        counts = self._count(self._stream(feeds, results))
        if self._step.replicas > 1:
            for name, array in results.items():
                anchors[name][:, replica] = array
        return counts

    def _stream(self, feeds: Arrays, results: Arrays) -> Iterator[Call]:
        periods = {name: self._step.anchors[name].period for name in self._carried}
        for start, stop in self._spans(set(periods.values())):
            reads = {loops.fed(name): array[start:stop] for name, array in feeds.items()}
            writes = {loops.returned(name): array[start:stop] for name, array in results.items()}
            for name, period in periods.items():
                row = results[name][start // period, ...]
                reads[loops.initial(name)] = writes[loops.returned(name)] = row
            yield reads, writes

    def _repeat(self, reads: Arrays, writes: Arrays) -> Iterator[Call]:
        for start, stop in self._spans(set()):
            yield {**reads, loops.TRIPS: np.array(stop - start, np.int64)}, writes

    def _spans(self, periods: set[int]) -> Iterator[tuple[int, int]]:
        """Cut the step wherever a carried anchor is due."""
        start, end = 0, self._step.batches
        while start < end:
            stop = min([end, *(start - start % period + period for period in periods)])
            if self._split_last and stop == end and start < end - 1:
                stop -= 1
            yield start, stop
            start = stop

    def _count(self, calls: Iterator[Call]) -> Counts:
        session, read_clock = self._session, self._read_clock
        binding = session.io_binding()
        with reporting_errors(popart_runtime_error):
            first = None
            for reads, writes in calls:
                for bind, arrays in ((binding.bind_input, reads), (binding.bind_output, writes)):
                    for name, array in arrays.items():
                        bind(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
                if first is None:
                    first = read_clock()
                before = read_clock()
                session.run_with_iobinding(binding)
                after = read_clock()
            return Counts(outer=read_clock() - (first or 0), inner=after - before)


def _synthesise(step: Step, data: SyntheticDataMode) -> Call:
    reads = {name: _fill(stream, data) for name, stream in step.inputs.items()}
    writes = {}
    for name, anchor in step.anchors.items():
        reads[loops.initial(name)] = _fill(anchor, SyntheticDataMode.Zeros)
        writes[loops.returned(name)] = _fill(anchor, SyntheticDataMode.Zeros)
    return reads, writes


def _fill(stream: Stream, data: SyntheticDataMode) -> Array:
    """Written out even for zeros: untouched pages all map to one, which is always in cache."""
    array, random = stream.empty(), np.random.default_rng(0)
    if data is SyntheticDataMode.Zeros:
        array.fill(0)
    elif data is SyntheticDataMode.RandomNormal:
        array[...] = random.standard_normal(array.shape)
    else:
        array[...] = random.random(array.shape)
    return array
