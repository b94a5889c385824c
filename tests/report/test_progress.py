import os
import pty
import warnings
from types import SimpleNamespace

from cyclecheck.progress import progress
from cyclecheck.report.terminal import progress as shown


def test_a_terminal_gets_one_line_that_fills_and_is_wiped(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(shown, "time", clock)
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    stderr = os.dup(2)
    try:
        os.dup2(terminal, 2)
        with shown.progress_bar():
            progress.debug("sampling", extra={"budget_seconds": 20})
            clock.now = 5
            progress.debug("round\n%d", 2)
        os.write(terminal, b"END")
        drawn = b""
        while not drawn.endswith(b"END"):
            drawn += os.read(screen, 4096)
    finally:
        os.dup2(stderr, 2)
        for descriptor in (screen, terminal, stderr):
            os.close(descriptor)
    *_, last, wiped, _ = drawn.decode().split("\r")
    assert last.replace("█", "#").strip() == "|#####               | 5 of at most 20 s  round\\n2"
    assert wiped.isspace()
    assert b"\n" not in drawn


def test_a_log_gets_long_waits_and_each_warning_once(capfd):
    with shown.progress_bar():
        warnings.simplefilter("always")
        progress.debug("a tick")
        progress.info("compiling")
        for _ in range(2):
            warnings.warn("too new", stacklevel=1)
    lines = [line.partition("] ")[2] for line in capfd.readouterr().err.splitlines()]
    assert lines == ["compiling", "warning: too new"]
