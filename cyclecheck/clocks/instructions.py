"""The exact clock: instructions, counted by Valgrind's Callgrind in a process kept for that."""

from __future__ import annotations

import pickle
import platform
import re
import sys
import threading
import weakref
from contextlib import ExitStack
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Callable, cast

import cloudpickle

from cyclecheck.clocks import Placed
from cyclecheck.clocks.process import Process
from cyclecheck.clocks.valgrind import Valgrind, find_valgrind
from cyclecheck.clocks.worker import Request
from cyclecheck.errors import DeviceError, InputError
from cyclecheck.progress import progress

_TEST_MODULE = re.compile(r"(^|\.)(test_\w*|\w*_test|conftest)$")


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
        self._valgrind = valgrind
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

    def _call(self, key: int, build: object, arguments: object) -> object:
        process = self._started()
        progress.debug("counting under Valgrind")
        reply = process.ask(
            Request(
                key,
                None if key in process.built else _pickled(build),
                _pickled(arguments),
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


def _pickled(value: object) -> bytes:
    """What a test module defines goes whole, since only pytest knows how to import one."""
    tests = set(filter(_TEST_MODULE.search, list(sys.modules)))
    with ExitStack() as restore:
        for name in tests - cloudpickle.list_registry_pickle_by_value():
            # Some names are aliases, or hold no module.
            if getattr(sys.modules[name], "__name__", None) == name:
                cloudpickle.register_pickle_by_value(sys.modules[name])
                restore.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            return bytes(cloudpickle.dumps(value))
        except Exception as error:  # pickling runs the user's code
            raise InputError(
                "The instructions clock counts in another process, and the workload cannot be "
                f"sent there: {error}. Keep such objects out of it, or choose another clock."
            ) from error
