"""A core for each worker, so that host measurements disturb each other as little as they can."""

from __future__ import annotations

import os
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator


@contextmanager
def own_core(worker: int, workers: int) -> Iterator[None]:
    """Pin this thread meanwhile. With fewer CPUs than workers, the scheduler does better."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
    if len(allowed) < workers:
        yield
        return
    os.sched_setaffinity(0, {sorted(allowed, key=_spread)[worker % len(allowed)]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _spread(cpu: int) -> tuple[bool, int]:
    """Sorts one thread of every physical core before any core's second."""
    siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    first = siblings.read_text().replace("-", ",").split(",")[0] if siblings.exists() else cpu
    return int(first) != cpu, cpu
