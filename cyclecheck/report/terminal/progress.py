"""Progress on stderr, for work that takes long enough to need it."""

from __future__ import annotations

import logging
import os
import time
import warnings
from contextlib import closing, contextmanager
from typing import Iterator

from tqdm import tqdm

from cyclecheck.progress import progress
from cyclecheck.report.words.wording import printable

_QUIET_SECONDS = 10
_BAR = "|{bar:20}| {n:.0f} of at most {total:g} s  {desc}"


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
    """On a terminal, a bar that fills as the budget is spent, and goes at the verdict."""

    def __init__(self) -> None:
        super().__init__()
        self._lead = ""
        redraws = self._stderr.isatty() and os.environ.get("TERM") != "dumb"
        tqdm.monitor_interval = 0  # its thread would disturb the samples
        self._bar = tqdm(file=self._stderr, leave=False, disable=not redraws, bar_format="{desc}")

    def emit(self, record: logging.LogRecord) -> None:
        bar, message = self._bar, printable(record.getMessage())
        if bar.disable:
            return super().emit(record)
        if record.levelno >= logging.WARNING:
            return bar.write(message, file=self._stderr)
        if seconds := getattr(record, "budget_seconds", 0):
            self._started, bar.total, bar.bar_format = time.monotonic(), seconds, _BAR
        bar.n = min(time.monotonic() - self._started, bar.total or 0)
        return bar.set_description_str(message)

    def close(self) -> None:
        self._bar.close()
        super().close()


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
