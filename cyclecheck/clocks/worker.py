"""The program that runs under Callgrind: it builds what it is sent, and calls it when asked.

No compiled code is needed to talk to Callgrind. It can be told to act whenever a function is
entered, so two functions of the C library that numerical work has no use for serve as signals.
"""

from __future__ import annotations

import gc
import io
import os
import pickle
import re
import resource
import socket
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import Any, Callable, NamedTuple

import cloudpickle

from cyclecheck.errors import InputError

# What these cost depends on all that the process did before, so they are left out of the count.
_ALLOCATOR = ("malloc", "calloc", "realloc", "free", "posix_memalign", "memalign", "aligned_alloc")
# So does whether Python finds an attribute in its cache of types, which is indexed by address.
_TYPE_LOOKUP = "_PyType_LookupRef" if sys.version_info >= (3, 13) else "_PyType_Lookup"


class Request(NamedTuple):
    key: int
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


def callgrind_options(folder: Path) -> list[str]:
    escaped = str(folder).replace("%", "%%")
    return [
        "--command-line-only=yes",  # no .valgrindrc
        "--quiet",
        "--tool=callgrind",
        "--instr-atstart=no",
        "--dump-before=getresuid",
        "--zero-before=getresgid",
        "--read-inline-info=no",
        "--fair-sched=try",
        "--separate-threads=yes",  # like every clock, it counts the calling thread alone
        *(f"--toggle-collect={name}" for name in (*_ALLOCATOR, _TYPE_LOOKUP)),
        "--collect-atstart=yes",  # after the toggles, which reset it
        f"--callgrind-out-file={escaped}/dump",
        f"--vgdb-prefix={folder}/vgdb",
    ]


class _Counter:
    """Callgrind's count of instructions, less those that it takes to fetch it."""

    def __init__(self, folder: Path, vgdb: str) -> None:
        self._folder, self._vgdb = folder, vgdb
        self._total, self._on = 0, False
        # Dump, collect and zero, with no bytecode in the count: what bytecode costs changes as the
        # interpreter specialises it.
        steps = zip(iter(os.getresuid, None), iter(self._collect, None), iter(os.getresgid, None))
        self.read = map(itemgetter(1), steps).__next__

    def switch(self, on: bool) -> None:
        if on == self._on:
            return
        where = [f"--pid={os.getpid()}", f"--vgdb-prefix={self._folder}/vgdb"]
        order = ["--max-invoke-ms=0", "instrumentation", "on" if on else "off"]
        vgdb = subprocess.Popen([self._vgdb, *where, *order], stderr=subprocess.PIPE, text=True)
        # Valgrind listens only while the program runs. Waking it from a wait would take ptrace,
        # which containers often forbid.
        while vgdb.poll() is None:
            pass
        _, said = vgdb.communicate()
        if vgdb.returncode:
            sys.exit(f"vgdb could not reach Callgrind: {said}")
        self._on = on

    def _collect(self) -> int:
        if not self._on:
            self.switch(on=True)
            return self._total
        dumps = list(self._folder.glob("dump.*"))
        if not dumps:
            sys.exit(f"Callgrind wrote no count to {self._folder}")
        for dump in dumps:
            self._total += int(re.findall(rb"^summary: (\d+)", dump.read_bytes(), re.MULTILINE)[0])
            dump.unlink()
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


def _serve(channel: io.BufferedRWPair, counter: _Counter) -> None:
    placed: dict[int, Callable[..., object]] = {}
    while True:
        request: Request = pickle.load(channel)
        for key in request.forget:
            del placed[key]
        try:
            sys.path[:] = request.path
            os.chdir(request.folder)
            if request.build:
                build, arguments = _Unpickler(request.build, counter).load()
                placed[request.key] = build(counter.read, *arguments)
            value = _call(placed[request.key], _Unpickler(request.arguments, counter).load())
            reply = Reply(True, cloudpickle.dumps(value))
        except Exception as error:
            reply = Reply(request.key in placed, _pickled_error(error), traceback.format_exc())
        pickle.dump(reply, channel)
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


def main(folder: str, vgdb: str, descriptor: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Valgrind's would land in the user's folder
    follower = threading.Thread(target=_follow_parent, args=[folder], daemon=True)
    follower.start()
    with suppress(EOFError, ConnectionError, pickle.UnpicklingError):
        _serve(socket.socket(fileno=descriptor).makefile("rwb"), _Counter(Path(folder), vgdb))
    follower.join()
