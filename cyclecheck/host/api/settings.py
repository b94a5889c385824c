"""How PopART's option objects behave: C++ structs, seen through pybind11."""

from __future__ import annotations

import copy
import numbers
from typing import Any, Callable, ClassVar, Dict, Union, get_args, get_origin

import numpy as np

_SCALARS: dict[type, Any] = {
    bool: (numbers.Integral, np.bool_),
    int: numbers.Integral,
    float: numbers.Real,
    str: str,
}


class Settings:
    """Each annotated attribute of a subclass is a field, and no other can be set."""

    _fields: ClassVar[dict[str, _Field]]

    def __init_subclass__(cls) -> None:
        hints = {name: hint for name, hint in cls.__annotations__.items() if name in vars(cls)}
        cls._fields = {name: _Field(name, hint, vars(cls)[name]) for name, hint in hints.items()}
        for name, field in cls._fields.items():
            setattr(cls, name, field)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if len(args) > len(self._fields) or not kwargs.keys() <= self._fields.keys():
            raise TypeError(f"{type(self).__name__}(): incompatible constructor arguments")
        defaults = {name: field.default for name, field in self._fields.items()}
        for name, value in {**defaults, **dict(zip(self._fields, args)), **kwargs}.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if not isinstance(getattr(type(self), name, None), property):
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)


class _Field(property):
    """Checks and copies what is assigned. A container is copied again on every read."""

    def __init__(self, name: str, hint: Any, default: Any) -> None:
        def read(settings: Settings) -> Any:
            value = vars(settings)[name]
            return value if isinstance(value, Settings) else copy.deepcopy(value)

        def write(settings: Settings, value: Any) -> None:
            vars(settings)[name] = _convert(value, hint, name)

        super().__init__(read, write)
        self.default = default


def alias(field: str) -> Any:
    """Another name for a field."""
    return property(lambda self: getattr(self, field), lambda self, new: setattr(self, field, new))


def write_through(field: str) -> Any:
    """A view of a dict field in which `view[key] = value` sticks, and any other edit is lost."""

    def write(settings: Settings, value: dict[str, Any]) -> None:
        setattr(settings, field, value)

    def read(settings: Settings) -> _WriteThrough:
        return _WriteThrough(getattr(settings, field), lambda value: write(settings, value))

    return property(read, write)


class _WriteThrough(Dict[str, Any]):
    def __init__(self, items: dict[str, Any], store: Callable[[dict[str, Any]], None]) -> None:
        super().__init__(items)
        self._store = store

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key, value)
        self._store(self)


def _convert(value: Any, hint: Any, name: str) -> Any:
    """A copy of `value` as the C++ type behind `hint`."""
    origin, args = get_origin(hint), get_args(hint)
    if origin is Union:
        return None if value is None else _convert(value, args[0], name)
    if origin is dict and isinstance(value, dict):
        return {_convert(k, args[0], name): _convert(v, args[1], name) for k, v in value.items()}
    if origin is set and isinstance(value, (set, frozenset)):
        return {_convert(item, args[0], name) for item in value}
    if origin is list and isinstance(value, (list, tuple)):
        return [_convert(item, args[0], name) for item in value]
    if origin is None and isinstance(value, _SCALARS.get(hint, hint)):
        return hint(value) if hint in _SCALARS else copy.deepcopy(value)
    expected = (origin or hint).__name__
    raise TypeError(f"{name}: incompatible function arguments: {value!r} is not a {expected}")
