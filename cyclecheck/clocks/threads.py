"""Whether some work makes other threads work, which no clock counts.

The evidence is CPU time. A thread that waits takes none, however busy the machine is.
"""

from __future__ import annotations

import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

from cyclecheck.clocks.cpu import open_cpu_time

_NEGLIGIBLE = 0.02  # of the CPU time of the thread that is counted
_TRIALS, _TRIAL_NS = 3, 20_000_000
_MOST_PAUSES = 15  # some pools spin for 200 ms before they sleep
_MARGIN = 3  # how many times busier than in a pause an unrelated thread may be
_THREADS = Path("/proc/self/task")


@dataclass
class Usage:
    """The nanoseconds that passed, and those of CPU time on this thread and on all others."""

    elapsed: int = 0
    own: int = 0
    others: int = 0

    def is_shared(self, background: float = 0.0) -> bool:
        """`background` is how many cores the other threads keep busy by themselves."""
        return self.others - background * self.elapsed > _NEGLIGIBLE * self.own


@contextmanager
def watching() -> Iterator[Usage]:
    """What it gives is filled in when the block ends."""
    usage, thread_time = Usage(), open_cpu_time()
    _update_accounts()
    # This thread's readings are the outer ones, so that reading is never put down to the others.
    began, own, process = time.monotonic_ns(), thread_time(), time.process_time_ns()
    yield usage
    _update_accounts()
    process = time.process_time_ns() - process
    usage.own = thread_time() - own
    usage.others, usage.elapsed = process - usage.own, time.monotonic_ns() - began


def uses_other_threads(work: Callable[[], object]) -> bool:
    """Whether other threads are busier during the work than in a pause, every time it is tried."""
    return all(_trial(work) for _ in range(_TRIALS))


def _trial(work: Callable[[], object]) -> bool:
    background = _background()
    with watching() as usage:
        deadline = time.monotonic_ns() + _TRIAL_NS
        work()
        while time.monotonic_ns() < deadline:
            work()
    return usage.is_shared(_MARGIN * background)


def _background() -> float:
    """How many cores the other threads keep busy, once they have had time to fall quiet."""
    loads = []
    for _ in range(_MOST_PAUSES):
        with watching() as pause:
            time.sleep(_TRIAL_NS / 1e9)
        loads.append(max(pause.others, 0) / pause.elapsed)
        if loads[-1] < _NEGLIGIBLE:
            return loads[-1]
    return max(loads)


def _update_accounts() -> None:
    """Linux adds a running thread's time to the process's only at a tick, or when it is read."""
    for thread in _THREADS.glob("*"):
        with suppress(OSError):  # it has ended
            time.clock_gettime_ns(~int(thread.name) << 3 | 6)  # the kernel's id for its CPU clock
