"""Run a command, hand on what it prints, and leave none of its processes behind."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Callable, Iterator, Mapping, Sequence

from cyclecheck.errors import InputError

Sink = Callable[[bytes], None]

_GRACE_SECONDS = 5  # between SIGTERM and SIGKILL, in which to give an IPU back
_LINGER_SECONDS = 0.25  # for a `tee` that is still writing when the command ends
_POLL_SECONDS = 0.02
_READ_BYTES = 1 << 20  # as much as a pipe can hold
_MARKER = "CYCLECHECK_SAMPLE"  # inherited, so it shows a daemon that left the command's session


def run(
    words: Sequence[str], variables: Mapping[str, str], seconds: float, stdout: Sink, stderr: Sink
) -> None:
    """Each sink gets its stream in pieces, and then no bytes. An error reads on from the name."""
    marker = uuid.uuid4().hex
    try:
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, **variables, _MARKER: marker},
            start_new_session=True,  # so that its workers can be stopped with it
        )
    except OSError as error:
        raise InputError(f"cannot be started: {error.strerror}.") from None
    with process, selectors.DefaultSelector() as pipes, _unwinding_on_signals():
        try:
            for pipe, sink in ((process.stdout, stdout), (process.stderr, stderr)):
                assert pipe
                pipes.register(pipe, selectors.EVENT_READ, sink)
            status = _follow(process, pipes, time.monotonic() + seconds)
        finally:
            _stop(process, pipes, marker)
    stdout(b"")
    stderr(b"")
    if status is None:
        raise InputError(f"was stopped after {seconds:g} s. --timeout allows more.")
    if status < 0:
        raise InputError(f"was killed by signal {-status} ({signal.strsignal(-status)}).")
    if status:
        raise InputError(f"failed with exit code {status}.")


def _follow(
    process: subprocess.Popen[bytes], pipes: selectors.BaseSelector, deadline: float
) -> int | None:
    """The exit status, or None at the deadline. A worker may hold a pipe open past the exit."""
    while pipes.get_map() and time.monotonic() < deadline:
        if process.poll() is not None:
            deadline = min(deadline, time.monotonic() + _LINGER_SECONDS)
        _read(pipes)
    with suppress(subprocess.TimeoutExpired):
        process.wait(max(0, deadline - time.monotonic()))
    return process.returncode


def _read(pipes: selectors.BaseSelector) -> None:
    for key, _ in pipes.select(_POLL_SECONDS):
        if data := os.read(key.fd, _READ_BYTES):
            key.data(data)
        else:
            pipes.unregister(key.fd)


def _stop(process: subprocess.Popen[bytes], pipes: selectors.BaseSelector, marker: str) -> None:
    def send(number: int) -> bool:
        alive = list(_descendants(process.pid, marker))
        for pid in alive or [-process.pid]:  # the group, for a system with no /proc
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, number)
        return bool(alive) or process.poll() is None

    deadline = time.monotonic() + _GRACE_SECONDS
    try:
        alive = send(signal.SIGTERM)
        while alive and time.monotonic() < deadline:
            _read(pipes)  # or a full pipe would keep them from ending
            alive = send(0)
    finally:
        deadline = time.monotonic() + _GRACE_SECONDS
        while send(signal.SIGKILL) and time.monotonic() < deadline:  # one may have forked since
            time.sleep(_POLL_SECONDS)
    if pipes.get_map():
        _read(pipes)


def _descendants(session: int, marker: str) -> Iterator[int]:
    """The live processes that are in the command's session, or that carry its marker."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has just ended, or is another user's
            state, _, _, its_session = (
                (folder / "stat").read_bytes().rpartition(b")")[2].split()[:4]
            )
            if state != b"Z" and (
                int(its_session) == session or marker.encode() in (folder / "environ").read_bytes()
            ):
                yield int(folder.name)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Killed outright, as by a CI job's time limit, we would leave the command holding its IPU."""
    fatal = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
