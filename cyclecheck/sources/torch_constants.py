"""The values that PopTorch may compile into a module's executable."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from functools import partial
from numbers import Number
from types import CodeType, FunctionType
from typing import Any, Iterator, Mapping

import numpy as np

from cyclecheck.workloads.pytorch import TorchModel, import_torch


def constants_digest(model: TorchModel, *, weights: bool) -> str:
    """Covers the layers' attributes and methods, and arguments that are not tensors.

    PopTorch streams the weights unless told otherwise, so new random ones need no new executable.
    """
    torch = import_torch()
    bookkeeping = set(vars(torch.nn.Module()))
    positional, named = model.arguments()
    values = [each for each in (*positional, *named.values()) if not torch.is_tensor(each)]
    for layer in model.module.modules():
        values += [value for name, value in vars(layer).items() if name not in bookkeeping]
        kinds = type(layer).__mro__
        values += [dict(vars(kind)) for kind in kinds[: kinds.index(torch.nn.Module)]]
    if weights:
        values.append(model.module.state_dict())
    digest = hashlib.sha256()
    for constant in _constants(values, {}):
        digest.update(constant + b"\0")
    return digest.hexdigest()


def _constants(value: Any, seen: dict[int, Any]) -> Iterator[bytes]:
    torch = import_torch()
    if torch.is_tensor(value):
        yield value.detach().to(torch.complex128 if value.is_complex() else float).numpy().tobytes()
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    elif isinstance(value, (Number, str)):
        yield repr(value).encode()
    elif id(value) not in seen:
        seen[id(value)] = value  # kept, or a later value could take its id
        for part in _parts(value):
            yield from _constants(part, seen)


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        yield from value.values()
    elif isinstance(value, (list, tuple)):
        yield from value
    elif isinstance(value, CodeType):
        yield from value.co_consts
    elif isinstance(value, partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, FunctionType) and not str(value.__module__).startswith("torch."):
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        yield from (value.__globals__.get(name) for name in value.__code__.co_names)
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # a variable that is not yet assigned
                yield cell.cell_contents
