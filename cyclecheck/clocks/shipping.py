"""How the user's code reaches the counting process."""

from __future__ import annotations

import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import Iterator

import cloudpickle

from cyclecheck.errors import InputError

_TEST_MODULE = re.compile(r"(^|\.)(test_\w*|\w*_test|conftest)$")
_OURS = re.compile(r"cyclecheck\b")
_LIBRARY = re.compile(r"/(site-packages|dist-packages|lib/python[\d.]+)/")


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


def pickled(value: object, project: Path) -> bytes:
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
