"""A core for each worker, so that host measurements disturb each other as little as they can."""

from __future__ import annotations

import os
import re
import zlib
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator


@contextmanager
def own_core(worker: int, workers: int, run: str) -> Iterator[None]:
    """Pin this thread meanwhile. With fewer CPUs than workers, the scheduler does better."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
    if len(allowed) < workers:
        yield
        return
    one_a_core = sorted({_core(cpu): cpu for cpu in sorted(allowed)}.values())
    cpus = one_a_core if len(one_a_core) >= workers else sorted(allowed)
    first = zlib.crc32(run.encode())  # so that two runs on a big machine seldom meet
    os.sched_setaffinity(0, {cpus[(first + worker) % len(cpus)]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _core(cpu: int) -> int:
    """The same number for the hardware threads of one core."""
    siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return int(re.split(r"\D", siblings.read_text())[0]) if siblings.exists() else cpu
