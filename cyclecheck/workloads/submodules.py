"""The operators of a PyTorch module, which an inventory and a profile list, and its weights."""

from __future__ import annotations

import math
from types import ModuleType
from typing import Any, Hashable, Iterator

from cyclecheck.results.inventory import Operator, bounded, format_shapes, pack, weight
from cyclecheck.workloads.pytorch import TorchModel, import_torch, shape_of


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
        shapes = format_shapes(map(shape_of, weights))
        if not path and (inputs := model.keywords.get("shapes")):
            shapes = f"{shapes} given {format_shapes(inputs)}".lstrip()
        operators.append(Operator(path.replace(".", "/") or kind, kind, shapes))
    return operators


def profiled_operators(model: TorchModel) -> list[Operator]:
    """The same, with a mark on each layer that TorchScript calls, which Python never sees run."""
    script = import_torch().jit.ScriptModule
    modules = list(model.module.modules())
    within = {
        id(layer) for each in modules if isinstance(each, script) for layer in each.children()
    }
    return [
        operator._replace(scripted=True) if id(module) in within else operator
        for operator, module in zip(operators_of(model), modules)
    ]


def weights_of_module(model: TorchModel) -> str | None:
    return bounded(pack(_weights(model)))


def weight_bytes(model: TorchModel) -> int:
    return sum(each.cost or 0 for each in _weights(model))


def _weights(model: TorchModel) -> list[Operator]:
    """Every tensor that a layer keeps. Those that share their memory are listed as the first."""
    found: dict[Hashable, tuple[str, Any]] = {}
    for name, value in _kept(model.module):
        for tensor in _plain_tensors(value):
            place = tensor.data_ptr() or id(tensor), held_bytes(tensor)
            found.setdefault(place, (name.replace(".", "/"), tensor))
    return [
        weight(name, tensor.shape, str(tensor.dtype).rpartition(".")[2], held_bytes(tensor))
        for name, tensor in found.values()
    ]


def _kept(module: Any) -> Iterator[tuple[str, Any]]:
    bookkeeping = set(vars(import_torch().nn.Module()))
    for path, layer in module.named_modules():
        attributes = [each for each in vars(layer).items() if each[0] not in bookkeeping]
        own = *layer.named_parameters(recurse=False), *layer.named_buffers(recurse=False)
        for name, value in (*own, *attributes):
            yield f"{path}.{name}" if path else name, value


def _plain_tensors(value: Any) -> Iterator[Any]:
    """Those that hold the numbers of a value, or of the items in its containers."""
    torch, pending, seen = import_torch(), [value], {}
    while pending:
        each = pending.pop()
        if id(each) not in seen:
            seen[id(each)] = each  # held, or its id could be used again
            parts = _parts(each, torch)
            if parts is None:
                yield each
            else:
                pending.extend(reversed(parts))


def _parts(value: Any, torch: ModuleType) -> list[Any] | None:
    """What a container, or a tensor that is packed, wrapped or sparse, has inside."""
    kind = type(value)  # `isinstance` fails on a dead proxy
    if issubclass(kind, (tuple, list, dict)):
        return list(value.values() if issubclass(kind, dict) else value)
    if kind is torch.ScriptObject and value._has_method("__getstate__"):  # quantized weights
        return [value.__getstate__()]
    if not issubclass(kind, torch.Tensor) or torch.nn.parameter.is_lazy(value):
        return []
    if hasattr(kind, "__tensor_flatten__"):
        return [getattr(value, name) for name in value.__tensor_flatten__()[0]]
    if value.is_nested:
        return list(value.unbind())
    if value.is_mkldnn:
        return [value.to_dense()]
    if value.is_sparse:
        return [value._values(), value._indices()]
    if value.layout in (torch.sparse_csr, torch.sparse_bsr):
        return [value.values(), value.crow_indices(), value.col_indices()]
    if value.layout in (torch.sparse_csc, torch.sparse_bsc):
        return [value.values(), value.ccol_indices(), value.row_indices()]
    return None


def held_bytes(tensor: Any) -> int:
    """A dimension that is broadcast takes no memory."""
    sizes = [
        size if stride else min(size, 1) for size, stride in zip(tensor.shape, tensor.stride())
    ]
    return int(math.prod(sizes) * tensor.element_size())
