"""A profile on an IPU: a second session is compiled for it, and its report is read with `pva`.

None of this has run on hardware. suites/test_profile_assumptions.py tests what it takes on trust.
"""

from __future__ import annotations

import re
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Callable, Iterator, Sequence

from cyclecheck.devices.device import Device
from cyclecheck.errors import DeviceError, DoesNotFit
from cyclecheck.frameworks.config import Config
from cyclecheck.profilers import module_work
from cyclecheck.profilers.probe import Counts, Probe
from cyclecheck.results.inventory import Operator
from cyclecheck.sources.popart import PopartSource
from cyclecheck.sources.source import WorkloadSource
from cyclecheck.sources.torch_ipu import PoptorchSource, import_poptorch
from cyclecheck.workloads import TorchModel, Training

if TYPE_CHECKING:
    import onnx

    from cyclecheck.workloads.graph import Graph

_MARK = "cyclecheck_op"  # with an operator's index, in the name of each of its programs
_OPTIONS = {
    "debug.retainDebugInformation": "true",  # PopART and PopTorch switch it off
    "autoReport.executionProfileProgramRunCount": "2",  # the first may be a warm-up
}
# PopART names the code that repeated operators share after the first of them.
_UNSHARED = {"enableOutlining": False}


@contextmanager
def graph_probe(
    graph: Graph, training: Training | None, config: Config, device: Device, label: str
) -> Iterator[Probe]:
    # Not at the top: this imports onnx, which may only follow the device's popart.
    from cyclecheck.profilers.graph_work import operators_with_work
    from cyclecheck.workloads.inventory import working_nodes
    from cyclecheck.workloads.loading import copy_model

    # A program is named after its node, whose own name may be empty or shared.
    named = copy_model(graph.outline)
    for index, node in enumerate(working_nodes(replace(graph, outline=named), training)):
        _rename(node, f"{_MARK}{index}")

    config = replace(config, popart={**config.popart, **_UNSHARED})
    source = partial(PopartSource, replace(graph, outline=named), training=training)
    with _explaining(device.popart.OutOfMemoryException), ExitStack() as held:
        yield _IpuProbe(source, config, operators_with_work(graph, training), device, label, held)


@contextmanager
def module_probe(model: TorchModel, config: Config, device: Device, label: str) -> Iterator[Probe]:
    poptorch, backend = import_poptorch(), {**config.poptorch.get("_Popart", {}), **_UNSHARED}
    # PopTorch's own scopes leave out any module that is never called, such as a ModuleList.
    table = {**config.poptorch, "_Popart": backend, "disableModuleNamescope": True}
    config = replace(config, poptorch=table)
    source, operators = partial(PoptorchSource, model), module_work.operators_with_work(model)
    with _explaining(poptorch.Error), ExitStack() as held:
        for index, module in enumerate(model.module.modules()):
            _scope_calls(module, poptorch.NameScope(f"{_MARK}{index}"), held)
        yield _IpuProbe(source, config, operators, device, label, held)


def owner_of(program: str) -> int | None:
    """The index in the innermost mark of a program's name."""
    # PopART puts the op's id after its name. What follows may name another operator's tensor.
    marks = re.findall(rf"{_MARK}(\d+)", re.split(r"\b\d{3,}/", program)[0])
    return int(marks[-1]) if marks else None


def _scope_calls(module: Any, scope: Any, hooks: ExitStack) -> None:
    hooks.enter_context(module.register_forward_pre_hook(lambda *_: scope.__enter__()))
    hooks.enter_context(module.register_forward_hook(lambda *_: scope.__exit__(None, None, None)))


def _rename(node: onnx.NodeProto, name: str) -> None:
    """With all that is inside it, as PopART names the ops of a body after their own nodes."""
    node.name = name
    for attribute in node.attribute:
        if attribute.name == "callee":  # PopART builds one for each name, from its first Call
            attribute.g.name += f"_{name}"
        for inner in attribute.g.node:
            _rename(inner, name)


@contextmanager
def _explaining(failure: type[Exception]) -> Iterator[None]:
    try:
        yield
    except failure as error:
        # Poplar's own words: our advice is for a model that does not fit even with outlining.
        cause = error.__context__ if isinstance(error, DoesNotFit) else error
        raise DeviceError(
            "a profile is compiled without outlining, which takes more memory, and that failed "
            f"({cause}). Profile fewer layers, or use Config(profile_dir=...) and PopVision."
        ) from error


class _IpuProbe:
    """Each round counts the batch. The operators' cycles come from one report, at the end."""

    def __init__(
        self,
        source: Callable[[Config, Device, str], WorkloadSource],
        config: Config,
        operators: Sequence[Operator],
        device: Device,
        label: str,
        held: ExitStack,
    ) -> None:
        try:
            self._pva = import_module("pva")  # first, as a compile takes minutes
        except ImportError as error:
            raise DeviceError(f"pva did not load ({error}). Source Poplar's enable.sh.") from None
        self._folder = Path(held.enter_context(TemporaryDirectory(prefix="cyclecheck-")))
        config = replace(
            config,
            counters={"outer"},
            engine_options={**config.engine_options, **_OPTIONS},
            profile_dir=self._folder / "profile",
            cache_dir=self._folder / "cache",  # a cached executable has no report
        )
        self._operators = operators
        self._batches = config.batches_per_step * (config.gradient_accumulation or 1)
        self._totals: list[float] = []
        self._source = held.enter_context(closing(source(config, device, f"{label}, profiled")))
        self._source.prepare()

    def sample(self) -> None:
        self._totals.append(self._source.sample()["outer"] / self._batches)

    def finish(self) -> Counts:
        self._source.close()  # the report gets its name only when the session is gone
        try:
            (report,) = (self._folder / "profile").rglob("profile.pop")
            compute, exchange = _cycles(self._pva, report)
        except Exception as error:  # pva is closed, so what it may raise is not known
            raise DeviceError(
                f"pva could not read Poplar's report ({type(error).__name__}: {error}). "
                "Config(profile_dir=...) keeps one for PopVision."
            ) from error
        if not (compute or exchange):
            raise DeviceError("no program in Poplar's report is named after an operator.")
        operators = [
            operator._replace(exchange=round(exchange[index] / self._batches))
            for index, operator in enumerate(self._operators)
        ]
        costs = [(compute[at] + exchange[at]) / self._batches for at in range(len(operators))]
        return Counts(operators, [[total, *costs] for total in self._totals])


def _cycles(pva: Any, report: Path) -> tuple[Counter[int], Counter[int]]:
    """Of compute and of exchange, by operator, in the last run. Waits and host IO are nobody's."""
    compute: Counter[int] = Counter()
    exchange: Counter[int] = Counter()
    kinds = pva.Program.Type
    tallies = {
        kinds.OnTileExecute: compute,
        kinds.DoExchange: exchange,
        kinds.GlobalExchange: exchange,
    }
    opened = pva.openReport(str(report))
    for step in list(opened.execution.runs)[-1].steps:
        if step.program.type in tallies and (index := owner_of(step.program.name)) is not None:
            tallies[step.program.type][index] += max(ipu.cycles for ipu in step.ipus)
    return compute, exchange
