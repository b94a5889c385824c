"""Config: one frozen, validated description of how to run."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, Collection, Literal, Mapping

from cyclecheck.errors import InputError

_COUNTERS = ("outer", "inner")
_CHOICES = {
    "virtual_graphs": ("off", "manual", "auto"),
    "synthetic_data": ("zeros", "normal", "uniform"),
    "patterns": ("none", "minimal", "default", "all"),
}
_LOWEST = {"batches_per_step": 1, "replicas": 1, "ipus": 1, "tiles_per_ipu": 1, "io_tiles": 0}
_SWITCHES = ("pipelining", "overlap_io")
_FOLDERS = ("cache_dir", "profile_dir")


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

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                object.__setattr__(self, each.name, _checked(each.name, value))
        for conflict, reason in _conflicts(self):
            if conflict:
                raise InputError(reason)


def changed_fields(config: Config) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    default = vars(Config())
    return {name: value for name, value in vars(config).items() if value != default[name]}


def _checked(name: str, value: Any) -> Any:
    """The value in its one canonical form, so that equal settings compare equal."""

    def refusal(wanted: str) -> InputError:
        return InputError(f"{name} must be {wanted}, not {value!r}.")

    if name in _LOWEST:
        if isinstance(value, bool) or not isinstance(value, Integral) or value < _LOWEST[name]:
            raise refusal(f"a whole number of {_LOWEST[name]} or more")
        return int(value)
    if name in _CHOICES and value not in _CHOICES[name]:
        raise refusal(f"None or one of {', '.join(map(repr, _CHOICES[name]))}")
    if name in _SWITCHES and not isinstance(value, bool):
        raise refusal("True or False")
    if name in _FOLDERS:
        if not isinstance(value, (str, os.PathLike)):
            raise refusal("the path of a folder")
        return os.fspath(value)
    if name == "counters":
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, Collection) or any(each not in _COUNTERS for each in names):
            raise refusal('any of {"outer", "inner"}')
        return frozenset(names)
    if name == "engine_options":
        if not isinstance(value, Mapping) or not all(
            isinstance(text, str) for item in value.items() for text in item
        ):
            raise refusal('a mapping of strings to strings, such as {"debug.verify": "true"}')
        return dict(value)
    return value


def _conflicts(config: Config) -> list[tuple[object, str]]:
    """Each rule of the SDK that needs no graph to check: whether it is broken, and the cure."""
    inner = "inner" in config.counters
    unplaced = config.virtual_graphs == "off"
    ipus = config.ipus or config.replicas
    return [
        (
            not _is_power_of_two(config.replicas),
            f"replicas={config.replicas} cannot run: a device has a power of two of IPUs, which "
            "the replicas share equally. Use 1, 2, 4, 8...",
        ),
        (
            not _is_power_of_two(ipus) or ipus < config.replicas,
            f"ipus={ipus} cannot run: it counts the IPUs of all {config.replicas} replica(s), and "
            "must be a power of two. Leave it out to get the fewest that fit.",
        ),
        (
            config.io_tiles % 2 or 0 < config.io_tiles < 32,
            f"io_tiles={config.io_tiles} is invalid: use 0, or an even number of 32 or more.",
        ),
        (
            config.io_tiles and unplaced,
            "PopART ignores io_tiles while virtual graphs are off. Leave virtual_graphs out.",
        ),
        (
            config.io_tiles and config.tiles_per_ipu,
            "io_tiles needs a device with all its tiles. Leave tiles_per_ipu out.",
        ),
        (
            config.pipelining and unplaced,
            "pipelining needs virtual graphs. Leave virtual_graphs out.",
        ),
        (
            config.pipelining and inner,
            'PopART creates no inner counters under pipelining. Use counters={"outer"}.',
        ),
        (
            config.overlap_io and inner,
            "overlap_io needs explicit main loops, in which PopART creates no inner counters. "
            'Use counters={"outer"}.',
        ),
        (
            config.overlap_io and not config.io_tiles,
            "overlap_io streams data through IO tiles. Set io_tiles to 32 or more.",
        ),
        (
            config.overlap_io and config.synthetic_data,
            "overlap_io has nothing to overlap with synthetic data, and PopART would leave its "
            "streams unconnected. Leave synthetic_data out.",
        ),
    ]


def _is_power_of_two(number: int) -> bool:
    return number & (number - 1) == 0
