"""A PyTorch module's profile on the host: what each `forward` costs, less those that it calls."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any, Callable

from cyclecheck.clocks import Clock, Read
from cyclecheck.profilers.rounds import lowest_counts
from cyclecheck.results.profile import Profile
from cyclecheck.sources.torch_host import ExactStep
from cyclecheck.workloads.pytorch import TorchModel
from cyclecheck.workloads.submodules import operators_of


def profile_modules(model: TorchModel, clock: Clock, *, exact: bool) -> Profile:
    total, *costs = lowest_counts(clock.place(_ModuleRound, model), exact=exact)
    return Profile.of(total, (o._replace(cost=n) for o, n in zip(operators_of(model), costs)))


class _ModuleRound:
    """Calling it counts a batch as it is, and then one by module."""

    def __init__(self, read: Read, model: TorchModel) -> None:
        self._read, self._modules = read, list(model.module.modules())
        self._batch = ExactStep(read, model, batches=1, seed=0)
        self._costs: list[int] = []
        self._in_callees = 0

    def __call__(self) -> list[int]:
        total = self._batch()
        # Not hooks, which are dear, and turn some modules away from their fused kernels.
        with ExitStack() as restore:
            for index, module in enumerate(self._modules):
                own = vars(module)
                if "forward" in own:
                    restore.callback(own.update, forward=own["forward"])
                else:
                    restore.callback(own.pop, "forward")
                own["forward"] = self._counted(index, getattr(module, "forward", None))
            self._batch()
        return [total, *self._costs]

    def _counted(self, index: int, forward: Any) -> Callable[..., Any]:
        def counted(*arguments: Any, **keywords: Any) -> Any:
            if index == 0:  # a batch begins, and any before it was a warm-up
                self._costs = [0] * len(self._modules)
            outer, self._in_callees = self._in_callees, 0
            start = self._read()
            result = forward(*arguments, **keywords)
            spent = self._read() - start
            self._costs[index] += spent - self._in_callees
            self._in_callees = outer + spent
            return result

        return counted
