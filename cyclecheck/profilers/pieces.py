"""Counting the pieces of a graph. This may run under Valgrind, so it does not import `onnx`."""

from __future__ import annotations

from functools import partial
from typing import Callable, Mapping, NamedTuple, Sequence

import numpy as np

from cyclecheck.clocks import Clock, Read
from cyclecheck.ort.arrays import Array, on_pages
from cyclecheck.ort.sessions import Run, bound_run, call_each, open_session

# Every piece passes a flag from one to the other, since a model must return something.
IN, OUT = "cyclecheck/in", "cyclecheck/out"


class Piece(NamedTuple):
    """A model to count."""

    model: Sequence[bytes]  # to be joined; those of its weights are shared with the graph
    reads: Mapping[str, str]  # for each of its inputs, the name of the value to feed it
    copied: str | None  # a value that it first copies, for its nodes to overwrite


def counter(
    clock: Clock, pieces: Sequence[Piece], values: Mapping[str, Array]
) -> Callable[[], list[int]]:
    """A function that counts every piece once."""
    if clock.remote:
        return partial(clock.call, _count_in_a_row, pieces, values)
    return _Runs(clock.read, pieces, values).count_each_warm


def _count_in_a_row(read: Read, pieces: Sequence[Piece], values: Mapping[str, Array]) -> list[int]:
    return _Runs(read, pieces, values).count_in_a_row()


class _Runs:
    """A session for each piece, with its inputs bound."""

    def __init__(self, read: Read, pieces: Sequence[Piece], values: Mapping[str, Array]) -> None:
        arrays = {name: on_pages(value) for name, value in values.items()}
        arrays.update({IN: np.array(True), OUT: np.array(True)})
        sessions = [open_session(piece.model) for piece in pieces]
        self._read, self._kept_alive = read, (arrays, sessions)
        self._runs: list[Run] = []
        for session, piece in zip(sessions, pieces):
            reads = {name: arrays[value] for name, value in {**piece.reads, IN: IN}.items()}
            self._runs.append(bound_run(session, reads, {OUT: arrays[OUT]}))
        for run in self._runs:  # a first run also grows the arena, and binds symbols
            run()

    def count_each_warm(self) -> list[int]:
        """Each straight after a run that brings it into the CPU's caches."""
        counted = (call_each([run, self._read, run, self._read]) for run in self._runs)
        return [end - start for _, start, _, end in counted]

    def count_in_a_row(self) -> list[int]:
        """Instructions know nothing of caches, and a reading is slow, so each serves two runs."""
        calls = (call for run in self._runs for call in (run, self._read))
        readings = call_each([self._read, *calls])[::2]
        return [end - start for start, end in zip(readings, readings[1:])]
