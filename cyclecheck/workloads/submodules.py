"""The operators of a PyTorch module, which an inventory and a profile both list."""

from __future__ import annotations

from cyclecheck.results.inventory import Operator, bounded, pack
from cyclecheck.workloads.pytorch import TorchModel


def inventory_of(model: TorchModel) -> str | None:
    return bounded(pack(operators_of(model)))


def operators_of(model: TorchModel) -> list[Operator]:
    """One for each of `modules()`, with the shapes of its own weights."""
    operators = []
    for path, module in model.module.named_modules():
        kind = type(module).__name__
        weights = [*module.parameters(recurse=False), *module.buffers(recurse=False)]
        shapes = ", ".join("x".join(map(str, each.shape)) or "scalar" for each in weights)
        operators.append(Operator(path.replace(".", "/") or kind, kind, shapes))
    return operators
