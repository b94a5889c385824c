"""The modules that `torch.export` makes, which can neither change their mode nor be pickled."""

from __future__ import annotations

import copy
import sys
from collections import OrderedDict
from contextlib import ExitStack, contextmanager
from typing import Any, Iterator

_EXPORT = "torch.export._unlift"


@contextmanager
def accepting_eval(module: Any) -> Iterator[None]:
    """An exported layer raises from its `eval` and `train`. Its graph is the same in any mode."""
    with ExitStack() as restore:
        for layer in filter(_is_exported, module.modules()):
            own = layer.__dict__
            for name in {"eval", "train"} & set(own):
                restore.callback(own.__setitem__, name, own.pop(name))
        yield


def picklable(module: Any) -> Any:
    """The module, or one like it that runs its exported graphs without checking their inputs."""
    twins: dict[int, Any] = {}

    def twin_of(layer: Any, within_export: bool) -> Any:
        if layer is None or not (within_export or any(map(_is_exported, layer.modules()))):
            return layer
        if id(layer) not in twins:
            within_export = within_export or _is_exported(layer)
            twin = twins[id(layer)] = _plain(layer) if within_export else copy.copy(layer)
            twin._modules = {
                name: twin_of(child, within_export) for name, child in layer._modules.items()
            }
        return twins[id(layer)]

    return twin_of(module, within_export=False)


def _plain(layer: Any) -> Any:
    """The code that PyTorch generated from a graph, with the attributes that it reads."""
    torch = sys.modules["torch"]
    if isinstance(layer, torch.fx.GraphModule):
        forward = type(layer).forward
    elif type(layer).__module__ == _EXPORT:  # the guards on the inputs
        forward = _unguarded
    else:
        return copy.copy(layer)
    twin = type(type(layer).__name__, (torch.nn.Module,), {"forward": forward})()
    needed = {*vars(twin), *forward.__code__.co_names}
    vars(twin).update({name: value for name, value in vars(layer).items() if name in needed})
    for name in ("_forward_pre_hooks", "_forward_hooks"):
        hooks = vars(layer)[name].items()
        vars(twin)[name] = OrderedDict(
            (key, hook) for key, hook in hooks if getattr(hook, "__module__", None) != _EXPORT
        )
    return twin


def _unguarded(layer: Any, *inputs: Any) -> None:
    pass


def _is_exported(layer: Any) -> bool:
    return any(kind.__module__ == _EXPORT for kind in type(layer).__mro__)
