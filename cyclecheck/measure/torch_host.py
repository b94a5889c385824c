"""A TorchModel on CPU PyTorch, under the host's clock."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, Iterator

from cyclecheck.clocks import open_clock
from cyclecheck.config import Config
from cyclecheck.errors import Unsuited
from cyclecheck.measure.device import Device
from cyclecheck.measure.source import closed, last_count
from cyclecheck.workloads.pytorch import TorchModel, import_torch


class TorchHostSource:
    """A step calls the module once for each batch, as replica 0 would."""

    framework = "poptorch"

    def __init__(self, model: TorchModel, config: Config, device: Device, label: str) -> None:
        if model.optimizer is not None:
            raise Unsuited("training needs an IPU")
        self._model, self._config, self._device, self._label = model, config, device, label
        self._torch = import_torch()
        self._arguments: Any = None
        self._counts: dict[str, float] = {}
        self.counters = sorted(config.counters)

    def prepare(self) -> None:
        self._clock = open_clock(self._device.clock)
        self._arguments = self._model.arguments()
        # Real inputs are all that PyTorch has, and the seed is the one setting besides that works.
        origin = self._device.origin(None, replace(self._config, seed=None))
        unfelt = ["synthetic_data: recorded, but no effect on the count on the host"]
        versions = {name: v for name, v in origin.versions.items() if name != "onnxruntime"}
        self.origin = replace(
            origin,
            versions={**versions, "torch": str(self._torch.__version__)},
            graph_digest=self._model.digest(),
            notes=(*origin.notes, *(unfelt if self._config.synthetic_data else ())),
        )

    def sample(self) -> dict[str, float]:
        if self._arguments is None:
            raise closed(self._label)
        with self._measuring():
            self._step()  # the warm-up
            self._counts = dict.fromkeys(self.counters, self._step())
        return dict(self._counts)

    def read(self, counter: str) -> float:
        return last_count(self._counts, counter, self._label)

    def close(self) -> None:
        self._arguments = None

    def _step(self) -> int:
        module, (positional, named) = self._model.module, self._arguments
        started = self._clock.read()
        for _ in range(self._config.batches_per_step):
            module(*positional, **named)
        return self._clock.read() - started

    @contextmanager
    def _measuring(self) -> Iterator[None]:
        """These settings belong to the whole process, so the user's are back between samples."""
        torch = self._torch
        with ExitStack() as restore:
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)  # the clock counts this thread alone
            restore.enter_context(torch.random.fork_rng(devices=[]))
            if self._config.seed is not None:
                torch.default_generator.manual_seed(self._config.seed)
            restore.enter_context(torch.no_grad())
            restore.enter_context(self._model.evaluating())
            yield
