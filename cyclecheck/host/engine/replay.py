"""A step whose clock counts in another process, where it runs up to a hundred times slower.

So the step runs here, for its results. It runs again over there, on the same inputs, only if its
count is read: warm-ups, other replicas and sessions with no counter cost what they always do.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, partial
from operator import methodcaller
from typing import Any, Callable, Iterator, Sequence

import onnx

from cyclecheck.clocks import Read
from cyclecheck.host.engine.engine import Arrays, Call, Counts, Engine, Program
from cyclecheck.host.engine.memory import allocate
from cyclecheck.host.engine.runtime import bound_run, compile_pieces


class Replay:
    """The counts of a run, taken when the first of them is read."""

    def __init__(self, count: Callable[[], Counts]) -> None:
        self._count = count

    @cached_property
    def _counts(self) -> Counts:
        return self._count()

    @property
    def outer(self) -> int:
        return self._counts.outer

    @property
    def inner(self) -> int:
        return self._counts.inner


class ReplayingEngine:
    """Runs here, and counts there."""

    def __init__(
        self, session: Any, counter: Callable[..., Counts], key: int, program: Program
    ) -> None:
        """`counter` is a placed `Counter`, and `key` tells this engine from its others."""
        self._engine = Engine(_uncounted, session, program)
        # The graph is there already, and each copy is slow to make.
        batch = replace(program.step.batch, model=onnx.ModelProto(), streams={}, tensors={})
        step = replace(program.step, batch=replace(batch, probed=False), replicas=1)
        self._count = partial(counter, key, program._replace(step=step))

    def run(self, inputs: Arrays, anchors: Arrays) -> Replay:
        # Copies, since the caller may fill its arrays anew before it reads a count.
        first_replica = {name: array[:, :1].copy() for name, array in inputs.items()}
        self._engine.run(inputs, anchors)
        return Replay(partial(self._count, first_replica))


class Counter:
    """A compiled graph in the counting process, with an engine for each step that uses it."""

    def __init__(self, read: Read, model: Sequence[bytes]) -> None:
        self._read, self._session = read, compile_pieces(model)
        self._engines: dict[int, _CountingEngine] = {}

    def __call__(self, key: int, program: Program, inputs: Arrays) -> Counts:
        if key not in self._engines:
            self._engines[key] = _CountingEngine(self._read, self._session, program)
        return self._engines[key](inputs)


class _CountingEngine(Engine):
    """Runs one replica, on arrays of its own: how the user's are aligned would move the count."""

    def __init__(self, read: Read, session: Any, program: Program) -> None:
        super().__init__(read, session, program)
        self._inputs, self._anchors = (
            {name: allocate(s.info, s.rows, 1) for name, s in streams.items() if self._streamed}
            for streams in (program.step.inputs, program.step.anchors)
        )
        self._warm = False

    def __call__(self, inputs: Arrays) -> Counts:
        for name, array in inputs.items():
            self._inputs[name][...] = array
        if not self._warm:  # a first run also grows the arena, and binds symbols
            self.run(self._inputs, self._anchors)
            self._warm = True
        return self.run(self._inputs, self._anchors)

    def _count(self, calls: Iterator[Call]) -> Counts:
        """Python is kept out, as its cost varies by thousands of instructions."""
        held = list(calls)  # a binding does not keep its arrays alive
        *others, last = (bound_run(self._session, call.reads, call.writes) for call in held)
        read = self._read if self._warm else _uncounted
        marks = [read] if self._count_inner else []
        returned = list(map(methodcaller("__call__"), [read, *others, *marks, last, read]))
        readings = [each for each in returned if each is not None]
        return Counts(readings[-1] - readings[0], readings[-1] - readings[-2] if marks else 0)


def _uncounted() -> int:
    return 0
