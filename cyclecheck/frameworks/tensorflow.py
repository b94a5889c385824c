"""A Config in the terms of Graphcore's TensorFlow."""

from __future__ import annotations

import os
import shlex
from types import ModuleType
from typing import Any

from cyclecheck.config import ConfigFields
from cyclecheck.errors import InputError
from cyclecheck.frameworks.engine import requested_options
from cyclecheck.frameworks.options import (
    assign,
    library_options,
    memory_differs_by_ipu,
    popdist,
    refuse,
    sdk_module,
)

VARIABLE = "TF_POPLAR_FLAGS"
_INITIALIZERS = {"zeros": "0", "normal": "normal", "uniform": "uniform"}
_MOST_IO_TILES = 192


def ipu_config(config: ConfigFields) -> Any:
    _refuse_what_it_lacks(config)
    _require_flags(config)
    ipu = sdk_module("tensorflow.python.ipu.config", "Install the wheel from the Poplar SDK.")
    chosen = ipu.IPUConfig()
    if config.popdist:
        popdist("tensorflow").set_ipu_config(chosen, ipus_per_replica=config.ipu_count())
    elif "select_ipus" not in config.tensorflow:
        chosen.auto_select_ipus = config.ipu_count()  # TensorFlow replicates over those it gets
    chosen.compilation_poplar_options = requested_options(config)
    chosen.io_tiles.num_io_tiles = config.io_tiles
    chosen.io_tiles.place_ops_on_io_tiles = config.overlap_io
    if config.connection is not None:
        chosen.device_connection.type = ipu.DeviceConnectionType[config.connection.upper()]
    _set_compute(ipu, chosen, config)
    assign("tensorflow", chosen, config.tensorflow, _option_names)
    connection = chosen.device_connection
    if connection.type.name in ("NEVER", "PRE_COMPILE") and not connection.version:
        raise InputError(
            "TensorFlow must be told which IPU to compile for when it has no connection. Set "
            'tensorflow.device_connection.version to "ipu1", "ipu2" or "ipu21".'
        )
    return chosen


def flags(config: ConfigFields) -> str:
    """The value for TF_POPLAR_FLAGS: ours, and the user's own, which win."""
    _refuse_what_it_lacks(config)
    taken = _flags_set()
    ours = [
        flag
        for flags in _flags_by_field(config).values()
        for flag in flags
        if flag.partition("=")[0] not in taken
    ]
    return " ".join([*ours, os.environ.get(VARIABLE, "")]).strip()


def _flags_by_field(config: ConfigFields) -> dict[str, list[str]]:
    flags = {}
    if config.counters:
        flags["counters"] = ["--log_cycle_count=0"]
    if config.synthetic_data is not None:
        initializer = f"--synthetic_data_initializer={_INITIALIZERS[config.synthetic_data]}"
        flags["synthetic_data"] = ["--use_synthetic_data", initializer]
    if config.cache_dir is not None:
        flags["cache_dir"] = [f"--executable_cache_path={_quoted(os.fspath(config.cache_dir))}"]
    return flags


def _quoted(value: str) -> str:
    """TensorFlow splits its flags at spaces, except in a quoted value."""
    if shlex.quote(value) == value:
        return value
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _flags_set() -> set[str]:
    return {flag.partition("=")[0] for flag in os.environ.get(VARIABLE, "").split()}


def _require_flags(config: ConfigFields) -> None:
    """IPUConfig has no place for these fields, so without the variable they would be lost."""
    cure = 'run os.environ.update(config.environment("tensorflow")) before importing tensorflow'
    refuse(
        "TensorFlow",
        [
            (name, flags[0].partition("=")[0] not in _flags_set(), cure)
            for name, flags in _flags_by_field(config).items()
            if name != "counters"  # on by default, so no sign that the user wants a count
        ],
    )


def _refuse_what_it_lacks(config: ConfigFields) -> None:
    in_the_program = {
        "batches_per_step": "pass it to Keras as steps_per_execution",
        "tiles_per_ipu": "it uses whole IPUs",
        "virtual_graphs": "place operators with ipu.scopes.ipu_shard",
        "pipelining": "give the Keras model pipeline stages",
        "patterns": "they are PopART's",
        "seed": "call ipu.utils.reset_ipu_seed",
        "output_mode": "choose it on the outfeed queue",
        "prefetch_depth": "choose it on the infeed queue",
        "gradient_accumulation": "set it on the Keras model",
    }
    default = ConfigFields()
    refuse(
        "TensorFlow",
        [
            ('counters={"inner"}', "inner" in config.counters, "it logs only the outer one"),
            *((k, getattr(config, k) != getattr(default, k), v) for k, v in in_the_program.items()),
            ("io_tiles", config.io_tiles > _MOST_IO_TILES, f"use {_MOST_IO_TILES} or fewer"),
            *((f"training.{k}", True, "set it on the optimizer or model") for k in config.training),
            (
                "compute.available_memory_proportion by IPU",
                memory_differs_by_ipu(config),
                "give one number, or use PipelineStageOptions",
            ),
            (
                "ipus or replicas beside tensorflow.select_ipus",
                "select_ipus" in config.tensorflow and config.ipu_count() > 1,
                "the device that you select has its own count",
            ),
        ],
    )


def _set_compute(ipu: ModuleType, chosen: Any, config: ConfigFields) -> None:
    convolutions = library_options(config)
    if "convolution_dithering" in config.compute:
        convolutions["enableConvDithering"] = str(config.compute["convolution_dithering"]).lower()
    chosen.convolutions.poplar_options = convolutions
    chosen.matmuls.poplar_options = library_options(config)
    if "stochastic_rounding" in config.compute:
        behaviour = "ON" if config.compute["stochastic_rounding"] else "OFF"
        chosen.floating_point_behaviour.esr = ipu.StochasticRoundingBehaviour[behaviour]


def _option_names(category: Any) -> list[str]:
    """Not by `hasattr`, which raises ValueError on an IPUConfig."""
    return [name for name in vars(category) if not name.startswith("_")]
