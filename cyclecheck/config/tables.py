"""The table of each framework: options by the SDK's own names, kept as plain nested data."""

from __future__ import annotations

import math
import os
from numbers import Integral, Real
from typing import Any, Iterator, Mapping

from cyclecheck.config.values import bounded, refusal
from cyclecheck.errors import InputError

# What a field decides. Set through a table, it would change the counts behind the back of the
# driver and of the series key.
_POPART_FIELDS = {
    "instrumentWithHardwareCycleCounter": "counters",
    "hardwareInstrumentations": "counters",
    "enableReplicatedGraphs": "replicas",
    "replicatedGraphCount": "replicas",
    "enablePipelining": "pipelining",
    "numIOTiles": "io_tiles",
    "syntheticDataMode": "synthetic_data",
    "engineOptions": "engine_options",
    "enableEngineCaching": "cache_dir",
    "cachePath": "cache_dir",
    "enableGradientAccumulation": "gradient_accumulation",
    "accumulationFactor": "gradient_accumulation",
}
_FIELDS = {
    "popart": _POPART_FIELDS,
    "poptorch": {
        **{f"_Popart.{key}": field for key, field in _POPART_FIELDS.items()},
        "deviceIterations": "batches_per_step",
        "logCycleCount": "counters",
        "replicationFactor": "replicas",
        "TensorLocations.numIOTiles": "io_tiles",
        "enableSyntheticData": "synthetic_data",
        "_Popart.setEngineOptions": "engine_options",
        "enableExecutableCaching": "cache_dir",
        "enableProfiling": "profile_dir",
        "Training.gradientAccumulation": "gradient_accumulation",
        # Each of these two would erase the other's convolution option.
        "Precision.setPartialsType": "compute.partials_type",
        "Training.setConvolutionDithering": "compute.convolution_dithering",
    },
    "tensorflow": {"compilation_poplar_options": "engine_options", "auto_select_ipus": "ipus"},
}


def checked_table(framework: str, table: Any) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise refusal(framework, "a table of the SDK's own options", table)
    nested = _nested(framework, bounded(framework, table))
    bounded(framework, nested)  # each dot in a name is one more level
    for path, _ in leaves(nested):
        for key, field in _FIELDS[framework].items():
            if f"{path}.".startswith(f"{key}."):
                raise InputError(f"{framework}.{key} has a Config field. Set {field} instead.")
    return nested


def leaves(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each value that is not a table, under its dotted name."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{rest}", leaf) for rest, leaf in leaves(value))
        else:
            yield str(key), value


def poplar_options(table: Mapping[str, Any]) -> dict[str, str]:
    """As Poplar takes its options: dotted names, and text."""
    return {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in leaves(table)}


def _nested(name: str, table: Mapping[str, Any]) -> dict[str, Any]:
    """Sorted, with `"a.b": 1` and `"a": {"b": 1}` made the same."""
    nested: dict[str, Any] = {}
    for path, value in sorted(leaves(table), key=lambda leaf: leaf[0].split(".")):
        *parents, key = path.split(".")
        here = nested
        for parent in parents:
            here = here.setdefault(parent, {}) if isinstance(here, dict) else here
        if not isinstance(here, dict) or key in here:
            raise InputError(f"{name}.{path} is set twice. Keep one of them.")
        here[key] = _plain(f"{name}.{path}", value)
    return nested


def _plain(name: str, value: Any) -> Any:
    if hasattr(type(value), "__members__"):  # pybind11's enums are no subclass of Enum
        return value.name
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and not math.isnan(value):
        return float(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, (set, frozenset)):
        return sorted((_plain(name, item) for item in value), key=repr)
    if isinstance(value, (list, tuple)):
        return [_plain(name, item) for item in value]
    raise InputError(
        f"{name} must be a switch, number, text, enum, list or table, not {value!r}. "
        "Give one of the SDK's objects as a table of its own options."
    )
