"""The `poptorch` table: each key is a method of Options, and its value the arguments."""

from __future__ import annotations

from types import ModuleType
from typing import Any, Mapping

from cyclecheck import sdk
from cyclecheck.config.names import unknown
from cyclecheck.config.tables import leaves
from cyclecheck.errors import InputError
from cyclecheck.frameworks.options import like, member
from cyclecheck.frameworks.popart import option_names

_GROUPS = ("Distributed", "Jit", "Precision", "TensorLocations", "Training")
# Bookkeeping, and ways to set options that the series key would not see.
_NOT_SETTERS = {
    *("checkIsFrozen", "clone", "createOrSet", "defaultOutputMode", "deleteIfExists", "exists"),
    *("from_json", "loadFromFile", "set", "toDict", "update"),
}
_TAKE_NOTHING = ("disable", "disableModuleNamescope")
_TAKE_ONE_CONTAINER = (
    "setAvailableMemoryProportion",
    "sourceLocationExcludes",
    "updatableNamedBuffers",
)
# For each method that takes an enum: its position, its keyword and its type.
_ENUMS = {
    "accumulationAndReplicationReductionType": (0, "reduction_type", "ReductionType"),
    "anchorTensor": (2, "output_mode", "OutputMode"),
    "connectionType": (0, "connection_type", "ConnectionType"),
    "halfFloatCasting": (0, "half_float_casting", "HalfFloatCastingBehavior"),
    "inputReplicaGrouping": (1, "input_group_type", "CommGroupType"),
    "outputMode": (0, "output_mode", "OutputMode"),
    "setMeanAccumulationAndReplicationReductionStrategy": (
        0,
        "mean_reduction_strategy",
        "MeanReductionStrategy",
    ),
    "syncPattern": (0, "sync_pattern", "SyncPattern"),
}
_STRATEGIES = (
    "ParallelPhasedExecution",
    "PipelinedExecution",
    "SerialPhasedExecution",
    "ShardedExecution",
)
# How the names begin of PopART's options that PopTorch's C++ has no key for.
_NOT_PASSED_ON = (
    "_enableRngStateManagement",
    "accumulatorTensorLocationSettings.",
    "activationTensorLocationSettings.",
    "automaticLossScalingSettings.toTrackTensors",
    "bufferingDepthMap",
    "createImplicitPipeliningFwdOnlyProgram",
    "enableConstantFoldingOfMultipleConsumers",
    "enableEfficientOverlapIOTopoCons",
    "enableVariablesCaching",
    "executionPhaseSettings.accumulatorIOSchedule",
    "executionPhaseSettings.activationIOSchedule",
    "executionPhaseSettings.optimizerStateIOSchedule",
    "executionPhaseSettings.schedule",
    "executionPhaseSettings.weightIOSchedule",
    "experimentalSettings.createHostTransferableTensorWithOffset",
    "optimizerStateTensorLocationSettings.",
    "prefetchBufferingDepthMap",
    "replicatedCollectivesSettings.mergeAllGatherCollectives",
    "replicatedCollectivesSettings.mergeReduceScatterCollectives",
    "replicatedGraphCount",
    "serializedPoprithmsAnnealGraphsDir",
    "stashAllTensorsInferencePipeline",
    "tensorLocationSettingsOverride",
    "throwIfLog2ScaleTensorNotInRange",
    "useLoopCandidateCreator",
    "virtualGraphSplitRatios",
    "weightTensorLocationSettings.",
)


def apply_table(poptorch: ModuleType, options: Any, table: Mapping[str, Any]) -> None:
    _call_each(poptorch, "poptorch", options, table)


def _call_each(poptorch: ModuleType, name: str, target: Any, table: Any) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a table of its own options, not {table!r}.")
    public = (each for each in dir(type(target)) if each == "_Popart" or each[0] != "_")
    known = {
        each
        for each in set(public) - _NOT_SETTERS
        if each in (*_GROUPS, "_Popart") or callable(getattr(type(target), each))
    }
    for key, value in table.items():
        path = f"{name}.{key}"
        if key not in known:
            raise unknown(path, (f"{name}.{each}" for each in known), "a setter of the SDK")
        if key in _GROUPS:
            _call_each(poptorch, path, getattr(target, key), value)
        elif key == "_Popart":
            _set_backend(path, target._Popart, value)
        elif key not in _TAKE_NOTHING or value is not False:
            _call(path, getattr(target, key), *_arguments(poptorch, path, key, value))


def _call(name: str, function: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
    try:
        return function(*args, **keywords)
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"PopTorch refuses {name}: {error or 'wrong type of value'}") from None


def _arguments(
    poptorch: ModuleType, name: str, method: str, value: Any
) -> tuple[list[Any], dict[str, Any]]:
    if method in _TAKE_NOTHING and value is True:
        return [], {}
    if method in _TAKE_ONE_CONTAINER:
        return [value], {}
    if method == "setExecutionStrategy":
        return [_strategy(poptorch, name, value)], {}
    if method.endswith("Location"):
        location = poptorch.TensorLocationSettings()
        _call_each(poptorch, name, location, value)
        return [location], {}
    keywords = dict(value) if isinstance(value, dict) else {}
    args = [] if keywords else list(value) if isinstance(value, list) else [value]
    if method in _ENUMS:
        position, keyword, enum = _ENUMS[method]
        if keyword in keywords:
            keywords[keyword] = member(name, getattr(poptorch, enum), keywords[keyword])
        elif position < len(args):
            args[position] = member(name, getattr(poptorch, enum), args[position])
    return args, keywords


def _strategy(poptorch: ModuleType, name: str, value: Any) -> Any:
    """From a class's name, or a table of that name to an AutoStage or a list of stages."""
    choice = value if isinstance(value, dict) else {str(value): []}
    if len(choice) > 1:
        raise InputError(f"{name} takes one strategy, not {' and '.join(choice)}.")
    [(kind, stages)] = choice.items()
    if kind not in _STRATEGIES:
        raise unknown(kind, _STRATEGIES, f"a strategy for {name}")
    args = stages if isinstance(stages, list) else [member(name, poptorch.AutoStage, stages)]
    return _call(name, getattr(poptorch, kind), args, {})


def _set_backend(name: str, backend: Any, table: Any) -> None:
    """PopTorch picks a key's meaning by the Python type of its value, and only when it compiles."""
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a table of PopART's options, not {table!r}.")
    keys = dict(table)
    if "setPatterns" in keys:
        patterns = like(f"{name}.setPatterns", {}, keys.pop("setPatterns"))
        backend.setPatterns(patterns, backend.options.get("patterns_level", 2))
    defaults = _backend_defaults()
    maps = {key: keys.pop(key) for key in list(keys) if isinstance(defaults.get(key), dict)}
    for key, value in [*maps.items(), *leaves(keys)]:
        if key.startswith(_NOT_PASSED_ON):
            raise InputError(
                f"{name}.{key} is an option of PopART that PopTorch cannot pass on. Leave it out, "
                "or use a Config field or a setter of poptorch.Options that does the same."
            )
        if key not in defaults:
            raise unknown(f"{name}.{key}", (f"{name}.{k}" for k in defaults), "an option of PopART")
        model = backend.options.get(key, {}) if key in maps else defaults[key]
        backend.set(key, _for_backend(f"{name}.{key}", model, value))


def _for_backend(name: str, model: Any, value: Any) -> Any:
    if hasattr(type(model), "__members__"):
        return value if type(value) is int else int(member(name, type(model), value))
    if isinstance(model, (list, set)):
        if not isinstance(value, list):
            raise InputError(f"{name} must be a list, not {value!r}.")
        return [str(item) for item in value]
    return like(name, model, value)


def _backend_defaults() -> dict[str, Any]:
    """The options that PopTorch passes on, by dotted name. The host's have the SDK's types."""
    sdk.import_popart_first()
    from cyclecheck import host

    def read(settings: Any) -> dict[str, Any]:
        values = {name: getattr(settings, name) for name in option_names(settings)}
        nested = {name: value for name, value in values.items() if name.endswith("Settings")}
        inner = {f"{a}.{b}": v for a, group in nested.items() for b, v in read(group).items()}
        return {**{k: v for k, v in values.items() if k not in nested}, **inner}

    options = read(host.SessionOptions())
    return {
        **{key: value for key, value in options.items() if not key.startswith(_NOT_PASSED_ON)},
        # PopTorch reaches these in C++; they are not in PopART's Python API.
        "autodiffSettings.stitchStrategy": host.AutodiffStitchStrategy.RecomputeMinimal,
        "compilationProgressTotal": 0,
        "enableExplicitIR": False,
        "enableSerializedMatmuls": False,
        "looseThresholdAtPeak": 0,
        "saveInitializersToFile": "",
    }
