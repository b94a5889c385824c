"""The fields of a Config, each declared with its default and its check."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass, field, fields
from typing import Any, Collection, Iterable, Mapping

from cyclecheck.config import values
from cyclecheck.config.conflicts import conflicts
from cyclecheck.config.names import unknown
from cyclecheck.config.tables import checked_table
from cyclecheck.config.values import Check, one_of, switch, whole
from cyclecheck.errors import InputError

FELT_ON_THE_HOST = ("batches_per_step", "counters", "synthetic_data", "output_mode", "output_every")
"""The host checks and records every other field, but is no faster or slower for it."""


def _setting(check: Check, default: object = None) -> Any:
    return field(default=default, metadata={"check": check})


def _table(check: Check, members: Iterable[str] = ()) -> Any:
    return field(default_factory=dict, hash=False, metadata={"check": check, "members": members})


def _group(**members: Check) -> Any:
    def check(name: str, value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise values.refusal(name, f"a table with any of {', '.join(members)}", value)
        for key in value.keys() - members:
            raise unknown(f"{name}.{key}", field_names(), "a Config field")
        given = [key for key in members if value.get(key) is not None]
        return {key: members[key](f"{name}.{key}", value[key]) for key in given}

    return _table(check, members)


@dataclass(frozen=True)
class ConfigFields:
    """The data of a Config. Stored series keys rest on the defaults, so none may ever change."""

    batches_per_step: int = _setting(whole(1), 1)
    counters: Collection[str] = _setting(values.counters, frozenset({"outer"}))
    replicas: int = _setting(whole(1), 1)
    ipus: int | None = _setting(whole(1))
    tiles_per_ipu: int | None = _setting(whole(1))
    virtual_graphs: str | None = _setting(one_of("off", "manual", "auto"))
    pipelining: bool = _setting(switch, False)
    io_tiles: int = _setting(whole(0), 0)
    overlap_io: bool = _setting(switch, False)
    synthetic_data: str | None = _setting(one_of("zeros", "normal", "uniform"))
    patterns: str | None = _setting(one_of("none", "minimal", "default", "all"))
    engine_options: Mapping[str, str] = _table(values.engine_options)
    cache_dir: str | os.PathLike[str] | None = _setting(values.folder)
    profile_dir: str | os.PathLike[str] | None = _setting(values.folder)
    seed: int | None = _setting(values.seed)
    output_mode: str | None = _setting(one_of("all", "final", "sum", "every_n"))
    output_every: int | None = _setting(whole(1))
    prefetch_depth: int | None = _setting(whole(1))
    connection: str | None = _setting(one_of("always", "on_demand", "never"))
    gradient_accumulation: int | None = _setting(whole(1))
    popdist: bool | None = _setting(switch)
    training: Mapping[str, Any] = _group(
        reduction=one_of("sum", "mean"),
        automatic_loss_scaling=switch,
        optimizer_off_chip=switch,
        replicated_tensor_sharding=switch,
    )
    compute: Mapping[str, Any] = _group(
        stochastic_rounding=switch,
        partials_type=one_of("half", "float"),
        available_memory_proportion=values.proportions,
        convolution_dithering=switch,
    )
    # Everything else, by each SDK's own names. A framework reads only its own table.
    popart: Mapping[str, Any] = _table(checked_table)
    poptorch: Mapping[str, Any] = _table(checked_table)
    tensorflow: Mapping[str, Any] = _table(checked_table)
    # Samples, images or tokens. It turns counts into throughput, and changes none of them.
    items_per_batch: int | None = _setting(whole(1))

    def __post_init__(self) -> None:
        for each in fields(ConfigFields):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                object.__setattr__(self, each.name, each.metadata["check"](each.name, value))
        for broken, cure in conflicts(self):
            if broken:
                raise InputError(cure)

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


def changed_fields(config: ConfigFields) -> dict[str, Any]:
    """The fields that bear on a run and are not at their defaults. A table holds what was set."""
    default = {**vars(ConfigFields()), "items_per_batch": config.items_per_batch}
    return copy.deepcopy({k: value for k, value in vars(config).items() if value != default[k]})


def field_names() -> list[str]:
    """Every field, and under its dotted name every member of a group."""
    declared = fields(ConfigFields)
    members = [f"{f.name}.{key}" for f in declared for key in f.metadata.get("members", ())]
    return [*(f.name for f in declared), *members]


def require_field(name: str) -> None:
    if name not in vars(ConfigFields()):
        raise unknown(name, field_names(), "a Config field")
