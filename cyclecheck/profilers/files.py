"""Profiles of ONNX files, for a command. An error names the file that caused it."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from typing import Iterator

from cyclecheck.devices.device import Device
from cyclecheck.errors import DeviceError, InputError
from cyclecheck.frameworks.config import Config
from cyclecheck.profilers.probe import Probe
from cyclecheck.profilers.profiler import open_probe, profile_of
from cyclecheck.profilers.short_step import compare_in_whole_steps
from cyclecheck.profilers.together import Contender, count_together
from cyclecheck.progress import progress
from cyclecheck.results.cut import Cut, check_stages, propose
from cyclecheck.results.profile import Profile
from cyclecheck.results.profile_change import ProfileChange
from cyclecheck.sources.popart import PopartSource
from cyclecheck.workloads import Model


class ModelFile:
    """Constructing it loads the graph, so a bad file fails before any is profiled."""

    def __init__(self, model: Model, config: Config, device: Device) -> None:
        self.config, self._device, self._label = config, device, str(model.proto)
        self._source = PopartSource(model, config, device, self._label)
        self.graph = self._source.graph

    def profile(self) -> Profile:
        progress.debug("profiling %s", self._label)
        with self._naming(self._label):
            return profile_of(self._source, self.config, self._device, self._label)

    def cut(self, stages: int) -> tuple[Profile, Cut]:
        """A profile, and the cut that it suggests. Too many stages are refused before it."""
        # Not at the top: these import onnx, which may only follow the device's popart.
        from cyclecheck.profilers.graph_work import tensors_of
        from cyclecheck.workloads.links import links_of

        links = links_of(self.graph)
        check_stages(links, stages)
        profile = self.profile()
        sizes = {name: tensor.nbytes for name, tensor in tensors_of(self.graph).items()}
        return profile, propose(profile, links, sizes, stages)

    def against(self, other: ModelFile) -> ProfileChange:
        old, new = (Contender(each._probe, is_module=False) for each in (other, self))
        with self._naming(f"{self._label} or {other._label}"):
            return count_together(old, new, self._device)

    @contextmanager
    def _probe(self) -> Iterator[Probe]:
        whole_step = compare_in_whole_steps(self.config)  # which both files have
        with ExitStack() as held:
            with self._naming(self._label):
                opening = open_probe(
                    self._source, self.config, self._device, self._label, whole_step=whole_step
                )
                probe = held.enter_context(opening)
            yield probe

    @contextmanager
    def _naming(self, label: str) -> Iterator[None]:
        popart = self._device.popart
        try:
            yield
        except (popart.popart_exception, popart.poplibs_exception) as error:
            raise InputError(f"{label} cannot run: {' '.join(str(error).split())}") from error
        except popart.poplar_exception as error:
            raise DeviceError(f"Poplar failed on {label}: {error}") from error
