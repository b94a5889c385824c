"""Which Source measures a workload on a device."""

from __future__ import annotations

from typing import Any

from cyclecheck.clocks import open_clock
from cyclecheck.config import Config
from cyclecheck.errors import InputError, Unsuited
from cyclecheck.frameworks.poptorch import refuse_what_it_lacks
from cyclecheck.measure.device import Device
from cyclecheck.measure.driver import PopartSource
from cyclecheck.measure.own_session import OwnSessionSource
from cyclecheck.measure.progress import progress
from cyclecheck.measure.source import WorkloadSource
from cyclecheck.measure.subject import Setup
from cyclecheck.measure.torch_host import TorchHostSource
from cyclecheck.measure.torch_ipu import PoptorchSource
from cyclecheck.workloads import Model, TorchModel, Training
from cyclecheck.workloads.forms import check_form, is_factory


def source_for(setup: Setup, device: Device, label: str) -> WorkloadSource:
    """Not yet prepared. A function that makes the thing to measure is called here."""
    workload: Any = setup.workload
    config = setup.config
    if is_factory(workload):
        workload = _made(workload, device, label)
        if isinstance(workload, (tuple, list)):
            return OwnSessionSource(workload, config, device, label)
    trains = isinstance(workload, (Training, TorchModel)) and workload.optimizer is not None
    if (config.gradient_accumulation or 1) > 1 and not trains:
        raise InputError(
            f"gradient_accumulation is for training, and {label} has no optimizer. Give it one "
            "with Training or TorchModel, or use batches_per_step."
        )
    if isinstance(workload, TorchModel):
        return _torch_source(workload, config, device, label)
    return PopartSource(workload, config, device, label)


def _made(factory: Any, device: Device, label: str) -> Any:
    if device.offline:
        raise Unsuited("not compiled: a function that makes its own workload may need a real IPU")
    if device.kind == "host":
        device.popart.set_clock(open_clock(device.clock))  # a host session keeps its first clock
    progress.debug("building %s", label)
    made = factory()
    is_own_session = isinstance(made, (tuple, list)) and len(made) in (2, 3)
    check_form(made[0] if is_own_session else made)
    if is_own_session or isinstance(made, (Model, TorchModel, Training)):
        return made
    raise InputError(
        f"{label} takes no Builder, so it must return a Model, a TorchModel, a Training, or "
        f"(session, stepio); it returned {type(made).__name__}. If it builds a graph, name its "
        "first parameter `builder`."
    )


def _torch_source(model: TorchModel, config: Config, device: Device, label: str) -> WorkloadSource:
    refuse_what_it_lacks(config)  # on the host too, so that a mistake shows there first
    in_table = "setPatterns" in config.poptorch.get("_Popart", {})
    if model.optimizer is None and (in_table or config.patterns not in (None, "default")):
        raise InputError("PopTorch applies patterns to training only. Leave them out.")
    if model.optimizer is not None and config.synthetic_data:
        raise InputError(
            "PopTorch reads the weights back when it detaches, from buffers that PopART does not "
            "allocate under synthetic data. Leave synthetic_data out when training."
        )
    if device.offline:
        raise Unsuited("not compiled: PopTorch counts cycles only when it compiles for a real IPU")
    source = TorchHostSource if device.kind == "host" else PoptorchSource
    return source(model, config, device, label)
