"""Which Source measures a workload on a device."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Callable, Tuple

from cyclecheck.clocks import open_clock
from cyclecheck.devices.device import Device
from cyclecheck.errors import InputError, Unsuited
from cyclecheck.frameworks.config import Config
from cyclecheck.frameworks.poptorch import refuse_for_module
from cyclecheck.progress import progress
from cyclecheck.sources.own_session import OwnSessionSource
from cyclecheck.sources.popart import PopartSource
from cyclecheck.sources.setup import Setup
from cyclecheck.sources.source import WorkloadSource
from cyclecheck.sources.torch_host import TorchHostSource
from cyclecheck.sources.torch_ipu import PoptorchSource
from cyclecheck.workloads import Model, TorchModel, Training
from cyclecheck.workloads.lazy import initialized
from cyclecheck.workloads.signatures import check_form, is_factory

_CACHE_VARIABLES = ("POPART_CACHE_DIR", "POPXL_CACHE_DIR", "POPTORCH_CACHE_DIR")


class _OwnSession(Tuple[Any, ...]):
    """What a user's function returned: a session, its step IO, and perhaps its device."""


# The Source of each form of workload, on the host and on an IPU. The first row that fits is taken.
_SOURCES: dict[type, dict[str, Callable[[Any, Config, Device, str], WorkloadSource]]] = {
    _OwnSession: {"host": OwnSessionSource, "ipu": OwnSessionSource},
    TorchModel: {"host": TorchHostSource, "ipu": PoptorchSource},
    object: {"host": PopartSource, "ipu": PopartSource},
}


def source_for(
    setup: Setup, device: Device, label: str, spare_cache: Path | None = None
) -> WorkloadSource:
    """Not yet prepared. A function that makes the thing to measure is called here.

    An IPU keeps its executable in `spare_cache`, unless the user has a cache.
    """
    config, workload = setup.config, setup.workload
    if is_factory(workload):
        workload = _made(workload, device, label)
    trains = isinstance(workload, (Training, TorchModel)) and workload.optimizer is not None
    if (config.gradient_accumulation or 1) > 1 and not trains:
        raise InputError(
            f"gradient_accumulation is for training, and {label} has no optimizer. Give it one "
            "with Training or TorchModel, or use batches_per_step."
        )
    if isinstance(workload, TorchModel):  # on the host too, so that a mistake shows there first
        refuse_for_module(config, trains=trains)
        workload = initialized(workload)
    builds_for_ipu = device.kind == "ipu" and not isinstance(workload, _OwnSession)
    if spare_cache and builds_for_ipu and not has_cache(config):
        config = replace(config, cache_dir=spare_cache)
    form = next(form for form in _SOURCES if isinstance(workload, form))
    return _SOURCES[form][device.kind](workload, config, device, label)


def has_cache(config: Config) -> bool:
    return bool(config.cache_dir) or any(map(os.environ.get, _CACHE_VARIABLES))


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
        return _OwnSession(made) if is_own_session else made
    raise InputError(
        f"{label} takes no Builder, so it must return a Model, a TorchModel, a Training, or "
        f"(session, stepio); it returned {type(made).__name__}. If it builds a graph, name its "
        "first parameter `builder`."
    )
