"""Waiting for busy IPUs, fairly.

Tests that need one IPU would take each as it came free, and starve a test that needs four. So a
waiter holds a lock on a file named for its size, and those who need fewer stand back while it does.
"""

from __future__ import annotations

import fcntl
import os
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Callable, TypeVar

from cyclecheck.errors import DeviceError
from cyclecheck.progress import progress

T = TypeVar("T")

_POLL_SECONDS = 0.2


def wait_for(attempt: Callable[[], T | None], ipus: int, seconds: float) -> T:
    """Repeat `attempt` until it gives something true."""
    started = time.monotonic()
    with ExitStack() as queued:
        first = True
        while True:
            waited = time.monotonic() - started
            # Only for half the time: a stranger's job may keep the larger device from ever coming.
            stand_back = waited < seconds / 2 and _someone_waits_for_more_than(ipus)
            if not stand_back and (result := attempt()):
                return result
            if waited >= seconds:
                raise DeviceError(
                    f"No device of {ipus} IPU(s) came free in {seconds:g} s. "
                    "`gc-monitor` shows who has them; --cycle-wait waits longer."
                )
            if first:
                first = False
                _join_queue(ipus, queued)
            progress.debug("waiting for %d free IPU(s)", ipus)
            time.sleep(_POLL_SECONDS)


def _queue() -> Path:
    return Path(tempfile.gettempdir(), f"cyclecheck-queue-{os.getuid()}")


def _join_queue(ipus: int, until: ExitStack) -> None:
    with suppress(OSError):  # without a place for the lock, waiting is merely less fair
        _queue().mkdir(mode=0o700, exist_ok=True)
        fcntl.flock(until.enter_context((_queue() / str(ipus)).open("a")), fcntl.LOCK_SH)


def _someone_waits_for_more_than(ipus: int) -> bool:
    for doublings in range(1, 9):
        try:
            with (_queue() / str(ipus << doublings)).open("r+") as place:
                fcntl.flock(place, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:
            continue
    return False
