"""Progress lines on stderr, for work that takes long enough to need them."""

from __future__ import annotations

import logging
import os
import time

from cyclecheck.measure.progress import progress
from cyclecheck.report.wording import printable

_QUIET_SECONDS = 10


class ProgressLines(logging.Handler):
    """Shows each long wait at once, and a tick when nothing has been shown for a while."""

    def __init__(self) -> None:
        super().__init__()
        # A copy of the descriptor stays on the terminal while pytest captures the original.
        self._stderr = os.fdopen(os.dup(2), "w", errors="backslashreplace")
        self._before = progress.level, progress.propagate
        progress.setLevel(logging.DEBUG)
        progress.propagate = False
        progress.addHandler(self)
        self.restart()

    def restart(self) -> None:
        """A new piece of work begins, after someone else has written."""
        self._started = self._shown = time.monotonic()
        self._lead = "\n"

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        if record.levelno >= logging.INFO or now - self._shown >= _QUIET_SECONDS:
            line = f"cyclecheck [{now - self._started:.0f} s] {printable(record.getMessage())}"
            print(self._lead + line, file=self._stderr, flush=True)
            self._shown, self._lead = now, ""

    def close(self) -> None:
        progress.removeHandler(self)
        level, progress.propagate = self._before
        progress.setLevel(level)
        self._stderr.close()
        super().close()
