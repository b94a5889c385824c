"""What each field accepts. A value gets one canonical form, so equal settings compare equal."""

from __future__ import annotations

import os
from numbers import Integral, Real
from typing import Any, Callable, Collection, Mapping

from cyclecheck.errors import InputError

Check = Callable[[str, Any], Any]
DEEPEST = 100


def bounded(name: str, value: Any) -> Any:
    """The value, if it is shallow and small enough for Python to walk, print and store."""
    level = [value]
    for _ in range(DEEPEST + 1):
        if any(isinstance(each, int) and abs(each) >= 2**64 for each in level):
            raise InputError(f"{name} holds too large a whole number. Keep it below 2**64.")
        # By identity, or a table that holds itself twice would double at each level.
        nests = {id(v): v for v in level if isinstance(v, (Mapping, list, tuple, set, frozenset))}
        level = [v for n in nests.values() for v in (n.values() if isinstance(n, Mapping) else n)]
        if not level:
            return value
    raise too_deep(name)


def too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested more than {DEEPEST} levels deep. Flatten it.")


def whole(lowest: int) -> Check:
    def check(name: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, Integral) or value < lowest:
            raise refusal(name, f"a whole number of {lowest} or more", value)
        return int(bounded(name, value))

    return check


seed = whole(0)


def one_of(*choices: str) -> Check:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise refusal(name, f"None or one of {', '.join(map(repr, choices))}", value)
        return value

    return check


def switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise refusal(name, "True or False", value)
    return value


def folder(name: str, value: Any) -> Any:
    if not isinstance(value, (str, os.PathLike)) or not os.fspath(value):
        raise refusal(name, "the path of a folder", value)
    return os.path.expanduser(value)  # noqa: PTH111 - Path would also rewrite the rest


def counters(name: str, value: Any) -> frozenset[str]:
    names = [value] if isinstance(value, str) else value
    listed = isinstance(names, Collection) and not isinstance(names, Mapping)
    if not listed or any(each not in ("outer", "inner") for each in names):
        raise refusal(name, 'any of {"outer", "inner"}', value)
    return frozenset(names)


def engine_options(name: str, value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping) or not all(
        isinstance(text, str) for item in value.items() for text in item
    ):
        raise refusal(
            name, 'a mapping of strings to strings, such as {"debug.verify": "true"}', value
        )
    return dict(sorted(value.items()))


def proportions(name: str, value: Any) -> float | list[float]:
    by_ipu = isinstance(value, (list, tuple))
    parts = value if by_ipu else [value]
    if not parts or not all(
        isinstance(part, Real) and not isinstance(part, bool) and 0 < float(part) <= 1
        for part in bounded(name, parts)
    ):
        raise refusal(name, "a number above 0 and up to 1, or a list with one for each IPU", value)
    return [float(part) for part in parts] if by_ipu else float(value)


def refusal(name: str, wanted: str, value: Any) -> InputError:
    return InputError(f"{name} must be {wanted}, not {bounded(name, value)!r}.")
