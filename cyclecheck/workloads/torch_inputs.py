"""The arguments of `forward` on the host, where every batch must get them as they were given."""

from __future__ import annotations

from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, Dict, Iterator, Mapping, Tuple

from cyclecheck.errors import InputError
from cyclecheck.workloads.pytorch import TorchModel, import_torch
from cyclecheck.workloads.snapshot import Snapshot

Arguments = Tuple[Tuple[Any, ...], Dict[str, Any]]


class Inputs:
    """Gives copies of a model's inputs, each of its own class. It survives pickling."""

    def __init__(self, model: TorchModel) -> None:
        self._name, inputs = type(model.module).__name__, model.inputs
        if isinstance(inputs, Mapping):
            arguments: Arguments = (), dict(inputs)
        else:
            arguments = tuple(inputs) if isinstance(inputs, (tuple, list)) else (inputs,), {}
        with self._copying():
            self._given = Snapshot(_separated(arguments), shared=model.module.modules())

    def copy(self) -> Arguments:
        with self._copying():
            arguments: Arguments = self._given.copy()
        return arguments

    def lend(self) -> Loan:
        return Loan(self._given, self.copy())

    @contextmanager
    def _copying(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # copying runs the user's code
            raise InputError(
                f"Each batch gets a copy of the inputs, and those of {self._name} cannot be "
                f"copied: {error}. Pass tensors, containers, or objects that can be pickled."
            ) from error


class Loan:
    """One copy of the inputs, which batches may share for as long as none changes it."""

    def __init__(self, given: Snapshot, arguments: Arguments) -> None:
        self.arguments, self._given, self._lent = arguments, given, given.of(arguments)

    def changed(self) -> bool:
        now = self._given.of(self.arguments)
        return not (now.same_structure(self._lent) and now.same_leaves(self._given))


def _separated(value: Any) -> Any:
    """Each tensor in a plain container gets memory of its own, as it does on an IPU."""
    if isinstance(value, import_torch().Tensor):
        return value.detach().clone()
    if type(value) in (dict, MappingProxyType):
        return {name: _separated(item) for name, item in value.items()}
    if type(value) in (tuple, list):
        return type(value)(map(_separated, value))
    if isinstance(value, tuple) and hasattr(value, "_make"):  # a named tuple
        return value._make(map(_separated, value))
    return value
