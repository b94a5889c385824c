"""What each field accepts. A value gets one canonical form, so equal settings compare equal."""

from __future__ import annotations

import os
from numbers import Integral, Real
from typing import Any, Callable, Collection, Mapping

from cyclecheck.config.names import unknown
from cyclecheck.config.tables import checked_table
from cyclecheck.errors import InputError

Check = Callable[[str, Any], Any]


def checked(name: str, value: Any) -> Any:
    return _FIELDS[name](name, value)


def require_field(name: str) -> None:
    if name not in _FIELDS:
        raise unknown(name, _EVERY_NAME, "a Config field")


def whole(lowest: int) -> Check:
    def check(name: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, Integral) or value < lowest:
            raise _refusal(name, f"a whole number of {lowest} or more", value)
        return int(value)

    return check


def _seed(name: str, value: Any) -> Any:
    if whole(0)(name, value) >= 2**64:
        raise _refusal(name, "below 2**64", value)
    return int(value)


def _one_of(*choices: str) -> Check:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise _refusal(name, f"None or one of {', '.join(map(repr, choices))}", value)
        return value

    return check


def _switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise _refusal(name, "True or False", value)
    return value


def _folder(name: str, value: Any) -> Any:
    if not isinstance(value, (str, os.PathLike)) or not os.fspath(value):
        raise _refusal(name, "the path of a folder", value)
    return os.path.expanduser(value)  # noqa: PTH111 - Path would also rewrite the rest


def _counters(name: str, value: Any) -> frozenset[str]:
    names = [value] if isinstance(value, str) else value
    listed = isinstance(names, Collection) and not isinstance(names, Mapping)
    if not listed or any(each not in ("outer", "inner") for each in names):
        raise _refusal(name, 'any of {"outer", "inner"}', value)
    return frozenset(names)


def _engine_options(name: str, value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping) or not all(
        isinstance(text, str) for item in value.items() for text in item
    ):
        raise _refusal(
            name, 'a mapping of strings to strings, such as {"debug.verify": "true"}', value
        )
    return dict(sorted(value.items()))


def _proportions(name: str, value: Any) -> float | list[float]:
    by_ipu = isinstance(value, (list, tuple))
    parts = value if by_ipu else [value]
    if not parts or not all(
        isinstance(part, Real) and not isinstance(part, bool) and 0 < float(part) <= 1
        for part in parts
    ):
        raise _refusal(name, "a number above 0 and up to 1, or a list with one for each IPU", value)
    return [float(part) for part in parts] if by_ipu else float(value)


def _group(name: str, value: Any) -> dict[str, Any]:
    members = _GROUPS[name]
    if not isinstance(value, Mapping):
        raise _refusal(name, f"a table with any of {', '.join(members)}", value)
    for key in value:
        if key not in members:
            raise unknown(f"{name}.{key}", _EVERY_NAME, "a Config field")
    return {
        key: check(f"{name}.{key}", value[key])
        for key, check in members.items()
        if value.get(key) is not None
    }


def _refusal(name: str, wanted: str, value: Any) -> InputError:
    return InputError(f"{name} must be {wanted}, not {value!r}.")


_GROUPS: dict[str, dict[str, Check]] = {
    "training": {
        "reduction": _one_of("sum", "mean"),
        "automatic_loss_scaling": _switch,
        "optimizer_off_chip": _switch,
        "replicated_tensor_sharding": _switch,
    },
    "compute": {
        "stochastic_rounding": _switch,
        "partials_type": _one_of("half", "float"),
        "available_memory_proportion": _proportions,
        "convolution_dithering": _switch,
    },
}
_FIELDS: dict[str, Check] = {
    "batches_per_step": whole(1),
    "counters": _counters,
    "replicas": whole(1),
    "ipus": whole(1),
    "tiles_per_ipu": whole(1),
    "virtual_graphs": _one_of("off", "manual", "auto"),
    "pipelining": _switch,
    "io_tiles": whole(0),
    "overlap_io": _switch,
    "synthetic_data": _one_of("zeros", "normal", "uniform"),
    "patterns": _one_of("none", "minimal", "default", "all"),
    "engine_options": _engine_options,
    "cache_dir": _folder,
    "profile_dir": _folder,
    "seed": _seed,
    "output_mode": _one_of("all", "final", "sum", "every_n"),
    "output_every": whole(1),
    "prefetch_depth": whole(1),
    "connection": _one_of("always", "on_demand", "never"),
    "gradient_accumulation": whole(1),
    "popdist": _switch,
    "training": _group,
    "compute": _group,
    "popart": checked_table,
    "poptorch": checked_table,
    "tensorflow": checked_table,
}
_EVERY_NAME = [*_FIELDS, *(f"{group}.{key}" for group, keys in _GROUPS.items() for key in keys)]
