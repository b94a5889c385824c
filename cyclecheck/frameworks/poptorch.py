"""A Config in PopTorch's terms."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from cyclecheck.config import ConfigFields
from cyclecheck.errors import InputError
from cyclecheck.frameworks.engine import effective_options, requested_options
from cyclecheck.frameworks.options import cache_folder, popdist, refuse, sdk_module
from cyclecheck.frameworks.popart import camel, check_output_period, shared_options
from cyclecheck.frameworks.poptorch_table import apply_table

# PopTorch takes PopART's enums as their numbers.
_SYNTHETIC = {"zeros": 1, "normal": 2, "uniform": 3}
_VIRTUAL_GRAPHS = {"off": 0, "manual": 1, "auto": 2}
_PATTERNS = {"minimal": 1, "default": 2, "all": 3}
_MOST_IO_TILES = 192


def options(config: ConfigFields) -> Any:
    _refuse_what_it_lacks(config)
    check_output_period(config)
    effective_options(config)  # refuses what would break PopART, which PopTorch runs on
    poptorch = sdk_module("poptorch", "Install the wheel from the Poplar SDK, and enable Poplar.")
    if not config.popdist:
        chosen = poptorch.Options().replicationFactor(config.replicas)
    elif config.ipus is None:
        chosen = popdist("poptorch").Options()
    else:
        chosen = popdist("poptorch").Options(ipus_per_replica=config.ipus)
    _set_step(poptorch, chosen, config)
    _set_training(poptorch, chosen, config)
    _set_compute(chosen, config)
    _set_backend(chosen._Popart, config)
    apply_table(poptorch, chosen, config.poptorch)
    _set_cache(chosen, config)
    _require_hardware_to_count(poptorch, chosen, config)
    return chosen


def refuse_for_module(config: ConfigFields, *, trains: bool) -> None:
    _refuse_what_it_lacks(config)
    in_table = "setPatterns" in config.poptorch.get("_Popart", {})
    if not trains and (in_table or config.patterns not in (None, "default")):
        raise InputError("PopTorch applies patterns to training only. Leave them out.")
    if trains and config.synthetic_data:
        raise InputError(
            "PopTorch reads the weights back when it detaches, from buffers that PopART does not "
            "allocate under synthetic data. Leave synthetic_data out when training."
        )


def _refuse_what_it_lacks(config: ConfigFields) -> None:
    refuse(
        "PopTorch",
        [
            ('counters={"inner"}', "inner" in config.counters, "it reads only the outer one"),
            ("ipus", config.ipus and not config.popdist, "it takes those of the model's Blocks"),
            ("tiles_per_ipu", config.tiles_per_ipu, "it uses whole IPUs"),
            ("io_tiles", config.io_tiles > _MOST_IO_TILES, f"use {_MOST_IO_TILES} or fewer"),
            (
                "overlap_io",
                config.overlap_io,
                "keep io_tiles, and call poptorch.set_overlap_for_input and "
                "set_overlap_for_output in the model",
            ),
            (
                'patterns="none"',
                config.patterns == "none",
                'it cannot drop the mandatory patterns: use "minimal"',
            ),
        ],
    )


def _set_step(poptorch: ModuleType, options: Any, config: ConfigFields) -> None:
    options.deviceIterations(config.batches_per_step)
    options.logCycleCount("outer" in config.counters)
    # Left to itself, PopTorch pipelines any model that has several IPUs.
    strategy = poptorch.PipelinedExecution if config.pipelining else poptorch.ShardedExecution
    options.setExecutionStrategy(strategy(poptorch.AutoStage.SameAsIpu))
    if config.io_tiles:
        options.TensorLocations.numIOTiles(config.io_tiles)
    if config.output_mode is not None:
        options.outputMode(poptorch.OutputMode[camel(config.output_mode)], config.output_every)
    if config.connection is not None:
        options.connectionType(poptorch.ConnectionType[camel(config.connection)])
    if config.seed is not None:
        options.randomSeed(config.seed)


def _set_training(poptorch: ModuleType, options: Any, config: ConfigFields) -> None:
    training = config.training
    if config.gradient_accumulation is not None:
        options.Training.gradientAccumulation(config.gradient_accumulation)
    if reduction := training.get("reduction"):
        kind = poptorch.ReductionType[camel(reduction)]
        options.Training.accumulationAndReplicationReductionType(kind)
    if "automatic_loss_scaling" in training:
        options.Training.setAutomaticLossScaling(training["automatic_loss_scaling"])
    location = poptorch.TensorLocationSettings()
    if "optimizer_off_chip" in training:
        location.useOnChipStorage(not training["optimizer_off_chip"])
    if "replicated_tensor_sharding" in training:
        location.useReplicatedTensorSharding(training["replicated_tensor_sharding"])
    if location.toDict():
        options.TensorLocations.setOptimizerLocation(location)


def _set_compute(options: Any, config: ConfigFields) -> None:
    memory = config.compute.get("available_memory_proportion")
    if isinstance(memory, list):
        options.setAvailableMemoryProportion({f"IPU{i}": part for i, part in enumerate(memory)})
        config = replace(config, compute={**config.compute, "available_memory_proportion": None})
    # By key, as setPartialsType and setConvolutionDithering erase each other's option.
    for key, value in shared_options(config).items():
        options._Popart.set(key, value)


def _set_backend(backend: Any, config: ConfigFields) -> None:
    backend.set("engineOptions", requested_options(config))
    if config.synthetic_data is not None:
        backend.set("syntheticDataMode", _SYNTHETIC[config.synthetic_data])
    if config.virtual_graphs is not None:
        backend.set("virtualGraphMode", _VIRTUAL_GRAPHS[config.virtual_graphs])
    if config.patterns is not None:
        backend.setPatterns({}, _PATTERNS[config.patterns])


def _set_cache(options: Any, config: ConfigFields) -> None:
    root = (
        config.cache_dir
        or options._Popart.options.get("cachePath")  # where POPTORCH_CACHE_DIR leaves its folder
        or os.environ.get("POPXL_CACHE_DIR")  # the PopART beneath caches on these by itself
        or os.environ.get("POPART_CACHE_DIR")
    )
    if root:
        options.enableExecutableCaching(cache_folder(str(root), config, config.poptorch))
    elif config.profile_dir is not None:
        # Profiles are copied under cachePath even with caching off; keep them out of the cwd.
        options._Popart.set("cachePath", str(Path(config.profile_dir, "cache")))


def _require_hardware_to_count(poptorch: ModuleType, options: Any, config: ConfigFields) -> None:
    offline = options.connection_type == poptorch.ConnectionType.Never.value
    if config.counters and (offline or (options.exists("use_model") and options.use_model)):
        raise InputError(
            "PopTorch counts cycles only on hardware. Set counters=() for the IPU model, or to "
            "compile without a connection."
        )
