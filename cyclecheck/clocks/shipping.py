"""How the user's code reaches the counting process."""

from __future__ import annotations

import io
import os
import re
import sys
from concurrent.futures import Executor
from contextlib import ExitStack
from functools import lru_cache
from importlib import import_module
from multiprocessing.pool import Pool
from pathlib import Path
from threading import Thread
from types import FunctionType, ModuleType
from typing import Any, Iterator

import cloudpickle

from cyclecheck.errors import InputError

_TEST_MODULE = re.compile(r"(^|\.)(test_\w*|\w*_test|conftest)$")
_OURS = re.compile(r"cyclecheck\b")
_LIBRARY = re.compile(r"/(site-packages|dist-packages|lib(64)?/python[\d.]+)/")


@lru_cache(maxsize=None)
def is_installed(file: str) -> bool:
    return bool(_LIBRARY.search(file))


def unmasked(function: FunctionType) -> FunctionType:
    """Under `functools.wraps` a function goes by another's name, and that one would be sent."""
    if function.__globals__.get("__name__") == function.__module__:
        return function
    code, closure = function.__code__, function.__closure__
    twin = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, closure
    )
    twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
    vars(twin).update(vars(function))
    return twin


class _Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._whole = cloudpickle.list_registry_pickle_by_value()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, (Executor, Pool, Thread)):
            raise InputError(
                f"The workload holds a {type(value).__name__}. The instructions clock can neither "
                "send that to its process nor count work on other threads. Call the work directly."
            )
        if isinstance(value, ModuleType) and type(value) is not ModuleType:
            # cloudpickle knows only plain modules, and torch.ops and torch.backends are not.
            for name, module in list(sys.modules.items()):
                if module is value:
                    return import_module, (name,)
        if isinstance(value, FunctionType):
            home = value.__globals__.get("__name__")
            if home in self._whole and value.__module__ not in self._whole:
                value = unmasked(value)
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def _own_modules(project: Path) -> Iterator[ModuleType]:
    """The user's tests, and what else of theirs is in the project's folder."""
    folder = os.path.join(project, "")  # noqa: PTH118 (a string, as there are thousands to try)
    for name, module in list(sys.modules.items()):
        facts = vars(module) if isinstance(module, ModuleType) else {}
        file = str(facts.get("__file__"))
        in_project = file.startswith(folder) and file.endswith(".py") and not is_installed(file)
        is_theirs = (in_project or _TEST_MODULE.search(name)) and not _OURS.match(name)
        if is_theirs and facts.get("__name__") == name:  # some names are aliases
            yield module


def pickled(value: object, project: Path) -> bytes:
    """The user's code goes whole. Imported afresh, it would lose what was patched or configured."""
    registered = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as restore:
        for module in _own_modules(project):
            if module.__name__ not in registered:
                cloudpickle.register_pickle_by_value(module)
                restore.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return dumps(value)
        except InputError:
            raise
        except Exception as error:  # pickling runs the user's code
            raise InputError(
                "The instructions clock counts in another process, and the workload cannot be "
                f"sent there: {error}. Make it picklable, or choose another clock."
            ) from error
