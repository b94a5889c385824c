"""A PyTorch module's operators with their work, from the kernels that a batch calls on the CPU."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from typing import Any, Callable, NamedTuple, Sequence

from cyclecheck.profilers.forwards import wrapped
from cyclecheck.progress import progress
from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import known_sum
from cyclecheck.sources.torch_step import Work, measuring
from cyclecheck.workloads import torch_work
from cyclecheck.workloads.pytorch import TorchModel, tensors_in
from cyclecheck.workloads.submodules import profiled_operators


class _Call(NamedTuple):
    """Of a kernel. All is empty if we do not understand it."""

    bytes: int | None = None
    multiply_adds: int | None = None
    precision: str | None = None


def operators_with_work(model: TorchModel) -> list[Operator]:
    """Like its count, a module's work leaves out the submodules that it calls.

    In training they have none, since a count then includes the gradients.
    """
    operators = profiled_operators(model)
    if model.optimizer is not None:
        return operators
    try:
        calls = _calls_by_module(model)
    except Exception as error:  # of any kind: a module that is meant for an IPU may not run here
        progress.debug("the profile has no work, as the module failed on the CPU: %s", error)
        return operators
    return [
        _with_work(operator, calls[index]) if index in calls else operator
        for index, operator in enumerate(operators)
    ]


def _with_work(operator: Operator, calls: Sequence[_Call]) -> Operator:
    if any(call.bytes is None for call in calls):
        return operator
    return operator._replace(
        multiply_adds=known_sum(call.multiply_adds for call in calls),
        bytes=sum(call.bytes or 0 for call in calls),
        precision=next((call.precision for call in calls if call.precision), None),
    )


def _calls_by_module(model: TorchModel) -> dict[int, list[_Call]]:
    """Those modules that are never called are missing."""
    calls: dict[int, list[_Call]] = {}
    running: list[list[_Call]] = [[]]  # first for the model's hooks, which are nobody's

    def followed(index: int, forward: Any) -> Callable[..., Any]:
        def follow(*arguments: Any, **keywords: Any) -> Any:
            running.append(calls.setdefault(index, []))
            try:
                return forward(*arguments, **keywords)
            finally:
                running.pop()

        return follow

    work = Work.of(model, None)
    positional, named = arguments = work.inputs.arguments()
    following = wrapped(list(model.module.modules()), followed)
    watching = _watching_kernels(lambda call: running[-1].append(call))
    with measuring(work, arguments, seed=0), following, _uncompiled(), watching:
        model.module(*positional, **named)
    return calls


def _uncompiled() -> Any:
    """A context. What `torch.compile` meets while we watch, it never compiles again."""
    # Nothing is compiled unless that module is loaded. The SDK's PyTorch has no stances.
    set_stance = getattr(sys.modules.get("torch._dynamo"), "set_stance", None)
    return set_stance("force_eager") if set_stance else nullcontext()


def _watching_kernels(report: Callable[[_Call], None]) -> Any:
    """A context. Unlike hooks, it leaves a module its fused kernels, and sees into TorchScript."""
    from torch.utils._python_dispatch import TorchDispatchMode

    class Watching(TorchDispatchMode):  # type: ignore[misc]
        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False  # or PyTorch imports its compiler, which takes seconds

        def __torch_dispatch__(
            self, kernel: Any, types: Any, arguments: Any = (), keywords: Any = None
        ) -> Any:
            keywords = keywords or {}
            with self:  # in inference mode, such as `linear` come whole, and not as their kernels
                result = kernel.decompose(*arguments, **keywords)
            if result is NotImplemented:
                result = kernel(*arguments, **keywords)
                report(_call_of(kernel, [*arguments, keywords], result))
            return result

    return Watching()


def _call_of(kernel: Any, arguments: Sequence[Any], result: Any) -> _Call:
    if not torch_work.is_understood(kernel, arguments):
        return _Call()
    moved = torch_work.bytes_moved(kernel, arguments, result)
    multiply_adds = torch_work.multiply_adds(kernel, arguments, result)
    if multiply_adds is None:
        return _Call(moved)
    return _Call(moved, multiply_adds, str(next(tensors_in(arguments)).dtype).rpartition(".")[2])
