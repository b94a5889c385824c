"""Progress on stderr, for work that takes long enough to need it."""

from __future__ import annotations

import logging
import os
import time
import warnings
from contextlib import closing, contextmanager
from typing import Iterator

from cyclecheck.measure.progress import progress
from cyclecheck.report.wording import printable

_QUIET_SECONDS = 10
_BAR_WIDTH = 20
_WIPE = "\r\x1b[K"


class ProgressLines(logging.Handler):
    """Shows each long wait at once, and a tick when nothing has been shown for a while."""

    def __init__(self) -> None:
        super().__init__()
        # A copy of the descriptor stays on the terminal while pytest captures the original.
        self._stderr = os.fdopen(os.dup(2), "w", errors="backslashreplace")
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
        self._stderr.close()
        super().close()


class _ProgressBar(ProgressLines):
    """One line that a terminal redraws. It fills as the budget is spent, and goes at the verdict.

    It is drawn between samples, since a thread that drew it would disturb them.
    """

    def __init__(self) -> None:
        super().__init__()
        self._lead = ""
        self._redraws = self._stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._budget: tuple[float, float] | None = None  # when it began, and its seconds

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        if hasattr(record, "budget_seconds"):
            self._budget = now, record.budget_seconds
        if not self._redraws:
            super().emit(record)
        elif record.levelno >= logging.WARNING:
            print(_WIPE + printable(record.getMessage()), file=self._stderr, flush=True)
        else:
            columns = os.get_terminal_size(self._stderr.fileno()).columns or 80
            line = f"{self._bar(now)}  {printable(record.getMessage())}"[: columns - 1]
            print(_WIPE + line, end="", file=self._stderr, flush=True)

    def close(self) -> None:
        if self._redraws and not self._stderr.closed:
            print(_WIPE, end="", file=self._stderr, flush=True)
        super().close()

    def _bar(self, now: float) -> str:
        began, seconds = self._budget or (self._started, 0)
        filled = int(_BAR_WIDTH * min(1, (now - began) / seconds)) if seconds else 0
        limit = f" of at most {seconds:g}" if seconds else ""
        return f"[{'#' * filled:.<{_BAR_WIDTH}}] {now - began:.0f}{limit} s"


@contextmanager
def progress_bar() -> Iterator[None]:
    """For a command: a bar on a terminal, and lines in a log. Each warning shows once, plainly."""
    shown: set[str] = set()

    def show(message: Warning | str, *where: object, **more: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            progress.warning("warning: %s", message)

    with closing(_ProgressBar()), warnings.catch_warnings():
        warnings.showwarning = show
        yield
