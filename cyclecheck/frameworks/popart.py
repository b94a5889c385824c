"""A Config in PopART's terms. `popart` is Graphcore's module or `cyclecheck.host`."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, Sequence

from cyclecheck import sdk
from cyclecheck.config import ConfigFields
from cyclecheck.errors import DeviceError, InputError
from cyclecheck.frameworks.engine import effective_options, requested_options
from cyclecheck.frameworks.options import (
    assign,
    cache_folder,
    library_options,
    memory_differs_by_ipu,
    popdist,
    refuse,
)

if TYPE_CHECKING:
    from cyclecheck.workloads.graph import Graph

_SYNTHETIC = {None: "Off", "zeros": "Zeros", "normal": "RandomNormal", "uniform": "RandomUniform"}
_PATTERNS = {"none": "NoPatterns", "minimal": "Minimal", "default": "Default", "all": "All"}


def provider() -> ModuleType:
    """The PopART of the user's own program. A broken SDK is an error, and never the host."""
    loaded = sys.modules.get("popart")  # --cycle-as-popart puts the host here
    if loaded is not None and hasattr(loaded, "SessionOptions"):
        return loaded
    if sdk.signs():
        return sdk.import_popart()
    from cyclecheck import host

    return host


def placed(config: ConfigFields, graph: Graph) -> ConfigFields:
    """The Config with `virtual_graphs` and `ipus` settled for this graph."""
    if config.popdist:
        raise InputError(
            "cyclecheck measures a graph in one process, on a device of its own choice. Leave "
            "popdist out, or measure your poprun command with `cyclecheck sweep --command`."
        )
    for name, batch in graph.batch.items():
        if config.synthetic_data and batch.dtype.itemsize == 8:
            raise InputError(
                f"PopART cannot make synthetic {batch.dtype} data for input {name!r}. Export it "
                "with 32 bits, or leave synthetic_data out."
            )
    mode = config.virtual_graphs or ("manual" if graph.virtual_graphs else _unannotated(config))
    if mode == "manual" and not graph.virtual_graphs:
        raise InputError(
            'virtual_graphs="manual" needs every operator inside `with builder.virtualGraph(i)`, '
            "and none is. Leave virtual_graphs out."
        )
    if mode == "off" and _ipus_per_replica(config) > 1:
        raise InputError(
            "With virtual graphs off, PopART uses one IPU for each replica. Leave out ipus, or "
            "virtual_graphs."
        )
    ipus = config.ipu_count(graph.virtual_graphs if mode == "manual" else 1)
    config = replace(config, virtual_graphs=mode, ipus=ipus)
    _check_step(config, graph.pipeline_stages if mode == "manual" else _ipus_per_replica(config))
    return config


def _unannotated(config: ConfigFields) -> Literal["off", "auto"]:
    # PopART silently ignores IO tiles while virtual graphs are off.
    if config.io_tiles or config.pipelining or _ipus_per_replica(config) > 1:
        return "auto"
    return "off"


def _check_step(config: ConfigFields, stages: int) -> None:
    if config.pipelining and _ipus_per_replica(config) < 2:
        raise InputError(
            "pipelining needs two or more IPUs for each replica. Place the operators with "
            "`builder.virtualGraph(i)`, or set ipus."
        )
    # The innermost loop is the one that is pipelined, or overlapped.
    loop = "gradient_accumulation" if _accumulates(config) else "batches_per_step"
    length = getattr(config, loop)
    if config.pipelining and length < stages:
        raise InputError(
            f"{loop}={length} cannot fill a pipeline of {stages} stages. Use {stages} or more."
        )
    if config.overlap_io and length < 3:
        raise InputError(
            f"Nothing overlaps at {loop}={length}: the first and last exchange never do. "
            "Use 3 or more."
        )
    check_output_period(config)


def check_output_period(config: ConfigFields) -> None:
    """Not a rule of Config itself, whose batches_per_step a sweep has yet to set."""
    if config.batches_per_step % (config.output_every or 1):
        raise InputError(
            f"batches_per_step={config.batches_per_step} must be a multiple of "
            f"output_every={config.output_every}."
        )


def _accumulates(config: ConfigFields) -> bool:
    return (config.gradient_accumulation or 1) > 1


def _ipus_per_replica(config: ConfigFields) -> int:
    return (config.ipus or config.replicas) // config.replicas


def counter_names(config: ConfigFields) -> list[str]:
    """The counters that PopART creates for a placed Config: an inner one on idle IPUs too."""
    names = ["outer"] if "outer" in config.counters else []
    if "inner" in config.counters:
        names += [f"inner_ipu_{ipu}" for ipu in range(_ipus_per_replica(config))]
    return names


def counter_id(name: str) -> str:
    return "" if name == "outer" else name


def session_options(popart: ModuleType, config: ConfigFields) -> Any:
    by_ipu = "compute.available_memory_proportion by IPU", memory_differs_by_ipu(config)
    refuse("PopART", [(*by_ipu, "give one number, or call builder.setAvailableMemoryProportion")])
    effective_options(config)  # refuses what would break PopART
    options = popart.SessionOptions()
    if config.counters:
        options.instrumentWithHardwareCycleCounter = True
        # Reading a container option gives a copy, so each is assigned whole.
        options.hardwareInstrumentations = {
            getattr(popart.Instrumentation, counter.title()) for counter in config.counters
        }
    options.engineOptions = requested_options(config)
    options.enableReplicatedGraphs = config.replicas > 1
    options.replicatedGraphCount = config.replicas
    options.virtualGraphMode = getattr(
        popart.VirtualGraphMode, camel(config.virtual_graphs or _unannotated(config))
    )
    options.enablePipelining = config.pipelining
    options.numIOTiles = config.io_tiles
    options.useHostCopyOps = options.enableExplicitMainLoops = config.overlap_io
    options.syntheticDataMode = getattr(popart.SyntheticDataMode, _SYNTHETIC[config.synthetic_data])
    for name, value in shared_options(config).items():
        setattr(options, name, value)
    _set_training(popart, options, config)
    if config.popdist:
        popdist("popart").configureSessionOptions(options)
    assign("popart", options, config.popart, option_names)
    _check_table(options, config)
    _set_cache(options, config)
    return options


def shared_options(config: ConfigFields) -> dict[str, Any]:
    """The session options that PopTorch takes by the same names and types."""
    matmuls, convolutions = library_options(config), library_options(config)
    dithering = config.compute.get("convolution_dithering")
    if dithering is not None:
        convolutions["enableConvDithering"] = "1" if dithering else "0"  # PopART parses a number
    options = {
        "defaultBufferingDepth": config.prefetch_depth,
        "enableStochasticRounding": config.compute.get("stochastic_rounding"),
        "partialsTypeMatMuls": matmuls.pop("partialsType", None),
        "matmulOptions": matmuls or None,
        "convolutionOptions": convolutions or None,
    }
    return {name: value for name, value in options.items() if value is not None}


def option_names(settings: Any) -> list[str]:
    kind = type(settings)
    return [
        name
        for name in dir(kind)
        if name == "_enableRngStateManagement" or not name.startswith("_")
        if not callable(getattr(kind, name))
        if name != "updatableBuffers"  # any use of it raises
    ]


def camel(choice: str) -> str:
    return choice.title().replace("_", "")


def _set_training(popart: ModuleType, options: Any, config: ConfigFields) -> None:
    training = config.training
    options.enableGradientAccumulation = _accumulates(config)
    options.accumulationFactor = config.gradient_accumulation or 1
    if reduction := training.get("reduction"):
        kind = getattr(popart.ReductionType, camel(reduction))
        options.accumulationAndReplicationReductionType = kind
    if training.get("automatic_loss_scaling"):
        options.automaticLossScalingSettings.enabled = True
    location = options.optimizerStateTensorLocationSettings.location
    if training.get("optimizer_off_chip"):
        location.storage = popart.TensorStorage.OffChip
    if training.get("replicated_tensor_sharding"):
        location.replicatedTensorSharding = popart.ReplicatedTensorSharding.On


def _check_table(options: Any, config: ConfigFields) -> None:
    """The rules of Config that the `popart` table could get around."""
    if options.enableExplicitMainLoops and "inner" in config.counters:
        raise InputError(
            "PopART creates no inner counters under popart.enableExplicitMainLoops. "
            'Use counters={"outer"}.'
        )
    if options.useHostCopyOps and config.synthetic_data:
        raise InputError(
            "With synthetic_data, PopART would leave the streams of popart.useHostCopyOps "
            "unconnected. Leave one of them out."
        )
    if config.io_tiles and options.virtualGraphMode.name == "Off":
        raise InputError("PopART ignores io_tiles while popart.virtualGraphMode is Off. Remove it.")


def _set_cache(options: Any, config: ConfigFields) -> None:
    if config.cache_dir is not None:
        options.enableEngineCaching = True
        options.cachePath = str(config.cache_dir)
    if options.enableEngineCaching:  # POPART_CACHE_DIR switches it on too
        options.cachePath = cache_folder(options.cachePath, config, config.popart)
    elif config.profile_dir is not None:
        # Profiles are copied under cachePath even with caching off; keep them out of the cwd.
        options.cachePath = str(Path(config.profile_dir, "cache"))


def patterns(popart: ModuleType, config: ConfigFields) -> Any:
    if config.patterns is None:
        return None
    chosen = popart.Patterns(getattr(popart.PatternsLevel, _PATTERNS[config.patterns]))
    if config.patterns == "none":
        chosen.enableRuntimeAsserts(False)  # or PopART insists on its mandatory patterns
    return chosen


def data_flow(popart: ModuleType, config: ConfigFields, anchors: Sequence[str]) -> Any:
    check_output_period(config)
    period = [config.output_every] if config.output_every else []
    overlap = [popart.TileSet.IO, popart.ExchangeStrategy.OverlapInnerLoop]
    returned = popart.AnchorReturnType(
        camel(config.output_mode or "all"), *period, *(overlap if config.overlap_io else [])
    )
    return popart.DataFlow(config.batches_per_step, dict.fromkeys(anchors, returned))


def device(popart: ModuleType, config: ConfigFields, ipus_per_replica: int) -> Any:
    """For the user's own program. The driver takes turns on a device instead."""
    ipus = config.ipu_count(ipus_per_replica)
    connection = getattr(popart.DeviceConnectionType, camel(config.connection or "always"))
    if config.connection == "never":
        cure = "call DeviceManager().createOfflineIPUDevice, which needs the ipuVersion"
        refuse("PopART", [('connection="never"', True, cure)])
    if config.popdist:
        return popdist("popart").getDevice(ipus, connectionType=connection)
    found = popart.DeviceManager().tryAcquireAvailableDevice(
        ipus, tilesPerIpu=config.tiles_per_ipu or 0, connectionType=connection
    )
    if found is None:
        raise DeviceError(
            f"No device of {ipus} IPU(s) is free. Look at gc-monitor, or use fewer IPUs."
        )
    return found
