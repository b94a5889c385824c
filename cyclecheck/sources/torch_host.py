"""A TorchModel on CPU PyTorch, under the host's clock."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Callable, Iterator

from cyclecheck.clocks import Read, open_clock
from cyclecheck.devices.device import Device
from cyclecheck.errors import Unsuited
from cyclecheck.frameworks.config import Config
from cyclecheck.sources.source import closed, last_count
from cyclecheck.workloads.pytorch import TorchModel, import_torch
from cyclecheck.workloads.submodules import inventory_of

# Python specialises a function over its first calls. In a large module that is too little to see.
_CALLS_TO_SETTLE, _INSTRUCTIONS_TO_SETTLE = 64, 100_000_000


class TorchHostSource:
    """A step calls the module once for each batch, as replica 0 would."""

    framework = "poptorch"

    def __init__(self, model: TorchModel, config: Config, device: Device, label: str) -> None:
        if model.optimizer is not None:
            raise Unsuited("training needs an IPU")
        self.model, self._config, self._device, self._label = model, config, device, label
        self._torch = import_torch()
        self._count: Callable[[], int] | None = None
        self._counts: dict[str, float] = {}
        self.counters = sorted(config.counters)

    def prepare(self) -> None:
        clock, batches = open_clock(self._device.clock), self._config.batches_per_step
        if self._device.drift.follows_cpu_speed:
            self._count = clock.place(_Step, self.model, batches, self._config.seed)
        else:
            self._count = clock.place(ExactStep, self.model, batches, self._config.seed or 0)
        # Real inputs are all that PyTorch has, and the seed is the one setting besides that works.
        origin = self._device.origin(None, replace(self._config, seed=None))
        unfelt = ["synthetic_data: recorded, but no effect on the count on the host"]
        self.origin = replace(
            origin,
            # ONNX Runtime's stays, since the reference work runs on it.
            versions={**origin.versions, "torch": str(self._torch.__version__)},
            graph_digest=self.model.digest(),
            inventory=inventory_of(self.model),
            notes=(*origin.notes, *(unfelt if self._config.synthetic_data else ())),
        )

    def sample(self) -> dict[str, float]:
        if self._count is None:
            raise closed(self._label)
        self._counts = dict.fromkeys(self.counters, self._count())
        return dict(self._counts)

    def read(self, counter: str) -> float:
        return last_count(self._counts, counter, self._label)

    def close(self) -> None:
        self._count = None


class _Step:
    """Calling it warms up, and counts a step."""

    def __init__(self, read: Read, model: TorchModel, batches: int, seed: int | None) -> None:
        self._read, self._model, self._batches, self._seed = read, model, batches, seed
        self._arguments = model.arguments()

    def __call__(self) -> int:
        with self._measuring():
            self._warm_up()
            return self._count(self._batches)

    def _warm_up(self) -> None:
        self._count(self._batches)

    def _count(self, batches: int) -> int:
        read, module, (positional, named) = self._read, self._model.module, self._arguments
        started = read()
        for _ in range(batches):
            module(*positional, **named)
        return read() - started

    @contextmanager
    def _measuring(self) -> Iterator[None]:
        """These settings belong to the whole process, so the user's are back between samples."""
        torch = import_torch()
        with ExitStack() as restore:
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)  # the clock counts this thread alone
            restore.enter_context(torch.random.fork_rng(devices=[]))
            if self._seed is not None:
                torch.default_generator.manual_seed(self._seed)
            restore.enter_context(torch.no_grad())
            restore.enter_context(self._model.evaluating())
            yield


class ExactStep(_Step):
    """Instructions know nothing of caches, so a batch warms up, once Python has settled."""

    _settled = False

    def _warm_up(self) -> None:
        self._count(1)
        if not self._settled:
            self._count(min(_CALLS_TO_SETTLE, _INSTRUCTIONS_TO_SETTLE // self._count(1)))
            self._settled = True
