"""Running a step, and counting it.

ONNX Runtime reads the user's arrays and writes into them in place. Nothing whose size depends on
the batches per step is allocated or first touched while the clock runs, because what a fresh page
costs depends on the size of the block that it is in, and that would bend the line.
"""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from cyclecheck.clocks import Read
from cyclecheck.host.engine import loops
from cyclecheck.host.engine.batch import naming_changed_shapes
from cyclecheck.host.engine.memory import allocate, touch
from cyclecheck.host.engine.program import Program
from cyclecheck.host.engine.runtime import reporting_errors
from cyclecheck.host.engine.step import Stream
from cyclecheck.host.enums import SyntheticDataMode
from cyclecheck.host.exceptions import popart_runtime_error
from cyclecheck.host.tensorinfo import Array, TensorInfo
from cyclecheck.ort.sessions import bind
from cyclecheck.ort.steps import Counts, views

Arrays = Mapping[str, Array]


class Engine:
    """A step, on the ONNX Runtime session of its looped batch."""

    def __init__(self, read: Read, session: Any, program: Program) -> None:
        self._read, self._session, self._program = read, session, program
        self._step = step = program.step
        self.synthetic: Arrays = {}
        if not program.streamed:
            self.synthetic = {name: _fill(s, program.data) for name, s in step.inputs.items()}
            self._carried = {n: _fill(a, SyntheticDataMode.Zeros) for n, a in step.anchors.items()}

    def run(self, inputs: Arrays, anchors: Arrays) -> Counts:
        """Run every replica on arrays of `[rows, replicas, *shape]`, and count replica 0."""
        if not self._program.streamed:
            inputs = {name: array[None, None] for name, array in self.synthetic.items()}
        with naming_changed_shapes(self._step.batch, inputs):
            if not self._program.streamed:
                # Nothing is returned, so the other replicas would leave no trace.
                return self._count(self.synthetic, self._carried)
            counts = [self._run_replica(inputs, anchors, r) for r in range(self._step.replicas)]
        return counts[0]

    def _run_replica(self, inputs: Arrays, anchors: Arrays, replica: int) -> Counts:
        feeds = {name: _rows(array, replica) for name, array in inputs.items()}
        results = {name: _rows(array, replica) for name, array in anchors.items()}
        for name, array in results.items():
            if self._step.anchors[name].summed:
                array.fill(0)
            touch(array)
        counts = self._count(feeds, results)
        if self._step.replicas > 1:
            for name, array in results.items():
                anchors[name][:, replica] = array
        return counts

    def _count(self, feeds: Arrays, results: Arrays) -> Counts:
        program, read, outer, inner = self._program, self._read, 0, 0
        arrays = program.sources(feeds)
        arrays.update({loops.returned(name): array for name, array in results.items()})
        with reporting_errors(popart_runtime_error):
            for call in program.calls():
                binding = bind(self._session, views(call.reads, arrays), views(call.writes, arrays))
                counted_alone = program.count_inner and call.batches.stop == self._step.batches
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
