"""pytest's own parameters of a test, as values that are small enough to store and to show."""

from __future__ import annotations

from enum import Enum
from numbers import Integral, Real
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from cyclecheck.results.result import Parameter

_LONGEST_TEXT, _LONGEST_LIST, _LARGEST_NUMBER = 80, 8, 2**63


def parameters_of(item: pytest.Item) -> dict[str, Parameter]:
    given = item.callspec.params if hasattr(item, "callspec") else {}
    return {name: _stored(value) for name, value in given.items()}


def _stored(value: object) -> Parameter:
    if isinstance(value, (list, tuple)) and len(value) <= _LONGEST_LIST:
        return _text(" ".join(str(_scalar(each)) for each in value))
    return _scalar(value)


def _scalar(value: object) -> Parameter:
    """Of a built-in type, as xdist carries no other. A tensor, say, goes by its type's name."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Enum):
        return _text(value.name)
    if isinstance(value, Integral) and abs(int(value)) < _LARGEST_NUMBER:
        return int(value)
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        return number if abs(number) < _LARGEST_NUMBER else str(number)
    if isinstance(value, str):
        return _text(value)
    return _text(str(getattr(value, "__name__", type(value).__name__)))


def _text(text: str) -> str:
    cut = text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"
    return cut.encode(errors="backslashreplace").decode()
