"""A Config in PopART's terms. `popart` is Graphcore's module or `cyclecheck.host`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, Sequence

from cyclecheck.config import Config
from cyclecheck.errors import InputError
from cyclecheck.frameworks.engine import requested_options

if TYPE_CHECKING:
    from cyclecheck.workloads.graph import Graph

_SYNTHETIC = {None: "Off", "zeros": "Zeros", "normal": "RandomNormal", "uniform": "RandomUniform"}
_PATTERNS = {"none": "NoPatterns", "minimal": "Minimal", "default": "Default", "all": "All"}


def placed(config: Config, graph: Graph) -> Config:
    """The Config with `virtual_graphs` and `ipus` settled for this graph."""
    mode = config.virtual_graphs or _natural_mode(config, graph)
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
    used = graph.virtual_graphs if mode == "manual" else 1
    needed = config.replicas << (used - 1).bit_length()  # a device has a power of two of IPUs
    if config.ipus is not None and config.ipus < needed:
        raise InputError(
            f"ipus={config.ipus} is too few for {config.replicas} replica(s) of {used} virtual "
            f"graphs. Use {needed}, or leave it out."
        )
    config = replace(config, virtual_graphs=mode, ipus=config.ipus or needed)
    _check_step(config, graph.pipeline_stages if mode == "manual" else _ipus_per_replica(config))
    return config


def _natural_mode(config: Config, graph: Graph) -> Literal["off", "manual", "auto"]:
    if graph.virtual_graphs:
        return "manual"
    # PopART silently ignores IO tiles while virtual graphs are off.
    if config.io_tiles or config.pipelining or _ipus_per_replica(config) > 1:
        return "auto"
    return "off"


def _check_step(config: Config, stages: int) -> None:
    if config.pipelining and _ipus_per_replica(config) < 2:
        raise InputError(
            "pipelining needs two or more IPUs for each replica. Place the operators with "
            "`builder.virtualGraph(i)`, or set ipus."
        )
    if config.pipelining and config.batches_per_step < stages:
        raise InputError(
            f"batches_per_step={config.batches_per_step} cannot fill a pipeline of {stages} "
            f"stages. Use {stages} or more."
        )
    if config.overlap_io and config.batches_per_step < 3:
        raise InputError(
            f"Nothing overlaps at batches_per_step={config.batches_per_step}: the first and last "
            "exchange never do. Use 3 or more."
        )


def _ipus_per_replica(config: Config) -> int:
    return (config.ipus or config.replicas) // config.replicas


def counter_names(config: Config) -> list[str]:
    """The counters that PopART creates for a placed Config: an inner one on idle IPUs too."""
    names = ["outer"] if "outer" in config.counters else []
    if "inner" in config.counters:
        names += [f"inner_ipu_{ipu}" for ipu in range(_ipus_per_replica(config))]
    return names


def counter_id(name: str) -> str:
    return "" if name == "outer" else name


def session_options(popart: ModuleType, config: Config) -> Any:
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
        popart.VirtualGraphMode, (config.virtual_graphs or "off").title()
    )
    options.enablePipelining = config.pipelining
    options.numIOTiles = config.io_tiles
    options.useHostCopyOps = options.enableExplicitMainLoops = config.overlap_io
    options.syntheticDataMode = getattr(popart.SyntheticDataMode, _SYNTHETIC[config.synthetic_data])
    _set_cache(options, config)
    return options


def _set_cache(options: Any, config: Config) -> None:
    if config.cache_dir is not None:
        options.enableEngineCaching = True
        options.cachePath = str(config.cache_dir)
    if options.enableEngineCaching:  # POPART_CACHE_DIR switches it on too
        # PopART's hash leaves out the counters and the overlap options, so it would hand back an
        # executable that was built with others.
        unhashed = sorted(config.counters) or ["uncounted"]
        unhashed += ["overlap"] if config.overlap_io else []
        options.cachePath = str(Path(options.cachePath, "-".join(unhashed)))
    elif config.profile_dir is not None:
        # Profiles are copied under cachePath even with caching off; keep them out of the cwd.
        options.cachePath = str(Path(config.profile_dir, "cache"))


def patterns(popart: ModuleType, config: Config) -> Any:
    if config.patterns is None:
        return None
    chosen = popart.Patterns(getattr(popart.PatternsLevel, _PATTERNS[config.patterns]))
    if config.patterns == "none":
        chosen.enableRuntimeAsserts(False)  # or PopART insists on its mandatory patterns
    return chosen


def data_flow(popart: ModuleType, config: Config, anchors: Sequence[str]) -> Any:
    overlap = (popart.TileSet.IO, popart.ExchangeStrategy.OverlapInnerLoop)
    every_batch = popart.AnchorReturnType("All", *(overlap if config.overlap_io else ()))
    return popart.DataFlow(config.batches_per_step, dict.fromkeys(anchors, every_batch))
