"""Copies of any Python value that holds tensors, and whether a copy has been changed since.

`copy.deepcopy` will not do. It fails on a tensor that has a history, on a lock, and on a dict
whose `__getattr__` reads its items, and all three are found among the arguments of `forward`.
"""

from __future__ import annotations

import copy
import io
import pickle
import sys
from collections import Counter, OrderedDict, UserDict, defaultdict
from functools import cached_property
from types import FunctionType, GeneratorType, ModuleType
from typing import Any, Iterable

_BUILT_IN = (type(None), bool, int, float, str, bytes, tuple, list, dict, set, frozenset)


class Snapshot:
    """A value's structure, pickled, and its leaves: the tensors, and all that the copies share.

    They share code, the objects in `shared`, and what Python cannot copy, such as a lock.
    """

    def __init__(self, value: object, shared: Iterable[object] = ()) -> None:
        self._shared, file = list(shared), io.BytesIO()
        pickler = _Pickler(file, self._shared)
        pickler.dump(value)
        self._structure, self._leaves = file.getvalue(), pickler.leaves

    def copy(self) -> Any:
        storages: dict[Any, Any] = {}  # so that views of one tensor stay views of one
        leaves = [
            each.clone() if is_plain else _copied(each, storages)
            for each, is_plain in zip(self._leaves, self._plain)
        ]
        return _Unpickler(self._structure, leaves).load()

    def of(self, value: object) -> Snapshot:
        """A snapshot of another value, which shares the same objects."""
        return Snapshot(value, self._shared)

    def same_structure(self, other: Snapshot) -> bool:
        return self._structure == other._structure

    def same_leaves(self, other: Snapshot) -> bool:
        return all(map(_same, self._leaves, other._leaves))

    @cached_property
    def _plain(self) -> list[bool]:
        """Which leaves a clone stands for. It is quicker than a deep copy, to make and to use."""
        memories = list(map(_memory, self._leaves))
        users = Counter(memories)
        return [
            memory is not None and (memory == 0 or users[memory] == 1) and _is_plain(leaf)
            for leaf, memory in zip(self._leaves, memories)
        ]


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, shared: Iterable[object]) -> None:
        super().__init__(file, protocol=4)
        self.leaves: list[Any] = []
        self._places: dict[int, int] = {}
        self._shared = set(map(id, shared))

    def persistent_id(self, value: Any) -> int | None:
        if type(value) in _BUILT_IN or not (id(value) in self._shared or _is_leaf(value)):
            return None
        if id(value) not in self._places:
            self._places[id(value)] = len(self.leaves)
            self.leaves.append(value)
        return self._places[id(value)]

    def reducer_override(self, value: Any) -> Any:
        return _recipe(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, structure: bytes, leaves: list[Any]) -> None:
        super().__init__(io.BytesIO(structure))
        self._leaves = leaves

    def persistent_load(self, place: int) -> Any:
        return self._leaves[place]


def _is_leaf(value: Any) -> bool:
    is_code = isinstance(value, (type, FunctionType, ModuleType))
    if is_code or _is_tensor(value) or type(value) is object:  # a bare object is a sentinel
        return True
    if isinstance(value, GeneratorType):
        raise TypeError("a generator can be read only once")
    if hasattr(type(value), "__del__"):  # a copy would release what the original holds
        return True
    try:
        return isinstance(_recipe(value), str)  # the name of a global, such as torch.float32
    except Exception:  # each class refuses in its own way
        return True


def _recipe(value: Any) -> Any:
    """As `__reduce_ex__` gives, but it never calls `__getattr__` on an object that is half made."""
    kind = type(value)
    has_fields = isinstance(value, defaultdict) or bool(vars(kind).get("__slots__"))
    if isinstance(value, (dict, UserDict)) and not has_fields:
        items = list(_base_of(value).items(value)) if isinstance(value, dict) else []
        attributes = vars(value) if kind.__dictoffset__ else None
        return _empty, (kind,), (items, attributes), None, None, _fill
    recipe = value.__reduce_ex__(4)
    asks_getattr = hasattr(kind, "__getattr__") and not hasattr(kind, "__setstate__")
    if asks_getattr and len(recipe) == 5 and isinstance(recipe[2], dict):
        return (*recipe[:2], ([], recipe[2]), *recipe[3:], _fill)
    return recipe


def _empty(kind: type) -> Any:
    return dict.__new__(kind) if issubclass(kind, dict) else object.__new__(kind)


def _fill(value: Any, state: tuple[list[tuple[Any, Any]], dict[str, Any] | None]) -> None:
    items, attributes = state
    for key, item in items:
        _base_of(value).__setitem__(value, key, item)
    if attributes is not None:
        object.__setattr__(value, "__dict__", attributes)  # which may be the value itself


def _base_of(value: dict[Any, Any]) -> Any:
    return OrderedDict if isinstance(value, OrderedDict) else dict


def _is_tensor(value: object) -> bool:
    return isinstance(value, sys.modules["torch"].Tensor)


def _is_dense(value: Any) -> bool:
    torch = sys.modules["torch"]
    if not _is_tensor(value) or torch.nn.parameter.is_lazy(value):
        return False
    return value.layout is torch.strided and not (value.is_nested or value.is_meta)


def _memory(leaf: Any) -> int | None:
    """The address of an ordinary tensor's memory, which is 0 if it is empty."""
    is_ordinary = type(leaf) is sys.modules["torch"].Tensor and _is_dense(leaf)
    return leaf.untyped_storage().data_ptr() if is_ordinary else None


def _is_plain(tensor: Any) -> bool:
    return not (vars(tensor) or tensor.requires_grad) and tensor.clone().stride() == tensor.stride()


def _copied(leaf: Any, storages: dict[Any, Any]) -> Any:
    if not _is_tensor(leaf):
        return leaf
    if sys.modules["torch"].nn.parameter.is_lazy(leaf):
        return type(leaf)(leaf.requires_grad, leaf.device, leaf.dtype)
    if not _is_dense(leaf):
        return leaf.detach().clone()
    return copy.deepcopy(leaf if leaf.is_leaf else leaf.detach(), storages)


def _same(one: Any, other: Any) -> bool:
    """False where it cannot tell."""
    if _is_dense(one) and _is_dense(other):
        alike = (one.dtype, one.stride()) == (other.dtype, other.stride())
        return alike and bool(one.equal(other))
    return one is other
