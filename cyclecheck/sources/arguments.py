"""A workload and its arguments as they enter a series key, which stored runs rest on."""

from __future__ import annotations

import hashlib
import os
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import Path
from typing import Any, Mapping

import numpy as np

from cyclecheck.config import ConfigFields, changed_fields
from cyclecheck.workloads import Model, TorchModel, Training
from cyclecheck.workloads.signatures import arguments_of

_LONGEST_ARGUMENT = 200


def title(workload: Any) -> str:
    if isinstance(workload, partial):
        return title(workload.func)
    if isinstance(workload, Training):
        return title(workload.workload)
    if isinstance(workload, TorchModel):
        return type(workload.module).__name__
    if isinstance(workload, Model):
        return title(workload.proto) if isinstance(workload.proto, (str, os.PathLike)) else "model"
    if isinstance(workload, (str, os.PathLike)):
        return Path(workload).name
    return str(getattr(workload, "__name__", type(workload).__name__))


def plain(value: Any, within: tuple[object, ...] = ()) -> Any:
    """Small JSON that is the same in every process: scalars stay, and bulk becomes a digest.

    `within` are the objects that hold this value. They often carry random data and temporary
    paths beside their settings, so there an array goes by its shape, and a path by its name.
    """
    if within and isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    if within and isinstance(value, str) and value.startswith(os.sep):
        value = Path(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)} {_digest(value.tobytes())}"
    if isinstance(value, (Enum, np.dtype)) or (isinstance(value, float) and not np.isfinite(value)):
        return str(value)
    if value is None or isinstance(value, (bool, int, float)):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item, within) for key, item in value.items()}
    if isinstance(value, (set, frozenset)):
        value = sorted(value, key=repr)
    if isinstance(value, (list, tuple, range)):
        value = [plain(item, within) for item in value]
    elif not isinstance(value, (str, bytes)):
        # Its state and not its repr, which may hold an address. A child may point to its parent.
        state = None if any(value is each for each in within) else _state(value)
        return {title(value): plain(state, (*within, value))} if state else title(value)
    text = repr(value)
    small = len(text) <= _LONGEST_ARGUMENT and not isinstance(value, bytes)
    return value if small else _digest(text.encode())


def _state(value: Any) -> object:
    """What tells apart two objects of one name, if they stand for values."""
    if isinstance(value, (partial, Model, TorchModel, Training)):
        return arguments_of(value)
    if isinstance(value, ConfigFields):
        return changed_fields(value)
    if isinstance(value, type):
        return None
    if is_dataclass(value):
        return {
            each.name: getattr(value, each.name, None) for each in fields(value) if each.compare
        }
    if isinstance(value, Number) or type(value).__name__ == "dtype":
        return str(value)
    by_value = any("__eq__" in vars(kind) for kind in type(value).__mro__[:-1])
    return getattr(value, "__dict__", None) if by_value and not callable(value) else None


def _digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()[:12]
