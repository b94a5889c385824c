"""A step whose clock counts in another process, where it runs up to a hundred times slower.

So the step runs here, for its results. It runs again over there, on the same inputs, only if its
count is read: warm-ups, other replicas and sessions with no counter cost what they always do.
"""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any, Callable

from cyclecheck.host.engine import loops
from cyclecheck.host.engine.engine import Arrays, Engine
from cyclecheck.host.engine.memory import blank
from cyclecheck.host.engine.program import Program
from cyclecheck.host.engine.runtime import reporting_errors
from cyclecheck.host.exceptions import popart_runtime_error
from cyclecheck.host.tensorinfo import Array
from cyclecheck.ort.arrays import Blank
from cyclecheck.ort.steps import Counts, uncounted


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
        """`counter` is a placed `StepCounter`, and `key` tells this engine from its others."""
        self._engine = Engine(uncounted, session, program)
        self._counter, self._key, self._program = counter, key, program

    def run(self, inputs: Arrays, anchors: Arrays) -> Replay:
        # Copies, since the caller may fill its arrays anew before it reads a count.
        first_replica = {name: array[:, 0].copy() for name, array in inputs.items()}
        self._engine.run(inputs, anchors)
        return Replay(partial(self._count, first_replica or self._engine.synthetic))

    def _count(self, inputs: Arrays) -> Counts:
        program = self._program
        contents: dict[str, Array | Blank] = dict(program.sources(inputs))
        for name, anchor in program.step.anchors.items():
            rows = [anchor.rows] if program.streamed else []
            contents[loops.returned(name)] = blank(anchor.info, *rows)
        with reporting_errors(popart_runtime_error):
            return self._counter(self._key, list(program.calls()), program.count_inner, contents)
