"""A compiled graph, which the points of a sweep share where only their steps differ."""

from __future__ import annotations

from weakref import WeakValueDictionary

from cyclecheck.clocks import Clock
from cyclecheck.host.engine.engine import Engine
from cyclecheck.host.engine.program import Program
from cyclecheck.host.engine.replay import ReplayingEngine
from cyclecheck.host.engine.runtime import reporting_errors
from cyclecheck.host.exceptions import popart_exception
from cyclecheck.ort.sessions import open_session, require_copies
from cyclecheck.ort.steps import StepCounter
from cyclecheck.weights import pieces

_REPLAYED_COPIES = 11  # It is compiled in two processes, and pickled on its way to the second.


class CompiledGraph:
    """A looped batch, ready to run for any number of batches."""

    def __init__(self, looped: bytes, clock: Clock) -> None:
        model = pieces(looped)
        with reporting_errors(popart_exception):
            if clock.remote:
                require_copies(model, _REPLAYED_COPIES, "Counting the instructions of")
            self._clock, self._session = clock, open_session(model)
        self._counter = clock.place(StepCounter, model) if clock.remote else None
        self._steps: list[tuple[int, int]] = []

    def has_served(self, program: Program) -> bool:
        return (program.step.batches, program.step.replicas) in self._steps

    def engine(self, program: Program) -> Engine | ReplayingEngine:
        self._steps.append((program.step.batches, program.step.replicas))
        if self._counter:
            return ReplayingEngine(self._session, self._counter, len(self._steps), program)
        return Engine(self._clock.read, self._session, program)


_SHARED: WeakValueDictionary[tuple[bytes, Clock], CompiledGraph] = WeakValueDictionary()


def compile_graph(program: Program, clock: Clock, *, share: bool) -> CompiledGraph:
    """The same step is never shared: who asks for it twice wants to compare two compiles."""
    looped = program.looped()
    if not share:
        return CompiledGraph(looped, clock)
    graph = _SHARED.get((looped, clock))
    if graph is None or graph.has_served(program):
        graph = _SHARED[looped, clock] = CompiledGraph(looped, clock)
    return graph
