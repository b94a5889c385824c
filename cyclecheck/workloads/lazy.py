"""Lazy layers, whose weights have no shape until the first call."""

from __future__ import annotations

from cyclecheck.workloads.pytorch import TorchModel, import_torch
from cyclecheck.workloads.snapshot import Snapshot
from cyclecheck.workloads.torch_inputs import Inputs


def initialized(model: TorchModel) -> TorchModel:
    """The model, or if it has lazy layers a copy that has been called once."""
    torch, module = import_torch(), model.module
    if not any(map(torch.nn.parameter.is_lazy, [*module.parameters(), *module.buffers()])):
        return model
    module, optimizer = Snapshot((module, model.optimizer)).copy()
    called = TorchModel(module, model.inputs, optimizer)
    positional, named = Inputs(called).copy()
    with torch.random.fork_rng(devices=[]), torch.no_grad(), called.evaluating():
        torch.default_generator.manual_seed(0)
        module(*positional, **named)
    return called
