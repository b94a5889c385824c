"""What is measured: a workload, its arguments and a Config, and the name that they go by."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass, field, fields, replace
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any, Mapping

import numpy as np

from cyclecheck.config import Config, changed_fields
from cyclecheck.errors import InputError
from cyclecheck.frameworks.engine import effective_options, makes_profile
from cyclecheck.workloads import Model, TorchModel, Training, forms

_CONFIG_FIELDS = [each.name for each in fields(Config)]
_LONGEST_ARGUMENT = 200
_UNITS = {"batches_per_step": "batch", "replicas": "replica", "repeats": "repeat"}


@dataclass(frozen=True)
class Subject:
    """What tells one measurement of a test from another, and finds it again in the next run."""

    workload: str
    name: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    framework: str | None = None
    parameter: str | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    against: Subject | None = None  # the other side of a comparison

    @property
    def label(self) -> str:
        return self.name or self.workload


@dataclass(frozen=True)
class Setup:
    """A workload with a Config."""

    workload: forms.AnyWorkload
    config: Config

    def __post_init__(self) -> None:
        forms.check_form(self.workload)
        if not isinstance(self.config, Config):
            raise InputError(f"The second argument must be a Config, not {self.config!r}.")

    def given(self, keywords: Mapping[str, Any]) -> Setup:
        """With each keyword set: as a parameter of the workload, or else as a Config field."""
        named, open_ended = forms.parameters(self.workload, keywords)
        settings = {k: v for k, v in keywords.items() if k in _CONFIG_FIELDS and k not in named}
        arguments = {k: v for k, v in keywords.items() if k not in settings}
        for name in arguments:
            if name not in named and not open_ended:
                raise InputError(
                    f"{name!r} is neither a parameter of {_title(self.workload)} "
                    f"({', '.join(named) or 'it has none'}) nor a Config field "
                    f"({', '.join(_CONFIG_FIELDS)})."
                )
        workload = forms.with_arguments(self.workload, arguments)
        return Setup(workload, replace(self.config, **settings))

    def subject(self, name: str | None, parameter: str | None = None) -> Subject:
        """Its framework is left to the Source, since a function may make a workload of either."""
        if name is not None and not isinstance(name, str):
            raise InputError(f"name= labels the measurement, so it must be text, not {name!r}.")
        arguments = forms.arguments_of(self.workload)
        config = changed_fields(self.config)
        (arguments if parameter in arguments else config).pop(parameter or "", None)
        # A path says nothing about the counts, but profiling changes them.
        config.pop("cache_dir", None)
        config.pop("profile_dir", None)
        if makes_profile(effective_options(self.config)):
            config["profiled"] = True
        return Subject(
            _title(self.workload), name, plain(arguments), None, parameter, plain(config)
        )


def per_unit(parameter: str) -> str:
    """The words after "per" in a cost."""
    return _UNITS.get(parameter, f"unit of {parameter}")


def profile_name(config: Config, digest: str) -> str:
    """PopART files a profile under its session's name, so no two points may share one."""
    settings = {**changed_fields(config), "counters": sorted(config.counters)}
    unique = hashlib.sha256(f"{digest}{settings}".encode()).hexdigest()[:8]
    return f"bps{config.batches_per_step}-{unique}"


def _title(workload: Any) -> str:
    if isinstance(workload, partial):
        return _title(workload.func)
    if isinstance(workload, Training):
        return _title(workload.workload)
    if isinstance(workload, TorchModel):
        return type(workload.module).__name__
    if isinstance(workload, Model):
        return _title(workload.proto) if isinstance(workload.proto, (str, os.PathLike)) else "model"
    if isinstance(workload, (str, os.PathLike)):
        return Path(workload).name
    return str(getattr(workload, "__name__", type(workload).__name__))


def plain(value: Any) -> Any:
    """Small JSON that is the same in every process: scalars stay, and bulk becomes a digest."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)} {_digest(value.tobytes())}"
    if isinstance(value, (Enum, np.dtype)) or (isinstance(value, float) and not np.isfinite(value)):
        return str(value)
    if value is None or isinstance(value, (bool, int, float)):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (set, frozenset)):
        value = sorted(value, key=repr)
    if isinstance(value, (list, tuple, range)):
        value = [plain(item) for item in value]
    elif not isinstance(value, (str, bytes)):
        return _title(value)  # a repr may hold an address
    text = repr(value)
    small = len(text) <= _LONGEST_ARGUMENT and not isinstance(value, bytes)
    return value if small else _digest(text.encode())


def _digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()[:12]
