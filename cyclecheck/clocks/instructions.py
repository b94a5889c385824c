"""The exact clock: instructions, counted by Valgrind's Callgrind in a process kept for that."""

from __future__ import annotations

import pickle
import platform
import sys
import threading
import weakref
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Callable, cast

from cyclecheck.clocks import Placed, Value
from cyclecheck.clocks.process import Process
from cyclecheck.clocks.shipping import pickled
from cyclecheck.clocks.valgrind import Valgrind, find_valgrind
from cyclecheck.clocks.worker import Request
from cyclecheck.errors import DeviceError
from cyclecheck.progress import progress


@lru_cache(maxsize=None)
def open_instructions() -> Callgrind:
    return Callgrind(find_valgrind())


class Callgrind:
    """Starts its process at the first count. After losing it, builds anew what is still in use."""

    def __init__(self, valgrind: Valgrind) -> None:
        self.fingerprint = {
            "architecture": valgrind.architecture,
            "instruction_set": valgrind.instruction_set,
        }
        self.versions = {"valgrind": valgrind.version, "libc": " ".join(platform.libc_ver())}
        self._valgrind, self._project = valgrind, Path.cwd()
        self._process: Process | None = None
        self._keys = count()
        self._in_use: set[int] = set()
        self._lock = threading.Lock()

    def __str__(self) -> str:
        found = f"Valgrind {self._valgrind.version} at {self._valgrind.path}"
        return ". ".join(filter(None, [found, self._valgrind.warning]))

    def place(self, build: Callable[..., Placed], *arguments: object) -> Placed:
        key = next(self._keys)

        def placed(*given: object) -> object:
            with self._lock:
                return self._call(key, (build, arguments), given)

        self._in_use.add(key)
        weakref.finalize(placed, self._in_use.discard, key)
        return cast(Placed, placed)

    def call(self, function: Callable[..., Value], *arguments: object) -> Value:
        with self._lock:
            return cast(Value, self._call(None, (function, arguments), ()))

    def _call(self, key: int | None, build: object, arguments: object) -> object:
        process = self._started()
        progress.debug("counting under Valgrind")
        reply = process.ask(
            Request(
                key,
                None if key in process.built else pickled(build, self._project),
                pickled(arguments, self._project),
                forget=list(process.built - self._in_use),
                path=sys.path,
                folder=str(Path.cwd()),
            )
        )
        if reply.traceback:
            raise pickle.loads(reply.value) from DeviceError(f"Under Valgrind:\n{reply.traceback}")
        return pickle.loads(reply.value)

    def _started(self) -> Process:
        if self._process is None or not self._process.usable:
            if self._valgrind.warning:
                progress.warning("warning: %s", self._valgrind.warning)
            self._process = Process(self._valgrind)
        return self._process
