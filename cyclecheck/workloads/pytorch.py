"""TorchModel: a PyTorch module with example inputs. Importing this does not import torch."""

from __future__ import annotations

import hashlib
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, Iterator, Mapping

from cyclecheck.errors import InputError
from cyclecheck.workloads.exported import accepting_eval


@dataclass(frozen=True, eq=False)
class TorchModel:
    """A `torch.nn.Module`, for PopTorch on an IPU and for PyTorch on the host.

    `inputs` is one batch of the arguments of `forward`: a tensor, a tuple, or a dict by name. With
    an `optimizer` a copy of the module is trained; without one it is measured in eval mode.
    """

    module: Any
    inputs: Any = ()
    optimizer: Any = None

    def __post_init__(self) -> None:
        torch = import_torch()
        if _kind(self.module) == "ExportedProgram":
            raise InputError("TorchModel takes a torch.nn.Module. Pass the program's module().")
        if not is_module(self.module):
            raise InputError(
                f"TorchModel takes a torch.nn.Module, not {_kind(self.module)}. If PopTorch has "
                "wrapped yours, pass the module itself."
            )
        if not isinstance(self.inputs, (torch.Tensor, tuple, list, Mapping)):
            raise InputError(
                "The inputs of a TorchModel are a tensor, or a tuple or dict of the arguments of "
                f"forward(), not {_kind(self.inputs)}. torch.as_tensor() makes a tensor."
            )
        if self.optimizer is not None:
            self._check_optimizer(torch)

    @property
    def keywords(self) -> dict[str, Any]:
        """What tells this from another TorchModel of its class, as a partial's keywords do."""
        shapes = list(map(shape_of, tensors_in(self.inputs)))
        return {"shapes": shapes} if shapes else {}

    def arguments(self, batches: int = 1) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The inputs for PopTorch: plain containers, with batches end to end in dimension 0."""

        def repeated(tensor: Any) -> Any:
            if batches > 1 and not tensor.dim():
                raise InputError(
                    f"PopTorch splits each input into {batches} batches along dimension 0, which "
                    "a scalar lacks. Give it the shape [1]."
                )
            return import_torch().cat([tensor] * batches) if batches > 1 else tensor.clone()

        inputs = _map_tensors(lambda tensor: repeated(tensor.detach()), self.inputs)
        if isinstance(inputs, Mapping):
            return (), dict(inputs)
        return tuple(inputs) if isinstance(inputs, (tuple, list)) else (inputs,), {}

    def digest(self) -> str:
        """Names the layers and the shapes. The code of `forward` is not in it."""
        layers = [(name, _kind(layer)) for name, layer in self.module.named_modules()]
        tensors = [*self.module.parameters(), *self.module.buffers(), *tensors_in(self.inputs)]
        shapes = [(str(tensor.dtype), shape_of(tensor)) for tensor in tensors]
        return hashlib.sha256(repr((layers, shapes)).encode()).hexdigest()

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """The module is in eval mode meanwhile, so that running it leaves it as it was."""
        modes = [(layer, layer.training) for layer in self.module.modules()]
        try:
            with accepting_eval(self.module):
                self.module.eval()
            yield
        finally:
            for layer, training in modes:
                layer.training = training

    def _check_optimizer(self, torch: ModuleType) -> None:
        if not isinstance(self.optimizer, torch.optim.Optimizer):
            raise InputError(
                "The optimizer of a TorchModel is one from torch.optim or poptorch.optim, not "
                f"{_kind(self.optimizer)}."
            )
        own = set(map(id, self.module.parameters()))
        if any(id(p) not in own for group in self.optimizer.param_groups for p in group["params"]):
            raise InputError(
                f"The optimizer holds parameters that {_kind(self.module)} does not. Make it from "
                "this module's parameters()."
            )


def import_torch() -> ModuleType:
    try:
        return import_module("torch")
    except ImportError as error:
        raise InputError(
            f"This needs PyTorch, which did not load: {error}. Install the torch extra with "
            "`pip install '.[torch]'` in cyclecheck's checkout, or for an IPU the SDK's poptorch."
        ) from error


def is_module(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, import_torch().nn.Module)


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, import_torch().Tensor):
        yield value
    elif isinstance(value, (Mapping, tuple, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(item)


def shape_of(tensor: Any) -> list[int]:
    """The weights of a lazy layer that is never called hold nothing."""
    return [0] if import_torch().nn.parameter.is_lazy(tensor) else list(tensor.shape)


def _map_tensors(function: Any, value: Any) -> Any:
    if isinstance(value, import_torch().Tensor):
        return function(value)
    if isinstance(value, Mapping):
        return {name: _map_tensors(function, item) for name, item in value.items()}
    if isinstance(value, (tuple, list)):
        items = [_map_tensors(function, item) for item in value]
        return getattr(value, "_make", type(value))(items)  # a named tuple has _make
    return value


def _kind(value: object) -> str:
    return type(value).__name__
