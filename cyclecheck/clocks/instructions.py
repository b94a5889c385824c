"""The exact clock: instructions, counted by Valgrind's Callgrind in a process kept for that."""

from __future__ import annotations

import os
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
from types import ModuleType
from typing import Callable, Iterator, cast

import cloudpickle

from cyclecheck.clocks import Placed, Value
from cyclecheck.clocks.process import Process
from cyclecheck.clocks.valgrind import Valgrind, find_valgrind
from cyclecheck.clocks.worker import Request
from cyclecheck.errors import DeviceError, InputError
from cyclecheck.progress import progress

_TEST_MODULE = re.compile(r"(^|\.)(test_\w*|\w*_test|conftest)$")
_OURS = re.compile(r"cyclecheck\b")
_LIBRARY = re.compile(r"/(site-packages|dist-packages|lib/python[\d.]+)/")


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
                None if key in process.built else _pickled(build, self._project),
                _pickled(arguments, self._project),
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


def _own_modules(project: Path) -> Iterator[ModuleType]:
    """The user's tests, and what else of theirs is in the project's folder."""
    folder = os.path.join(project, "")  # noqa: PTH118 (a string, as there are thousands to try)
    for name, module in list(sys.modules.items()):
        facts = vars(module) if isinstance(module, ModuleType) else {}
        file = str(facts.get("__file__"))
        in_project = file.startswith(folder) and file.endswith(".py") and not _LIBRARY.search(file)
        is_theirs = (in_project or _TEST_MODULE.search(name)) and not _OURS.match(name)
        if is_theirs and facts.get("__name__") == name:  # some names are aliases
            yield module


def _pickled(value: object, project: Path) -> bytes:
    """The user's code goes whole. Imported afresh, it would lose what was patched or configured."""
    registered = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as restore:
        for module in _own_modules(project):
            if module.__name__ not in registered:
                cloudpickle.register_pickle_by_value(module)
                restore.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return bytes(cloudpickle.dumps(value))
        except Exception as error:  # pickling runs the user's code
            raise InputError(
                "The instructions clock counts in another process, and the workload cannot be "
                f"sent there: {error}. Make it picklable, or choose another clock."
            ) from error
