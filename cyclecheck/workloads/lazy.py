"""Lazy layers, whose weights have no shape until the first call."""

from __future__ import annotations

import copy
from collections import OrderedDict, defaultdict, deque
from typing import Any

from cyclecheck.workloads.pytorch import TorchModel, import_torch
from cyclecheck.workloads.snapshot import is_tensor, reachable
from cyclecheck.workloads.torch_inputs import Inputs, lent

_CONTAINERS = (tuple, list, dict, set, OrderedDict, defaultdict, deque)


def initialized(model: TorchModel) -> TorchModel:
    """The model, or if it has lazy layers a copy that has been called once."""
    torch, module = import_torch(), model.module
    if not any(map(torch.nn.parameter.is_lazy, [*module.parameters(), *module.buffers()])):
        return model
    module, optimizer = _copied((module, model.optimizer))
    called = TorchModel(module, model.inputs, optimizer)
    positional, named = arguments = Inputs(called).arguments()
    with torch.random.fork_rng(devices=[]), torch.no_grad(), called.evaluating():
        torch.default_generator.manual_seed(0)
        with lent(arguments, module):
            module(*positional, **named)
    return called


def _copied(value: Any) -> Any:
    """A deep copy of layers and tensors. The user's other objects keep their identity."""
    torch, twins = import_torch(), {}
    for each in reachable(value):
        if not is_tensor(each):
            if not _belongs_to_layers(each):
                twins[id(each)] = each
        elif torch.nn.parameter.is_lazy(each):
            twins[id(each)] = type(each)(each.requires_grad, each.device, each.dtype)
        elif not isinstance(each, torch.nn.Parameter):  # deepcopy fails on one with a history
            twins[id(each)] = each.detach().clone()
    return copy.deepcopy(value, twins)


def _belongs_to_layers(value: object) -> bool:
    nn = import_torch().nn
    if type(value) in _CONTAINERS or type(value).__module__.startswith(("torch.nn", "torch.utils")):
        return True
    return any(issubclass(type(each), (nn.Module, nn.Parameter)) for each in reachable(value))
