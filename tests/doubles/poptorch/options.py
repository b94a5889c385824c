"""The double's enums and Options, held to the names and types in api.json.

It is stricter than PopTorch, which checks few arguments, and `_Popart` keys only when it compiles.
"""

import copy
import enum
import functools
import inspect
import json
import os
from pathlib import Path

API = json.loads(Path(__file__).with_name("api.json").read_text())
_ENUMS = {
    name: (enum.IntEnum if 0 in members.values() else enum.Enum)(name, members, module=__name__)
    for name, members in API["enums"].items()
}
globals().update(_ENUMS)
__all__ = ["Options", "PipelinedExecution", "ShardedExecution", "TensorLocationSettings"]
__all__ += list(_ENUMS)

_KEY_TABLES = {bool: "bool", int: "int", float: "float", str: "str", dict: "dict"}
_PLAIN = {"bool": bool, "int": int, "str": str, "List": list, "Dict": dict}


def _fits(value, declared):
    if declared is None or declared.startswith("Union"):
        return True
    if declared.startswith("Optional["):
        return value is None or _fits(value, declared[len("Optional[") : -1])
    name = declared.partition("[")[0]
    return type(value) is (_PLAIN.get(name) or globals()[name])


def _strict(cls):
    """Each public method must be the SDK's, with its parameters, and gets its types checked."""

    def checked(name, method):
        declared, signature = API["methods"][cls.__name__][name], inspect.signature(method)
        assert list(signature.parameters)[1:] == list(declared), name

        @functools.wraps(method)
        def call(self, *args, **kwargs):
            for key, value in list(signature.bind(self, *args, **kwargs).arguments.items())[1:]:
                assert _fits(value, declared[key]), f"{key} must be {declared[key]}, not {value!r}"
            result = method(self, *args, **kwargs)
            return self if result is None else result

        return call

    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and not name.startswith("_"):
            setattr(cls, name, checked(name, method))
    return cls


class _Freezable:
    _is_frozen = False

    def checkIsFrozen(self, option=None):
        if self._is_frozen:
            raise AttributeError("Can't modify frozen Options")


class OptionsDict(_Freezable):
    """Stored settings, which read as attributes."""

    def __init__(self, **default_values):
        self._values = default_values

    def __getattr__(self, option):
        if option not in vars(self).get("_values", {}):
            raise AttributeError(f"Invalid attribute {option}.")
        return self._values[option]

    def __setattr__(self, option, value):
        if not option.startswith("_"):
            raise AttributeError(f"Call the setter of {option}.")
        super().__setattr__(option, value)

    def createOrSet(self, **kwargs):
        self.checkIsFrozen()
        self._values.update(kwargs)

    def exists(self, option):
        return option in self._values

    def toDict(self):
        return dict(self._values)


@_strict
class _PopartOptions(_Freezable):
    def __init__(self):
        self.options = {
            "instrumentWithHardwareCycleCounter": False,
            "rearrangeAnchorsOnHost": False,
        }

    def set(self, key, value):
        self.checkIsFrozen()
        listed = isinstance(value, (list, set, tuple))
        table = "list_set_or_tuple" if listed else _KEY_TABLES.get(type(value))
        assert key in API["popart_keys"].get(table, ()), f"Unknown {table} option {key}"
        items = value.values() if table == "dict" else value if listed else ()
        assert all(isinstance(item, (str, int)) for item in items), f"{key} takes text"
        if key == "convolutionOptions":
            int(value.get("enableConvDithering", 0))  # as PopART parses it
        self.options[key] = value

    def setEngineOptions(self, engine_options):
        self.set("engineOptions", engine_options)

    def setPatterns(self, patterns, level=2):
        self.checkIsFrozen()
        assert all(type(switch) is bool for switch in patterns.values())
        self.options.update(patterns_level=level, patterns=patterns)


@_strict
class _PrecisionOptions(OptionsDict):
    def __init__(self, popart_options):
        super().__init__()
        self._popart = popart_options

    def enableFloatingPointExceptions(self, enabled):
        self._popart.set("enableFloatingPointChecks", enabled)

    def enableStochasticRounding(self, enabled):
        self._popart.set("enableStochasticRounding", enabled)


@_strict
class _TrainingOptions(OptionsDict):
    def __init__(self, popart_options):
        super().__init__(
            gradient_accumulation=1,
            accumulation_and_replication_reduction_type=_ENUMS["ReductionType"].Mean,
            meanAccumulationAndReplicationReductionStrategy=_ENUMS["MeanReductionStrategy"].Post,
        )
        self._popart = popart_options

    def gradientAccumulation(self, gradient_accumulation):
        self.createOrSet(gradient_accumulation=gradient_accumulation)

    def accumulationAndReplicationReductionType(self, reduction_type):
        if reduction_type.name == "NoReduction":
            raise ValueError("The reduction must be Mean or Sum")
        self.createOrSet(accumulation_and_replication_reduction_type=reduction_type)

    def setMeanAccumulationAndReplicationReductionStrategy(self, mean_reduction_strategy):
        self.createOrSet(meanAccumulationAndReplicationReductionStrategy=mean_reduction_strategy)

    def setAutomaticLossScaling(self, enabled):
        self._popart.set("automaticLossScalingSettings.enabled", enabled)

    def setConvolutionDithering(self, enabled):
        self._popart.set("convolutionOptions", {"enableConvDithering": enabled})


@_strict
class _DistributedOptions(OptionsDict):
    def __init__(self):
        super().__init__(num_distributed_processes=1, distributed_process_id=0, ipuof_configs={})

    def disable(self):
        self.configureProcessId(0, 1)

    def configureProcessId(self, process_id, num_processes):
        self.createOrSet(distributed_process_id=process_id, num_distributed_processes=num_processes)


@_strict
class TensorLocationSettings(OptionsDict):
    def minElementsForOffChip(self, min_elements):
        self.createOrSet(minElementsForOffChip=min_elements)

    def minElementsForReplicatedTensorSharding(self, min_elements):
        self.createOrSet(minElementsForReplicatedTensorSharding=min_elements)

    def useOnChipStorage(self, use=True):
        self.createOrSet(onChip=int(use))

    def useReplicatedTensorSharding(self, use=True):
        self.createOrSet(useReplicatedTensorSharding=int(use))


@_strict
class _TensorLocationOptions(OptionsDict):
    def numIOTiles(self, num_tiles):
        assert num_tiles in range(32, 193, 2), "numIOTiles must be even, from 32 to 192."
        self.createOrSet(numIOTiles=num_tiles)

    def setActivationLocation(self, location):
        self.createOrSet(location_activation=location.toDict())

    def setWeightLocation(self, location):
        self.createOrSet(location_weight=location.toDict())

    def setOptimizerLocation(self, location):
        self.createOrSet(location_optimizer=location.toDict())

    def setAccumulatorLocation(self, location):
        self.createOrSet(location_accumulator=location.toDict())


class PipelinedExecution:
    def __init__(self, *args):
        self._args = args

    def backendOptions(self):
        return {"execution_mode": 0}


class ShardedExecution(PipelinedExecution):
    def backendOptions(self):
        return {"execution_mode": 1}


@_strict
class Options(OptionsDict):
    def __init__(self):
        super().__init__(
            replication_factor=1,
            input_group_size=1,
            input_cgt=_ENUMS["CommGroupType"].Consecutive,
            broadcast_buffers=True,
            device_iterations=1,
            log_dir=".",
            max_repeat_logs=4,
            auto_round_num_ipus=False,
            anchored_tensors={},
            output_mode=_ENUMS["OutputMode"].Default.value,
            output_return_period=1,
            connection_type=_ENUMS["ConnectionType"].Always.value,
            sync_pattern=_ENUMS["SyncPattern"].Full.value,
            available_memory_proportion={},
        )
        self._popart = _PopartOptions()
        self._precision = _PrecisionOptions(self._popart)
        self._training = _TrainingOptions(self._popart)
        self._distributed = _DistributedOptions()
        self._tensor_locations = _TensorLocationOptions()
        self._execution_strategy = PipelinedExecution()
        self._show_compilation_progress_bar = self._module_namescope_enabled = True
        if os.environ.get("POPTORCH_CACHE_DIR"):
            self.enableExecutableCaching(os.environ["POPTORCH_CACHE_DIR"])

    _Popart = property(lambda self: self._popart)
    Precision = property(lambda self: self._precision)
    Training = property(lambda self: self._training)
    Distributed = property(lambda self: self._distributed)
    TensorLocations = property(lambda self: self._tensor_locations)

    def autoRoundNumIPUs(self, auto_round_num_ipus=True):
        self.createOrSet(auto_round_num_ipus=auto_round_num_ipus)

    def deviceIterations(self, device_iterations):
        self.createOrSet(device_iterations=device_iterations)

    def replicationFactor(self, replication_factor):
        self.createOrSet(replication_factor=replication_factor)

    def inputReplicaGrouping(self, input_group_size, input_group_type):
        if self.replication_factor % input_group_size:
            raise ValueError("input_group_size must be a factor of replication_factor")
        self.createOrSet(input_group_size=input_group_size, input_cgt=input_group_type)

    def setExecutionStrategy(self, strategy):
        self.checkIsFrozen()
        assert isinstance(strategy, PipelinedExecution)
        self._execution_strategy = strategy

    def setAvailableMemoryProportion(self, available_memory_proportion):
        assert all(key.startswith("IPU") for key in available_memory_proportion)
        by_ipu = {int(key[3:]): part for key, part in available_memory_proportion.items()}
        self.createOrSet(available_memory_proportion=by_ipu)

    def modelName(self, name):
        self.createOrSet(model_name=name)

    def useIpuModel(self, use_model):
        self.createOrSet(use_model=use_model)

    def useIpuId(self, ipu_id):
        self.createOrSet(ipu_id=ipu_id)

    def useOfflineIpuTarget(self, ipu_version=2):
        self.connectionType(_ENUMS["ConnectionType"].Never).createOrSet(ipu_version=ipu_version)

    def connectionType(self, connection_type):
        self.createOrSet(connection_type=connection_type.value)

    def syncPattern(self, sync_pattern):
        self.createOrSet(sync_pattern=sync_pattern.value)

    def outputMode(self, output_mode, output_return_period=None):
        assert output_mode.name != "EveryN" or output_return_period, "EveryN needs a period"
        period = output_return_period or 1
        self.createOrSet(output_mode=output_mode.value, output_return_period=period)

    def defaultOutputMode(self):
        return self.output_mode == _ENUMS["OutputMode"].Default

    def randomSeed(self, random_seed):
        self.createOrSet(random_seed=random_seed)

    def logCycleCount(self, log_cycle_count):
        self._popart.set("instrumentWithHardwareCycleCounter", log_cycle_count)

    def enableStableNorm(self, enabled):
        self._popart.set("enableStableNorm", enabled)

    def enableSyntheticData(self, enabled):
        self._popart.set("syntheticDataMode", 2 if enabled else 0)

    def enableExecutableCaching(self, path):
        self._popart.set("cachePath", path).set("enableEngineCaching", True)

    def updatableNamedBuffers(self, buffers):
        self._popart.set("updatableNamedBuffers", buffers)

    def showCompilationProgressBar(self, show=True):
        self.checkIsFrozen()
        self._show_compilation_progress_bar = show

    def disableModuleNamescope(self):
        self.checkIsFrozen()
        self._module_namescope_enabled = False

    def toDict(self):
        assert not self.defaultOutputMode(), "An output mode must be picked before serialisation"
        merged = {**self._execution_strategy.backendOptions(), **self._popart.options}
        for part in (self, self._training, self._distributed, self._tensor_locations):
            assert not merged.keys() & part._values.keys(), "An option is set in two ways"
            merged.update(part._values)
        return merged

    def clone(self):
        copied = copy.deepcopy(self)
        copied._changeFreezeState(False)
        return copied

    def _freeze(self):
        self._changeFreezeState(True)

    def _changeFreezeState(self, frozen):
        for part in (self, *vars(self).values()):
            if isinstance(part, _Freezable):
                part._is_frozen = frozen
