"""A profile on an IPU: a second session is compiled for it, and its report is read with `pva`.

None of this has run on hardware. suites/test_profile_assumptions.py tests what it takes on trust.
"""

from __future__ import annotations

from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Callable, ContextManager, Iterator, Sequence

from cyclecheck.devices.device import Device
from cyclecheck.errors import DeviceError, DoesNotFit
from cyclecheck.frameworks.config import Config
from cyclecheck.profilers import module_work
from cyclecheck.profilers.marks import marked_graph, marking_calls
from cyclecheck.profilers.probe import Counts, Probe
from cyclecheck.profilers.programs import KINDS, Cycles, Owner, cycles_by_owner, read_steps
from cyclecheck.profilers.short_step import shortened, stages_of, stages_wanted
from cyclecheck.progress import progress
from cyclecheck.results.inventory import Operator
from cyclecheck.sources.popart import PopartSource
from cyclecheck.sources.source import WorkloadSource
from cyclecheck.sources.torch_ipu import PoptorchSource
from cyclecheck.workloads import TorchModel, Training

if TYPE_CHECKING:
    from cyclecheck.workloads.graph import Graph

_OPTIONS = {
    "debug.retainDebugInformation": "true",  # PopART and PopTorch switch it off
    # The first run precedes any other session's turn. What is cold in it, host IO, is not read.
    "autoReport.executionProfileProgramRunCount": "1",
}
# PopART names the code that repeated operators share after the first of them.
_UNSHARED = {"enableOutlining": False}


@contextmanager
def graph_probe(
    graph: Graph,
    training: Training | None,
    config: Config,
    device: Device,
    label: str,
    *,
    whole_step: bool = False,
) -> Iterator[Probe]:
    config = replace(config, popart={**config.popart, **_UNSHARED})
    marked, label = marked_graph(graph, training), f"{label}, profiled"
    source = partial(PopartSource, marked, device=device, label=label, training=training)
    with closing(_IpuProbe(source, _operators_of(graph, training))) as probe:
        probe.prepare(config, stages_of(graph, training, config), whole_step=whole_step)
        yield probe


@contextmanager
def module_probe(
    model: TorchModel, config: Config, device: Device, label: str, *, whole_step: bool = False
) -> Iterator[Probe]:
    backend = {**config.poptorch.get("_Popart", {}), **_UNSHARED}
    # PopTorch's own scopes leave out any module that is never called, such as a ModuleList.
    table = {**config.poptorch, "_Popart": backend, "disableModuleNamescope": True}
    source = partial(PoptorchSource, model, device=device, label=f"{label}, profiled")
    operators = module_work.operators_with_work(model)
    with closing(_IpuProbe(source, operators, partial(marking_calls, model))) as probe:
        # Only tracing it can show that it has more stages.
        probe.prepare(replace(config, poptorch=table), stages=1, whole_step=whole_step)
        yield probe


def _operators_of(graph: Graph, training: Training | None) -> list[Operator]:
    """With their work, if the host can tell it."""
    # Not at the top: these import onnx, which may only follow the device's popart.
    from cyclecheck.workloads.inventory import operators_of

    try:
        from cyclecheck.profilers.graph_work import operators_with_work

        return operators_with_work(graph, training)
    except Exception as error:  # of any kind: nothing else on an IPU needs the host to run it
        progress.debug("the profile has no work, as the graph failed on the host: %s", error)
        return operators_of(graph, training)


class _IpuProbe:
    """Each round counts the batch. The operators' cycles come from one report, at the end."""

    def __init__(
        self,
        new_source: Callable[[Config], WorkloadSource],
        operators: Sequence[Operator],
        marking: Callable[[], ContextManager[None]] = nullcontext,
    ) -> None:
        """`marking` is held only while this may compile, since others may use the same module."""
        try:
            self._pva = import_module("pva")  # first, as a compile takes minutes
        except ImportError as error:
            raise DeviceError(f"pva did not load ({error}). Source Poplar's enable.sh.") from None
        self._new_source, self._operators, self._marking = new_source, operators, marking
        self._totals: list[float] = []
        self._held = ExitStack()

    def prepare(self, config: Config, stages: int, *, whole_step: bool) -> None:
        if whole_step:
            self._compile(config)
        else:
            self._compile_shortest(config, stages)
        self._run()  # for the report, whose writing must not slow a round

    def sample(self) -> None:
        self._totals.append(self._run() / self._batches)

    def finish(self) -> Counts:
        compute, exchange = self._read_report()
        owners: dict[Owner, Operator] = dict(enumerate(self._operators))
        for kind in KINDS:
            if compute[kind] or exchange[kind]:
                owners[kind] = Operator(kind, "", "")
        rows = [
            row._replace(exchange=round(exchange[owner] / self._batches))
            for owner, row in owners.items()
        ]
        costs = [(compute[owner] + exchange[owner]) / self._batches for owner in owners]
        return Counts(rows, [[total, *costs] for total in self._totals], step=self._batches)

    def close(self) -> None:
        self._held.close()

    def _compile_shortest(self, config: Config, stages: int) -> None:
        """The SDK refuses too short a step before Poplar compiles, so asking again costs little."""
        while True:
            try:
                return self._compile(shortened(config, stages))
            except Exception as error:  # of another class in each framework
                if stages_wanted(error) <= stages:
                    raise
                stages = stages_wanted(error)
            self.close()

    def _compile(self, config: Config) -> None:
        self._folder = Path(self._held.enter_context(TemporaryDirectory(prefix="cyclecheck-")))
        config = replace(
            config,
            counters={"outer"},
            engine_options={**config.engine_options, **_OPTIONS},
            profile_dir=self._folder / "profile",
            cache_dir=self._folder / "cache",  # a cached executable has no report
        )
        self._batches = config.batches_per_step * (config.gradient_accumulation or 1)
        self._source = self._held.enter_context(closing(self._new_source(config)))
        try:
            with self._marking():
                self._source.prepare()
        except DoesNotFit as error:
            # Its own advice is for a model that does not fit even with outlining.
            raise DeviceError(
                "a profile is compiled without outlining, which takes more memory, and that does "
                f"not fit: {error.reason}\n"
                "Profile fewer layers, or with --cycle-device=host. Config(profile_dir=...) keeps "
                "a report for PopVision."
            ) from error

    def _run(self) -> float:
        with self._marking():  # after a fault or a lost IPU, PopTorch traces the module again
            return self._source.sample()["outer"]

    def _read_report(self) -> Cycles:
        self._source.close()  # the report gets its name only when the session is gone
        try:
            (report,) = (self._folder / "profile").rglob("profile.pop")
            steps = read_steps(self._pva, str(report))
        except Exception as error:  # pva is closed, so what it may raise is not known
            raise DeviceError(
                f"pva could not read Poplar's report ({type(error).__name__}: {error}). "
                "Config(profile_dir=...) keeps one for PopVision."
            ) from error
        cycles = cycles_by_owner(steps)
        if all(owner in KINDS for owner in (*cycles.compute, *cycles.exchange)):
            raise DeviceError("no program in Poplar's report is named after an operator.")
        return cycles
