"""Counting a step in another process."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Hashable, Mapping, NamedTuple, Sequence

from cyclecheck.clocks import Read
from cyclecheck.ort.arrays import Array, Blank, on_pages
from cyclecheck.ort.sessions import bound_run, call_each, open_session

# A reading goes through Callgrind's records of all the code that its thread has ever run. So the
# runs have a thread to themselves.
_RUNNER = ThreadPoolExecutor(1)


class Part(NamedTuple):
    """A row or some rows of the array of that name, or else all of it."""

    array: str
    rows: int | slice | None = None


class Call(NamedTuple):
    """One call of the loop in the graph. Most steps are one call."""

    batches: range
    reads: Mapping[str, Part]
    writes: Mapping[str, Part]


class Counts(NamedTuple):
    outer: int
    inner: int
    """The last batch alone, in an engine built to count it."""


def views(parts: Mapping[str, Part], arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {
        name: arrays[array] if rows is None else arrays[array][rows, ...]
        for name, (array, rows) in parts.items()
    }


class StepCounter:
    """A compiled graph, on which any number of steps are counted."""

    def __init__(self, read: Read, model: Sequence[bytes]) -> None:
        self._read, self._session = read, open_session(model)
        self._warm: set[Hashable] = set()

    def __call__(
        self,
        step: Hashable,
        calls: Sequence[Call],
        count_inner: bool,
        contents: Mapping[str, Array | Blank],
    ) -> Counts:
        if step not in self._warm:  # a first run also grows the arena, and binds symbols
            self._count(uncounted, calls, count_inner, contents)
            self._warm.add(step)
        return self._count(self._read, calls, count_inner, contents)

    def _count(
        self,
        read: Read,
        calls: Sequence[Call],
        count_inner: bool,
        contents: Mapping[str, Array | Blank],
    ) -> Counts:
        # Arrays of its own: how the user's are aligned would move the count.
        arrays = {name: on_pages(content) for name, content in contents.items()}
        *others, last = (
            bound_run(self._session, views(call.reads, arrays), views(call.writes, arrays))
            for call in calls
        )
        marks = [read] if count_inner else []
        returned = _RUNNER.submit(call_each, [read, *others, *marks, last, read]).result()
        readings = [each for each in returned if each is not None]
        return Counts(readings[-1] - readings[0], readings[-1] - readings[-2] if marks else 0)


def uncounted() -> int:
    return 0
