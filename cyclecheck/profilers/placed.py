"""A probe whose operators say where their model places them."""

from __future__ import annotations

import sys
from contextlib import ExitStack, contextmanager
from typing import ContextManager, Iterator, Sequence

from cyclecheck.frameworks.config import Config
from cyclecheck.profilers.blocks import Blocks
from cyclecheck.profilers.probe import Counts, Probe
from cyclecheck.progress import progress
from cyclecheck.results.stages import Place
from cyclecheck.sources.popart import PopartSource
from cyclecheck.sources.source import Source
from cyclecheck.sources.torch_host import TorchHostSource
from cyclecheck.sources.torch_ipu import PoptorchSource


@contextmanager
def placed(opening: ContextManager[Probe], source: Source, config: Config) -> Iterator[Probe]:
    with ExitStack() as held:
        if isinstance(source, PoptorchSource) and _has_plain_blocks(config):
            blocks = Blocks(source.model)
            with blocks.watching():  # opening it traces the module
                probe = held.enter_context(opening)
            yield _PlacedProbe(probe, blocks.places())
        else:
            yield _PlacedProbe(held.enter_context(opening), _places(source, config))


def _places(source: Source, config: Config) -> list[Place]:
    if isinstance(source, PopartSource):
        # Not at the top: this imports onnx, which may only follow the device's popart.
        from cyclecheck.workloads.placement import places_of

        return list(places_of(source.graph, source.training, config))
    if isinstance(source, TorchHostSource) and _has_plain_blocks(config):
        try:
            blocks = Blocks(source.model)
            blocks.rehearse()
            return blocks.places()
        except Exception as error:  # it rests on PopTorch's private state, and the counts do not
            progress.debug("the profile has no stages, as its blocks cannot be read: %s", error)
    return []


def _has_plain_blocks(config: Config) -> bool:
    """Whether it may have blocks, each on its `ipu_id`. A strategy can put them anywhere."""
    return "poptorch" in sys.modules and "setExecutionStrategy" not in config.poptorch


class _PlacedProbe:
    def __init__(self, probe: Probe, places: Sequence[Place]) -> None:
        self._probe, self._places = probe, places

    def sample(self) -> None:
        self._probe.sample()

    def finish(self) -> Counts:
        """Any rows for what PopART adds to a model come last, and have no place."""
        counts = self._probe.finish()
        rows = list(counts.operators)
        for at, place in enumerate(self._places):
            rows[at] = rows[at]._replace(stage=place.stage, ipu=place.ipu)
        return counts._replace(operators=rows)
