"""A TorchModel on CPU PyTorch, under the host's clock.

While it is counted, `torch.set_num_threads` does nothing, and a mapping among the inputs keeps its
class, where PopTorch gets a plain dict. An unrelated thread that is always busy can hide work that
the module gives to other threads. Under Valgrind, an exported module runs without its checks of
the inputs, and a count moves a little because the cost of `memcmp` depends on where its strings
lie.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Callable
from weakref import WeakKeyDictionary

from cyclecheck.clocks import open_clock
from cyclecheck.devices.device import Device
from cyclecheck.errors import Unsuited
from cyclecheck.frameworks.config import Config
from cyclecheck.scaling.sampling import stopwatch
from cyclecheck.sources.source import Reading, closed, last_count
from cyclecheck.sources.torch_step import ExactStep, Step, Surroundings, Work
from cyclecheck.sources.torch_switches import Switches
from cyclecheck.workloads.pytorch import TorchModel, import_torch
from cyclecheck.workloads.submodules import inventory_of

# Each model's latest reading, with its seed and switches, for the other points of its sweep.
_LATEST: WeakKeyDictionary[TorchModel, tuple[object, Reading]] = WeakKeyDictionary()


class TorchHostSource:
    """A step calls the module once for each batch, as replica 0 would."""

    framework = "poptorch"
    compile_seconds: float | None = None

    def __init__(self, model: TorchModel, config: Config, device: Device, label: str) -> None:
        if model.optimizer is not None:
            raise Unsuited("training needs an IPU")
        self.model, self._config, self._device, self._label = model, config, device, label
        self._torch = import_torch()
        self._count: Callable[[], int] | None = None
        self._counts: dict[str, float] = {}
        self._memory: Reading | None = None
        self.counters = sorted(config.counters)

    def prepare(self) -> None:
        self._clock = open_clock(self._device.clock)
        self._place(None)
        _settle_malloc()
        _LATEST.pop(self.model, None)  # the module may have been changed since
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
        if self._device.stores_memory and not self._counts:
            # By the end of its test, the module or PyTorch's switches may have been changed.
            with stopwatch.stopped(), suppress(Exception):  # asking again raises it again
                self.memory()
        # A clock in this process feels each patch and switch at once. Another must be told.
        surroundings = Surroundings.of(self.model) if self._clock.remote else None
        if surroundings != self._surroundings:
            self._place(surroundings)
        self._counts = dict.fromkeys(self.counters, self._count())
        return dict(self._counts)

    def read(self, counter: str) -> float:
        return last_count(self._counts, counter, self._label)

    def memory(self) -> Reading:
        if self._memory is None:
            conditions = self._config.seed, Switches.current()
            if self.model not in _LATEST or _LATEST[self.model][0] != conditions:
                _LATEST[self.model] = conditions, self._read_memory()
            self._memory = _LATEST[self.model][1]
        return self._memory

    def close(self) -> None:
        self._count = None

    def _read_memory(self) -> Reading:
        from cyclecheck.sources.torch_memory import footprint_of_module  # most runs never need it

        footprint, weights = footprint_of_module(self.model, self._config.seed or 0)
        return Reading(footprint, self._device.memory_origin(self.origin), weights)

    def _place(self, surroundings: Surroundings | None) -> None:
        work, config = Work.of(self.model, surroundings), self._config
        if self._device.drift.follows_cpu_speed:
            self._count = self._clock.place(Step, work, config.batches_per_step, config.seed)
        else:
            seed = config.seed or 0
            self._count = self._clock.place(ExactStep, work, config.batches_per_step, seed)
        self._surroundings = surroundings


def _settle_malloc() -> None:
    """glibc keeps freed memory for reuse only up to the size of the largest block yet freed.

    A batch that gets fresh pages can take ten times as long. So a block of the largest size that
    counts is freed here, or the count would depend on what ran before, such as a reading of memory.
    """
    bytes(2**25 - 2**16)
