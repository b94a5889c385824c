"""What has been patched into PyTorch, and into the libraries that a module's layers come from.

The counting process imports libraries afresh, so each patch is found here and made again there.
"""

from __future__ import annotations

import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial, partialmethod
from importlib import import_module
from types import FunctionType, MethodType, ModuleType
from typing import Any, Iterable, Iterator

from cyclecheck.clocks.shipping import dumps, is_installed, unmasked
from cyclecheck.errors import InputError
from cyclecheck.workloads.pytorch import import_torch

_OPERATORS = ("torch", "torch.nn.functional", "torch.linalg", "torch.fft", "torch.special")
_PART_OF_TORCH = ("torch", "typing", "typing_extensions")
_HOOKS = "torch.nn.modules.module"
# The attribute in which each kind of wrapper holds what it wraps.
_WRAPPERS = {
    partial: "func",
    partialmethod: "func",
    property: "fget",
    MethodType: "__func__",
    classmethod: "__func__",
    staticmethod: "__func__",
    type(lru_cache(len)): "__wrapped__",
}


@dataclass(frozen=True)
class Patch:
    module: str
    kind: str | None
    """The class in that module, if the attribute is a class's."""
    name: str
    value: Any

    def __reduce__(self) -> tuple[Any, ...]:
        """One that cannot be sent is an error only if the module calls it."""
        value = unmasked(self.value) if isinstance(self.value, FunctionType) else self.value
        if cause := _obstacle(value):
            path = ".".join(filter(None, [self.module, self.kind, self.name]))
            value = partial(_refuse, path, cause)
        return Patch, (self.module, self.kind, self.name, value)


def find_patches(module: Any) -> list[Patch]:
    """The user's code in any of the libraries, and what is out of place among the operators."""
    kinds = {kind for layer in module.modules() for kind in type(layer).__mro__[:-1]}
    libraries = {_package(kind.__module__) for kind in kinds if not _is_users(_home(kind))}
    libraries.add("torch")
    patches = []
    for path, kind, owner in _namespaces(libraries):
        has_operators = _has_operators(path, kind, owner)
        for name, value in list(vars(owner).items()):
            is_users = _is_users_code(value, libraries)
            if is_users or (has_operators and _is_misplaced(owner, name, value)):
                patches.append(Patch(path, kind, name, value))
    for name, hooks in vars(import_module(_HOOKS)).items():
        if name.startswith("_global_forward") and hooks:
            patches.append(Patch(_HOOKS, None, name, hooks.copy()))
    return patches


@contextmanager
def patched(patches: Iterable[Patch]) -> Iterator[None]:
    with ExitStack() as restore:
        for patch in patches:
            module = import_module(patch.module)
            owner = getattr(module, patch.kind) if patch.kind else module
            if vars(owner).get(patch.name) is patch.value:  # an alias of PyTorch's own
                continue
            if patch.name in vars(owner):
                restore.callback(setattr, owner, patch.name, vars(owner)[patch.name])
            else:
                restore.callback(delattr, owner, patch.name)
            setattr(owner, patch.name, patch.value)
        yield


def _namespaces(packages: set[str]) -> Iterator[tuple[str, str | None, Any]]:
    """Each of their modules that is loaded, and each class that it defines."""
    for path, module in list(sys.modules.items()):
        if _package(path) in packages and isinstance(module, ModuleType):
            yield path, None, module
            for name, value in list(vars(module).items()):
                if issubclass(type(value), type) and value.__module__ == path:
                    yield path, name, value


def _is_users_code(value: Any, libraries: set[str]) -> bool:
    """Values are told apart by `type()`, since a library's lazy objects react to being asked."""
    kind = type(value)
    if kind is FunctionType:
        # functools.wraps changes a function's __module__, but not its globals.
        home, wrapped = value.__globals__, getattr(value, "__wrapped__", None)
    elif kind in _WRAPPERS:
        home, wrapped = {}, getattr(value, _WRAPPERS[kind])
    elif issubclass(kind, type):
        home, wrapped = _home(value), None
    elif not callable(value):
        return False
    elif _is_mock(value):
        return True
    else:
        home, wrapped = _home(kind), None
    if _is_users(home) and _package(home.get("__name__")) not in libraries:
        return True
    return wrapped is not None and _is_users_code(wrapped, libraries)


def _has_operators(path: str, kind: str | None, owner: Any) -> bool:
    if kind is None:
        return path in _OPERATORS
    return owner is import_torch().Tensor or path.startswith("torch.nn.modules.")


def _is_misplaced(owner: Any, name: str, value: Any) -> bool:
    """Whether it is another library's function, or one of PyTorch's own under another name."""
    if name.startswith("_") or not callable(value) or isinstance(value, type):
        return False
    if not isinstance(value, FunctionType):
        is_annotation = _package(type(value).__module__).startswith("typing")
        prefixed = f"{owner.__name__.rpartition('.')[2]}_{name}"  # such as linalg_norm
        own_name = getattr(value, "__name__", "").lstrip("_")
        return not is_annotation and own_name not in (name, prefixed)
    if _package(value.__globals__.get("__name__")) not in _PART_OF_TORCH:
        return True
    defined_in = value.__qualname__.rpartition(".")[0]
    in_another_class = isinstance(owner, type) and defined_in not in ("", owner.__name__)
    return in_another_class or value.__name__.lstrip("_") != name


def _home(kind: type) -> dict[str, Any]:
    """The globals of the module that defines a class."""
    return getattr(sys.modules.get(str(kind.__module__)), "__dict__", {})


def _is_users(home: dict[str, Any]) -> bool:
    file = home.get("__file__")
    return home.get("__name__") == "__main__" or (file is not None and not is_installed(file))


def _package(path: str | None) -> str:
    return str(path).partition(".")[0]


def _is_mock(value: Any) -> bool:
    return type(value).__module__ == "unittest.mock"


def _obstacle(value: Any) -> str | None:
    """Why it cannot be sent."""
    if _is_mock(value):  # which pickles, and then fails to load
        return "it is a mock"
    try:
        dumps(value)
    except Exception as error:  # pickling runs the user's code
        return str(error)
    return None


def _refuse(path: str, cause: str, /, *arguments: Any, **keywords: Any) -> None:
    raise InputError(
        f"The instructions clock counts in another process, and the patch of {path} cannot be "
        f"sent there: {cause}. Patch it with a plain function, or choose another clock."
    )
