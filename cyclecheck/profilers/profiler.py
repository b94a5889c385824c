"""Profiler: the profiles of one session, or of a sweep's first and last points."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, ContextManager, Mapping, Sequence

import numpy as np

from cyclecheck.clocks import open_clock
from cyclecheck.devices.device import Device
from cyclecheck.errors import InputError
from cyclecheck.frameworks.config import Config
from cyclecheck.profilers import ipu
from cyclecheck.profilers.modules import ModuleProbe
from cyclecheck.profilers.placed import placed
from cyclecheck.profilers.probe import Probe
from cyclecheck.profilers.rounds import count_alone
from cyclecheck.profilers.short_step import compare_in_whole_steps
from cyclecheck.profilers.together import Contender, count_together
from cyclecheck.progress import progress
from cyclecheck.results.profile import Profile, growth_lines
from cyclecheck.results.profile_change import ProfileChange
from cyclecheck.results.result import Result
from cyclecheck.scaling import Expect, Verdict
from cyclecheck.scaling.shapes import CONSTANT, shape_of
from cyclecheck.sources.popart import PopartSource
from cyclecheck.sources.source import Source
from cyclecheck.sources.torch_host import TorchHostSource
from cyclecheck.sources.torch_ipu import PoptorchSource


class Profiler:
    """Profiles once, when first asked. A session's one point is None."""

    def __init__(
        self, points: Mapping[Any, tuple[Source, Config]], device: Device, label: str
    ) -> None:
        self._points, self._device, self._label = points, device, label
        self._profiles: tuple[Profile, ...] = ()
        self._error: str | None = None
        self.wanted = False  # with every result

    def profiles(self) -> tuple[Profile, ...]:
        if not self._profiles:
            first, last = next(iter(self._points)), list(self._points)[-1]
            # Whatever else differs, the host runs one batch of one graph in one way.
            graphs = [self._points[x][0].origin for x in (first, last)]
            same = len({(each.graph_digest, each.inventory) for each in graphs}) == 1
            # An IPU's profile has a step of its own, however long the point's is.
            steps = {self._points[x][1].batches_per_step for x in (first, last)}
            alone = first == last or (same and (self._device.kind == "host" or len(steps) > 1))
            self._profiles = tuple(map(self._profile, [last] if alone else [first, last]))
        return self._profiles

    def available(self) -> tuple[Profile, ...]:
        """Those that were taken or are wanted. A verdict stands without, so this never raises."""
        if self.wanted and self._error is None:
            try:
                self.profiles()
            except Exception as error:
                self._error = " ".join(str(error).split()) or type(error).__name__
        return self._profiles

    def against(self, other: Profiler) -> ProfileChange:
        """Counted afresh, since only counts of the same rounds can be compared."""
        if self._device.unit != other._device.unit:
            raise InputError(
                f"{self._label} counts {self._device.unit} and {other._label} counts "
                f"{other._device.unit}, so they cannot be compared. Use one device and clock."
            )
        whole_step = compare_in_whole_steps(other._last()[1], self._last()[1])
        old, new = (each._contender(whole_step=whole_step) for each in (other, self))
        return count_together(old, new, self._device)

    def explain(self, verdict: Verdict, expect: Expect, tolerance: float) -> None:
        """Adds to a failed claim the operators that grew faster than its shape allows."""
        if verdict.outcome == "fail" and len(ends := self.available()) > 1:
            allowed = _most_growth(expect, list(self._points))
            verdict.evidence += tuple(growth_lines(*ends, allowed=allowed, tolerance=tolerance))

    def added_to(self, result: Result) -> Result:
        profiles = self.available()
        return replace(result, profiles=profiles, profile_error=self._error)

    def _last(self) -> tuple[Source, Config]:
        return list(self._points.values())[-1]

    def _contender(self, *, whole_step: bool) -> Contender:
        source, config = self._last()
        probe = partial(
            open_probe, source, config, self._device, self._label, whole_step=whole_step
        )
        return Contender(probe, isinstance(source, (TorchHostSource, PoptorchSource)))

    def _profile(self, x: Any) -> Profile:
        progress.debug("profiling %s", self._label)
        return replace(profile_of(*self._points[x], self._device, self._label), point=x)


def profile_of(source: Source, config: Config, device: Device, label: str) -> Profile:
    """The source need not be prepared, and is never run."""
    with open_probe(source, config, device, label) as probe:
        return count_alone(probe, device).lowest()


def open_probe(
    source: Source, config: Config, device: Device, label: str, *, whole_step: bool = False
) -> ContextManager[Probe]:
    """An IPU runs the shortest step that it can, unless `whole_step`. The host runs one batch."""
    return placed(_probe_for(source, config, device, label, whole_step=whole_step), source, config)


def _probe_for(
    source: Source, config: Config, device: Device, label: str, *, whole_step: bool
) -> ContextManager[Probe]:
    if isinstance(source, TorchHostSource):
        return nullcontext(ModuleProbe(source.model, open_clock(device.clock)))
    if isinstance(source, PoptorchSource):
        return ipu.module_probe(source.model, config, device, label, whole_step=whole_step)
    if not isinstance(source, PopartSource):
        raise InputError(
            f"{label} builds its own session, whose graph cannot be read. To profile it, give the "
            "graph as a Model or as a function of the Builder."
        )
    if device.kind == "ipu":
        return ipu.graph_probe(
            source.graph, source.training, config, device, label, whole_step=whole_step
        )
    # Not at the top: this imports onnx, which may only follow the device's popart.
    from cyclecheck.profilers.nodes import GraphProbe

    return nullcontext(GraphProbe(source.graph, open_clock(device.clock)))


def _most_growth(expect: Expect, points: Sequence[float]) -> float:
    """How many times dearer a cost of this shape can become, from the first point to the last."""
    shape = shape_of(expect)
    first, *_, last = shape.scale(np.array(points, float))
    with np.errstate(all="ignore"):
        return 1.0 if shape is CONSTANT else float(np.max(np.abs(last / first), initial=1))
