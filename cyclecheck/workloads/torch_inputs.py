"""The arguments of `forward` on the host, where every batch must get them as they were given."""

from __future__ import annotations

from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, Dict, Iterator, Mapping, Tuple

from cyclecheck.errors import InputError
from cyclecheck.workloads.pytorch import TorchModel, import_torch, tensors_in
from cyclecheck.workloads.snapshot import (
    Snapshot,
    attributes_of,
    dict_base,
    is_tensor,
    reachable,
    slots_of,
)

Arguments = Tuple[Tuple[Any, ...], Dict[str, Any]]


class Inputs:
    """A model's inputs. Each tensor in a container gets memory of its own, as it does on an IPU.

    The containers keep their classes, and every other object is passed as itself.
    """

    def __init__(self, model: TorchModel) -> None:
        inputs = model.inputs
        if isinstance(inputs, Mapping):
            arguments: Arguments = (), dict(inputs)
        else:
            arguments = tuple(inputs) if isinstance(inputs, (tuple, list)) else (inputs,), {}
        self._positional = [_separated(each) for each in arguments[0]]
        self._named = {name: _separated(each) for name, each in arguments[1].items()}

    def arguments(self) -> Arguments:
        named = {name: _built(each) for name, each in self._named.items()}
        return tuple(map(_built, self._positional)), named


class Loan:
    """The arguments as they were when `forward` got them.

    It leaves out the module's own layers, and lazy ones, which cannot be made lazy again.
    """

    def __init__(self, arguments: Arguments, module: Any) -> None:
        lazy = import_torch().nn.modules.lazy.LazyModuleMixin
        layers = set(map(id, module.modules()))
        layers.update(id(each) for each in reachable(arguments) if issubclass(type(each), lazy))
        self._name, self._given = type(module).__name__, Snapshot(arguments, layers)

    def changed(self) -> bool:
        return bool(self._given.changed())

    def restore(self) -> None:
        if lasting := self._given.restore():
            raise InputError(
                f"{self._name} changed a {lasting[0].__name__} among its inputs, and that cannot "
                "be undone for the next batch. Pass a list or a tensor, or make it in forward()."
            )


@contextmanager
def lent(arguments: Arguments, module: Any) -> Iterator[Loan]:
    """The arguments hold the user's own objects, so they are restored even if `forward` fails."""
    loan = Loan(arguments, module)
    try:
        yield loan
    finally:
        loan.restore()


class _Tensor:
    """It is cloned where it is used, since one that was unpickled is a little slower to use."""

    def __init__(self, tensor: Any) -> None:
        self._given, self._made = tensor.detach().clone(), None

    def built(self) -> Any:
        if self._made is None:
            self._made = self._given.clone()
        return self._made


class _Container:
    """A container taken apart. It survives pickling, which many subclasses of dict do not."""

    def __init__(self, value: Any, within: tuple[int, ...]) -> None:
        kind = self._kind = type(value)
        within = (*within, id(value))
        self._keys, items = _items_of(value)
        self._items = [_separated(item, within) for item in items]
        self._is_own_dict = attributes_of(value) is value
        attributes = {} if self._is_own_dict else attributes_of(value)
        slots = {slot.__name__: item for slot, item in slots_of(value).items()}
        # An attribute that is also an item stays that item.
        twins = dict(zip(map(id, items), self._items))
        self._attributes, self._slots = (
            {n: twins[id(v)] if id(v) in twins else _separated(v, within) for n, v in each.items()}
            for each in (attributes, slots)
        )
        if not issubclass(kind, (tuple, MappingProxyType)):
            self._empty()  # a class that cannot be made fails here
        self._made: Any = None

    def built(self) -> Any:
        if self._made is None:
            self._made = made = self._filled(list(map(_built, self._items)))
            if self._is_own_dict:
                object.__setattr__(made, "__dict__", made)
            attributes_of(made).update({n: _built(v) for n, v in self._attributes.items()})
            for name, item in self._slots.items():
                object.__setattr__(made, name, _built(item))
        return self._made

    def _empty(self) -> Any:
        base: Any = next(each for each in (dict, list, object) if issubclass(self._kind, each))
        return base.__new__(self._kind)

    def _filled(self, items: list[Any]) -> Any:
        kind: Any = self._kind
        if kind is MappingProxyType:
            return kind(dict(zip(self._keys, items)))
        if issubclass(kind, tuple):
            is_struct = hasattr(kind, "n_fields")  # such as what torch.max returns
            return kind(items) if is_struct else tuple.__new__(kind, items)
        made = self._empty()
        if issubclass(kind, list):
            list.extend(made, items)
        for key, item in zip(self._keys, items):
            dict_base(kind).__setitem__(made, key, item)
        return made


def _items_of(value: Any) -> tuple[list[Any], list[Any]]:
    """Its keys and its items. A mapping that is no dict keeps them in its attributes."""
    if isinstance(value, (tuple, list)):
        return [], list(value)
    if isinstance(value, dict):
        value = dict(dict_base(type(value)).items(value))
    elif not isinstance(value, MappingProxyType):
        return [], []
    return list(value), list(value.values())


def _separated(value: Any, within: tuple[int, ...] = ()) -> Any:
    if is_tensor(value):
        return _Tensor(value)
    owns_resource = hasattr(type(value), "__del__")  # which a twin would release
    if id(value) in within or owns_resource or next(tensors_in(value), None) is None:
        return value
    try:
        return _Container(value, within)
    except TypeError:  # only its own constructor can make it
        return value


def _built(value: Any) -> Any:
    return value.built() if type(value) in (_Tensor, _Container) else value
