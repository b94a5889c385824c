"""The program that runs under Callgrind: it builds what it is sent, and calls it when asked.

No compiled code is needed to talk to Callgrind. It can be told to act whenever a function is
entered, so two functions of the C library that numerical work has no use for serve as signals.
"""

from __future__ import annotations

import gc
import io
import os
import pickle
import resource
import select
import signal
import socket
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from operator import itemgetter
from typing import Any, Callable, Iterator, NamedTuple

import cloudpickle

from cyclecheck.errors import InputError

_ANSWERED = 99  # a fork's exit status. Work that exits by itself may well give 0.


class Request(NamedTuple):
    key: int | None
    """None for a function that is called once, in a fork."""
    build: bytes | None
    """A pickled function and its arguments, if what `key` names is yet to be built."""
    arguments: bytes
    forget: list[int]
    """Keys that will not be called again."""
    path: list[str]
    folder: str


class Reply(NamedTuple):
    built: bool
    value: bytes
    """What the call returned, pickled; or what was raised, if there is a traceback."""
    traceback: str = ""


class Dumped(NamedTuple):
    """Sent in the middle of a request. The parent reads the dump, and answers with its count."""


class Switch(NamedTuple):
    """Likewise. The parent has vgdb switch the counting, and then answers."""

    pid: int
    on: bool


class _Counter:
    """Callgrind's count of instructions, less those that it takes to fetch it."""

    def __init__(self, channel: io.BufferedRWPair, descriptor: int) -> None:
        self._channel, self._answers = channel, select.poll()
        self._answers.register(descriptor, select.POLLIN)
        self._total, self._on = 0, False
        # Dump, collect and zero, with no bytecode in the count: what bytecode costs changes as the
        # interpreter specialises it.
        steps = zip(iter(os.getresuid, None), iter(self._collect, None), iter(os.getresgid, None))
        self.read = map(itemgetter(1), steps).__next__

    def switch(self, on: bool) -> None:
        if on == self._on:
            return
        _send(self._channel, Switch(os.getpid(), on))
        # Valgrind listens only while the program runs. Waking it from a wait would take ptrace,
        # which containers often forbid.
        while not self._answers.poll(0):
            pass
        pickle.load(self._channel)
        self._on = on

    def _collect(self) -> int:
        if not self._on:
            self.switch(on=True)
            return self._total
        _send(self._channel, Dumped())
        self._total += int(pickle.load(self._channel))
        return self._total


class _Unpickler(pickle.Unpickler):
    """Switches counting off before it imports, which is then several times quicker."""

    def __init__(self, pickled: bytes, counter: _Counter) -> None:
        super().__init__(io.BytesIO(pickled))
        self._counter = counter

    def find_class(self, module: str, name: str) -> Any:
        if module not in sys.modules:
            self._counter.switch(on=False)
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"The instructions clock counts in another process, which cannot import {name} "
                f"from {module}: {error}. Define it in a test, or in a module on sys.path."
            ) from error


class _Server:
    """Keeps what has been placed, and sends one reply for each request."""

    def __init__(self, channel: io.BufferedRWPair, counter: _Counter) -> None:
        self._channel, self._counter = channel, counter
        self._placed: dict[int, Callable[..., object]] = {}

    def answer(self, request: Request) -> None:
        for key in request.forget:
            del self._placed[key]
        with self._sending_errors(request):
            sys.path[:] = request.path
            os.chdir(request.folder)
            if request.key is None:
                self._answer_in_a_fork(request)
            else:
                self._send_value(self._call_placed(request.key, request))

    def _call_placed(self, key: int, request: Request) -> object:
        if request.build:
            build, arguments = self._load(request.build)
            self._placed[key] = build(self._counter.read, *arguments)
        return _call(self._placed[key], self._load(request.arguments))

    def _answer_in_a_fork(self, request: Request) -> None:
        """Prepares with counting off, which in this process would slow every later reading.

        A reading goes through all of Callgrind's records of its thread, and each pause in the
        counting adds a set. So the pause is in a fork, and the readings are on a new thread.
        """
        function, arguments = self._load(request.build or b"")  # what it imports stays imported
        if fork := os.fork():
            _wait_for_answer(fork)
            return
        with self._sending_errors(request):
            self._counter.switch(on=False)
            called = ThreadPoolExecutor().submit(_call, function, (self._counter.read, *arguments))
            self._send_value(called.result())
        os._exit(_ANSWERED)

    def _load(self, pickled: bytes) -> Any:
        return _Unpickler(pickled, self._counter).load()

    def _send_value(self, value: object) -> None:
        _send(self._channel, Reply(True, cloudpickle.dumps(value)))

    @contextmanager
    def _sending_errors(self, request: Request) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            built = request.key in self._placed
            _send(self._channel, Reply(built, _pickled_error(error), traceback.format_exc()))


def _wait_for_answer(fork: int) -> None:
    """If it gives none, this process ends too, which is what the parent watches for."""
    _, status = os.waitpid(fork, 0)
    if os.WIFSIGNALED(status):
        sys.exit(f"The fork that counted ended ({signal.strsignal(os.WTERMSIG(status))}).")
    if os.WEXITSTATUS(status) != _ANSWERED:
        sys.exit(os.WEXITSTATUS(status))


def _send(channel: io.BufferedRWPair, message: object) -> None:
    pickle.dump(message, channel)
    channel.flush()


def _call(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    """A garbage collection would be counted in whichever step it happened to fall."""
    gc.disable()
    try:
        return function(*arguments)
    finally:
        gc.enable()


def _pickled_error(error: Exception) -> bytes:
    """There and back, since many an exception pickles and then fails to load."""
    try:
        error = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    return bytes(cloudpickle.dumps(error))


def _follow_parent(folder: str) -> None:
    """Standard input closes when the parent ends, even if it is killed in the middle of a step."""
    os.read(0, 1)
    # In place of this process, whose other thread could go on writing counts to the folder.
    os.execl("/bin/sh", "sh", "-c", 'command -p rm -rf -- "$0"; kill -9 0', folder)


def main(folder: str, descriptor: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Valgrind's would land in the user's folder
    follower = threading.Thread(target=_follow_parent, args=[folder], daemon=True)
    follower.start()
    with suppress(EOFError, ConnectionError, pickle.UnpicklingError):
        channel = socket.socket(fileno=descriptor).makefile("rwb")
        server = _Server(channel, _Counter(channel, descriptor))
        while True:
            server.answer(pickle.load(channel))
    follower.join()
