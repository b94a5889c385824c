"""A PyTorch module's profile on the host: what each `forward` costs, less those that it calls."""

from __future__ import annotations

from typing import Any, Callable

from cyclecheck.clocks import Clock, Read
from cyclecheck.profilers.forwards import wrapped
from cyclecheck.profilers.module_work import operators_with_work
from cyclecheck.profilers.probe import Counts
from cyclecheck.sources.torch_step import ExactStep, Surroundings, Work
from cyclecheck.workloads.pytorch import TorchModel


class ModuleProbe:
    def __init__(self, model: TorchModel, clock: Clock) -> None:
        work = Work.of(model, Surroundings.of(model) if clock.remote else None)
        self._count = clock.place(_ModuleRound, work)
        self._model = model
        self._rounds: list[list[int]] = []

    def sample(self) -> None:
        self._rounds.append(self._count())

    def finish(self) -> Counts:
        return Counts(operators_with_work(self._model), self._rounds)


class _ModuleRound:
    """Calling it counts a batch as it is, and then one by module."""

    def __init__(self, read: Read, work: Work) -> None:
        self._read, self._modules = read, list(work.module.modules())
        self._batch = ExactStep(read, work, batches=1, seed=0)
        self._costs: list[int] = []
        self._in_callees = self._depth = 0

    def __call__(self) -> list[int]:
        total = self._batch()
        with wrapped(self._modules, self._counted):
            self._batch()
        return [total, *self._costs]

    def _counted(self, index: int, forward: Any) -> Callable[..., Any]:
        def counted(*arguments: Any, **keywords: Any) -> Any:
            if not self._depth:  # a batch begins, and any before it was a warm-up
                self._costs = [0] * len(self._modules)
            outer, self._in_callees = self._in_callees, 0
            self._depth += 1
            start = self._read()
            try:
                return forward(*arguments, **keywords)
            finally:  # its caller may catch the error
                spent = self._read() - start
                self._costs[index] += spent - self._in_callees
                self._in_callees = outer + spent
                self._depth -= 1

        return counted
