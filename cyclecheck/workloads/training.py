"""Training: a graph with a loss and an optimizer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from cyclecheck.errors import InputError
from cyclecheck.workloads.model import Workload


@dataclass(frozen=True, eq=False)
class Training:
    """A PopART workload to measure as a `TrainingSession`, which only an IPU can run.

    `optimizer` is PopART's own, such as `cycle_device.popart.ConstSGD(0.01)`. `loss` names a scalar
    tensor, by default the workload's first output.
    """

    workload: Workload
    optimizer: Any
    loss: str | None = None

    def __post_init__(self) -> None:
        # By name, since the class is the SDK's on an IPU and ours on the host.
        bases = type(self.optimizer).__mro__
        if not any(b.__name__ == "Optimizer" and "torch" not in b.__module__ for b in bases):
            raise InputError(
                "Training takes a PopART optimizer, such as cycle_device.popart.ConstSGD(0.01), "
                f"not {self.optimizer!r}. For PyTorch, use TorchModel(module, inputs, optimizer)."
            )
