"""The operators of a PyTorch module, which an inventory and a profile both list."""

from __future__ import annotations

import math
from typing import Iterable, Iterator

from cyclecheck.results.inventory import Operator, bounded, pack, weight
from cyclecheck.workloads.pytorch import TorchModel, shape_of


def inventory_of(model: TorchModel) -> str | None:
    return bounded(pack(operators_of(model)))


def operators_of(model: TorchModel) -> list[Operator]:
    """One for each of `modules()`, with the shapes of its own weights.

    The first also has those of the inputs. What the others are given would take a run to learn.
    """
    operators = []
    for path, module in model.module.named_modules():
        kind = type(module).__name__
        weights = [*module.parameters(recurse=False), *module.buffers(recurse=False)]
        shapes = _listed(map(shape_of, weights))
        if not path and (inputs := model.keywords.get("shapes")):
            shapes = f"{shapes} given {_listed(inputs)}".lstrip()
        operators.append(Operator(path.replace(".", "/") or kind, kind, shapes))
    return operators


def weights_of_module(model: TorchModel) -> str | None:
    return bounded(pack(_weights(model)))


def weight_bytes(model: TorchModel) -> int:
    return sum(each.cost or 0 for each in _weights(model))


def _weights(model: TorchModel) -> Iterator[Operator]:
    for name, tensor in (*model.module.named_parameters(), *model.module.named_buffers()):
        shape, element = shape_of(tensor), str(tensor.dtype).rpartition(".")[2]
        yield weight(
            name.replace(".", "/"), shape, element, math.prod(shape) * tensor.element_size()
        )


def _listed(shapes: Iterable[Iterable[int]]) -> str:
    return ", ".join("x".join(map(str, shape)) or "scalar" for shape in shapes)
