"""Counting the pieces of a graph. This may run under Valgrind, so it does not import `onnx`."""

from __future__ import annotations

from functools import partial
from typing import Mapping, NamedTuple, Sequence

import numpy as np

from cyclecheck.clocks import Read
from cyclecheck.ort.arrays import Array, on_pages
from cyclecheck.ort.sessions import Run, bound_run, call_each, open_session
from cyclecheck.profilers.rounds import lowest_counts

# Every piece passes a flag from one to the other, since a model must return something.
IN, OUT = "cyclecheck/in", "cyclecheck/out"


class Piece(NamedTuple):
    """A model to count."""

    model: bytes
    reads: Mapping[str, str]  # for each of its inputs, the name of the value to feed it
    copied: str | None  # a value that it first copies, for its nodes to overwrite


def count_pieces(
    read: Read, pieces: Sequence[Piece], values: Mapping[str, Array], exact: bool
) -> list[int]:
    arrays = {name: on_pages(value) for name, value in values.items()}
    arrays.update({IN: np.array(True), OUT: np.array(True)})
    sessions = [open_session([piece.model]) for piece in pieces]
    runs = []
    for session, piece in zip(sessions, pieces):
        reads = {name: arrays[value] for name, value in {**piece.reads, IN: IN}.items()}
        runs.append(bound_run(session, reads, {OUT: arrays[OUT]}))
    for run in runs:  # a first run also grows the arena, and binds symbols
        run()
    count = _count_in_a_row if exact else _count_each_warm
    return lowest_counts(partial(count, read, runs), exact=exact)


def _count_each_warm(read: Read, runs: Sequence[Run]) -> list[int]:
    """Each straight after a run that brings it into the CPU's caches."""
    counted = (call_each([run, read, run, read]) for run in runs)
    return [end - start for _, start, _, end in counted]


def _count_in_a_row(read: Read, runs: Sequence[Run]) -> list[int]:
    """Instructions know nothing of caches, and a reading is slow, so each serves two runs."""
    readings = call_each([read, *(call for run in runs for call in (run, read))])[::2]
    return [end - start for start, end in zip(readings, readings[1:])]
