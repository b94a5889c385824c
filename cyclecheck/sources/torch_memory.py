"""The memory that one batch of a PyTorch module takes on the host."""

from __future__ import annotations

import random
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from typing import Any, Callable, Iterator

import numpy as np

from cyclecheck.errors import NoMemory
from cyclecheck.footprints.allocations import peak_of
from cyclecheck.results.footprint import Footprint
from cyclecheck.sources.torch_growth import outgrow
from cyclecheck.sources.torch_step import Work, measuring
from cyclecheck.workloads.pytorch import TorchModel, import_torch
from cyclecheck.workloads.snapshot import Snapshot
from cyclecheck.workloads.submodules import weight_bytes, weights_of_module

_BATCHES = 2  # the smaller counts, as Python now and then enlarges a table of its own


def footprint_of_module(model: TorchModel, seed: int) -> tuple[Footprint, str | None]:
    """With its list of weights, which a first call may add to. The module is left as it was."""
    _check_tensors_are_seen()
    work = Work.of(model, None)
    positional, named = arguments = work.inputs.arguments()
    with _undoing_changes(model.module), measuring(work, arguments, seed) as loan:

        def next_batch() -> Callable[[], object]:
            loan.restore()
            _seed_all(seed)
            return partial(model.module, *positional, **named)

        outgrow(model.module, lambda: next_batch()())  # which warms it up too
        batch = min(peak_of(next_batch()) for _ in range(_BATCHES))
        weights = weight_bytes(model)
        return Footprint(weights + batch, weight_bytes=weights), weights_of_module(model)


@lru_cache(maxsize=None)
def _check_tensors_are_seen() -> None:
    if not peak_of(partial(import_torch().empty, 1, device="cpu")):
        raise NoMemory(
            "this build of PyTorch has an allocator of its own, which memray cannot see. Export "
            "the module to ONNX, and measure that."
        )


def _seed_all(seed: int) -> None:
    import_torch().default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def _undoing_changes(module: Any) -> Iterator[None]:
    """Parameters are left out, since a snapshot of them would double the model."""
    with ExitStack() as restore:
        restore.callback(Snapshot(module, set(map(id, module.parameters()))).restore)
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        yield
