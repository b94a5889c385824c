"""The fields of a Config, and its ways out to each framework."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass, field, fields
from typing import Any, Collection, Literal, Mapping, Sequence, TypedDict

from cyclecheck.config.conflicts import refuse_conflicts
from cyclecheck.config.values import checked, whole
from cyclecheck.errors import InputError


class Training(TypedDict, total=False):
    reduction: Literal["sum", "mean"] | None
    automatic_loss_scaling: bool | None
    optimizer_off_chip: bool | None
    replicated_tensor_sharding: bool | None


class Compute(TypedDict, total=False):
    stochastic_rounding: bool | None
    partials_type: Literal["half", "float"] | None
    available_memory_proportion: float | Sequence[float] | None
    convolution_dithering: bool | None


@dataclass(frozen=True)
class Config:
    """How to run a workload. `None` leaves the choice to the graph or to the SDK.

    Settings that the SDK would silently ignore, or get wrong, are refused here.
    """

    batches_per_step: int = 1
    counters: Collection[str] = frozenset({"outer"})
    replicas: int = 1
    ipus: int | None = None
    tiles_per_ipu: int | None = None
    virtual_graphs: Literal["off", "manual", "auto"] | None = None
    pipelining: bool = False
    io_tiles: int = 0
    overlap_io: bool = False
    synthetic_data: Literal["zeros", "normal", "uniform"] | None = None
    patterns: Literal["none", "minimal", "default", "all"] | None = None
    engine_options: Mapping[str, str] = field(default_factory=dict, hash=False)
    cache_dir: str | os.PathLike[str] | None = None
    profile_dir: str | os.PathLike[str] | None = None
    seed: int | None = None
    output_mode: Literal["all", "final", "sum", "every_n"] | None = None
    output_every: int | None = None
    prefetch_depth: int | None = None
    connection: Literal["always", "on_demand", "never"] | None = None
    gradient_accumulation: int | None = None
    popdist: bool | None = None
    training: Training = field(default_factory=Training, hash=False)
    compute: Compute = field(default_factory=Compute, hash=False)
    # Everything else, by each SDK's own names. A framework reads only its own table.
    popart: Mapping[str, Any] = field(default_factory=dict, hash=False)
    poptorch: Mapping[str, Any] = field(default_factory=dict, hash=False)
    tensorflow: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                object.__setattr__(self, each.name, checked(each.name, value))
        refuse_conflicts(self)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Config:
        """The Config in a TOML file, whose keys are the names of the fields."""
        from cyclecheck.config.toml import read_settings

        try:
            return cls(**read_settings(path))
        except InputError as error:
            raise InputError(f"{os.fspath(path)}: {error}") from None

    def ipu_count(self, ipus_per_replica: int = 1) -> int:
        """The IPUs to acquire for a model placed on this many: a power of two."""
        used = whole(1)("ipus_per_replica", ipus_per_replica)
        needed: int = self.replicas << (used - 1).bit_length()
        if self.ipus is not None and self.ipus < needed:
            raise InputError(
                f"ipus={self.ipus} is too few for {self.replicas} replica(s) of {used} virtual "
                f"graphs. Use {needed}, or leave it out."
            )
        return self.ipus or needed

    def environment(self, framework: Literal["popart", "poptorch", "tensorflow"]) -> dict[str, str]:
        """The variables to set before the framework starts, merged with those set now."""
        from cyclecheck.frameworks.environment import variables

        return variables(self, framework)

    def to_popart(self) -> Any:
        """A `popart.SessionOptions`; with no sign of the SDK, that of `cyclecheck.host`."""
        from cyclecheck.frameworks import popart

        return popart.session_options(popart.provider(), self)

    def data_flow(self, anchors: str | Sequence[str]) -> Any:
        """A `popart.DataFlow` that returns these tensors."""
        from cyclecheck.frameworks import popart

        names = [anchors] if isinstance(anchors, str) else anchors
        return popart.data_flow(popart.provider(), self, names)

    def popart_patterns(self) -> Any:
        """A `popart.Patterns`, or None for PopART's default."""
        from cyclecheck.frameworks import popart

        return popart.patterns(popart.provider(), self)

    def popart_device(self, ipus_per_replica: int = 1) -> Any:
        """A newly acquired `popart.DeviceInfo`, which the caller detaches."""
        from cyclecheck.frameworks import popart

        return popart.device(popart.provider(), self, ipus_per_replica)

    def to_poptorch(self) -> Any:
        """A `poptorch.Options`."""
        from cyclecheck.frameworks import poptorch

        return poptorch.options(self)

    def to_tensorflow(self) -> Any:
        """An `ipu.config.IPUConfig`, not yet applied."""
        from cyclecheck.frameworks import tensorflow

        return tensorflow.ipu_config(self)


def changed_fields(config: Config) -> dict[str, Any]:
    """The fields that differ from their defaults. A group or table holds only what was set."""
    default = vars(Config())
    return copy.deepcopy({k: value for k, value in vars(config).items() if value != default[k]})
