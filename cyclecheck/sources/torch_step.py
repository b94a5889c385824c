"""A step of a PyTorch module, built and counted wherever the clock counts."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Callable, Iterator

from cyclecheck.clocks import Read
from cyclecheck.clocks.threads import Usage, uses_other_threads, watching
from cyclecheck.errors import InputError
from cyclecheck.sources.torch_growth import KeptShapes, outgrow
from cyclecheck.sources.torch_patches import Patch, find_patches, patched
from cyclecheck.sources.torch_switches import Switches
from cyclecheck.workloads.exported import picklable
from cyclecheck.workloads.pytorch import TorchModel, import_torch
from cyclecheck.workloads.torch_inputs import Arguments, Inputs, Loan, lent

# Python specialises a function over its first calls. In a large module that is too little to see.
_CALLS_TO_SETTLE, _INSTRUCTIONS_TO_SETTLE = 64, 100_000_000


@dataclass(frozen=True)
class Surroundings:
    """What has been done to PyTorch in the user's process."""

    switches: Switches
    patches: list[Patch]

    @classmethod
    def of(cls, model: TorchModel) -> Surroundings:
        return cls(Switches.current(), find_patches(model.module))


@dataclass(frozen=True)
class Work:
    """All that a step needs. `surroundings` are for a step in another process."""

    module: Any
    inputs: Inputs
    surroundings: Surroundings | None = None

    @classmethod
    def of(cls, model: TorchModel, surroundings: Surroundings | None) -> Work:
        if surroundings:
            model = replace(model, module=picklable(model.module))
        return cls(model.module, Inputs(model), surroundings)


class Step:
    """Calling it warms up, and counts a step."""

    def __init__(self, read: Read, work: Work, batches: int, seed: int | None) -> None:
        self._read, self._work, self._batches, self._seed = read, work, batches, seed
        self._name = type(work.module).__name__
        self._arguments = work.inputs.arguments()
        self._tried = self._changes_inputs = self._cleared_of_threads = False

    def __call__(self) -> int:
        with self._measuring():
            kept = KeptShapes(self._work.module)
            count, usage = self._warm_up_and_count()
            if not self._changes_inputs and self._loan.changed():  # though its first call did not
                self._changes_inputs = True
                count, usage = self._warm_up_and_count()
            # It may be chance, or the work of a first call, so it is tried again.
            if usage.is_shared() and not self._cleared_of_threads:
                self._refuse_other_threads()
            if not kept.grown():
                return count
            outgrow(self._work.module, lambda: self._next_batch()())
        with self._measuring():
            return self._warm_up_and_count()[0]

    def _warm_up_and_count(self) -> tuple[int, Usage]:
        with watching() as usage:
            if self._tried:
                self._count(self._batches)
            else:
                self._try()
                self._count(self._batches - 1)
            count = self._count(self._batches)
        return count, usage

    def _try(self) -> None:
        """One batch, since a second could fail on inputs that the first has changed."""
        self._count(1)
        self._tried, self._changes_inputs = True, self._loan.changed()

    def _next_batch(self) -> Callable[[], object]:
        if self._changes_inputs:
            self._loan.restore()
        positional, named = self._arguments
        return partial(self._work.module, *positional, **named)

    def _count(self, batches: int) -> int:
        return self._count_apart(batches) if self._changes_inputs else self._count_loop(batches)

    def _count_loop(self, batches: int) -> int:
        read, module, (positional, named) = self._read, self._work.module, self._arguments
        started = read()
        for _ in range(batches):  # this loop is counted, so users' baselines rest on it
            module(*positional, **named)
        return read() - started

    def _count_apart(self, batches: int) -> int:
        """The inputs are restored between the batches, outside the count."""
        count = 0
        for _ in range(batches):
            self._loan.restore()
            count += self._count_loop(1)
        return count

    def _refuse_other_threads(self) -> None:
        if uses_other_threads(lambda: self._next_batch()()):
            raise InputError(
                f"{self._name} does work on other threads, and the clock counts only the thread "
                "that calls forward(). Call the work directly, without a pool or torch.jit.fork. "
                "If a library such as numpy starts the threads, set OMP_NUM_THREADS=1."
            )
        self._cleared_of_threads = True

    @contextmanager
    def _measuring(self) -> Iterator[None]:
        with measuring(self._work, self._arguments, self._seed) as self._loan:
            yield


class ExactStep(Step):
    """Instructions know nothing of caches, so a batch warms up, once Python has settled."""

    def __call__(self) -> int:
        if not self._tried:
            with self._measuring():
                self._try()
                self._count(min(_CALLS_TO_SETTLE, _INSTRUCTIONS_TO_SETTLE // self._count(1)))
        return super().__call__()

    def _warm_up_and_count(self) -> tuple[int, Usage]:
        """A reading of this clock takes so long that it would hide another thread's work."""
        batch = self._next_batch()
        with watching() as usage:
            batch()
        return self._count(self._batches), usage

    def _count_apart(self, batches: int) -> int:
        """Reading the clock has a cost, which a step bears only once."""
        count = super()._count_apart(batches)
        return count - sum(self._count_loop(0) for _ in range(batches - 1))


@contextmanager
def measuring(work: Work, arguments: Arguments, seed: int | None) -> Iterator[Loan]:
    """These settings belong to the whole process, so the user's are back between samples."""
    torch, surroundings = import_torch(), work.surroundings
    with ExitStack() as restore:
        restore.enter_context(_on_one_thread(torch))
        restore.enter_context(torch.random.fork_rng(devices=[]))
        if seed is not None:
            torch.default_generator.manual_seed(seed)
        restore.enter_context(torch.no_grad())
        restore.enter_context(TorchModel(work.module).evaluating())
        if surroundings:
            restore.enter_context(surroundings.switches.applied())
            restore.enter_context(patched(surroundings.patches))
        yield restore.enter_context(lent(arguments, work.module))


@contextmanager
def _on_one_thread(torch: Any) -> Iterator[None]:
    """The clock counts this thread alone, so `forward` may not ask for more."""
    set_threads, threads = torch.set_num_threads, torch.get_num_threads()
    set_threads(1)
    torch.set_num_threads = lambda number: None
    try:
        yield
    finally:
        torch.set_num_threads = set_threads
        set_threads(threads)
