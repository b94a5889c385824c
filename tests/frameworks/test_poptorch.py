import sys

import pytest

from cyclecheck import Config, DeviceError, InputError
from cyclecheck.frameworks import poptorch_table
from tests.frameworks.sdks import backend


def api():
    return sys.modules["poptorch.options"].API


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"instrumentWithHardwareCycleCounter": True, "execution_mode": 1}),
        ({"counters": ()}, {"instrumentWithHardwareCycleCounter": False}),
        ({"io_tiles": 64}, {"numIOTiles": 64}),
        ({"virtual_graphs": "auto"}, {"virtualGraphMode": 2}),
        ({"synthetic_data": "zeros"}, {"syntheticDataMode": 1}),
        ({"patterns": "all"}, {"patterns_level": 3, "patterns": {}}),
        ({"seed": 0}, {"random_seed": 0}),
        ({"connection": "on_demand"}, {"connection_type": 1}),
        (
            {"batches_per_step": 6, "output_mode": "every_n", "output_every": 3},
            {"output_mode": 1, "output_return_period": 3},
        ),
        ({"training": {"reduction": "sum"}}, {"accumulation_and_replication_reduction_type": 0}),
        ({"training": {"optimizer_off_chip": True}}, {"location_optimizer": {"onChip": 0}}),
        (
            {"compute": {"partials_type": "half", "convolution_dithering": True}},
            {"convolutionOptions": {"partialsType": "half", "enableConvDithering": "1"}},
        ),
        (
            {"compute": {"available_memory_proportion": 0.2}},
            {"matmulOptions": {"availableMemoryProportion": "0.2"}},
        ),
        ({"profile_dir": "p"}, {"cachePath": "p/cache"}),
    ],
)
def test_a_field_reaches_the_compiler(settings, expected):
    assert expected.items() <= backend(Config(**settings)).items()


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"modelName": "mine"}, {"model_name": "mine"}),
        ({"syncPattern": "ReplicaAndLadder"}, {"sync_pattern": 2}),
        ({"inputReplicaGrouping": [2, "Orthogonal"]}, {"input_group_size": 2, "input_cgt": 2}),
        ({"outputMode": {"output_mode": "Sum"}}, {"output_mode": 3}),
        ({"updatableNamedBuffers": ["a", "b"]}, {"updatableNamedBuffers": ["a", "b"]}),
        ({"setAvailableMemoryProportion.IPU1": 0.5}, {"available_memory_proportion": {1: 0.5}}),
        ({"setExecutionStrategy": "PipelinedExecution"}, {"execution_mode": 0}),
        ({"setExecutionStrategy.PipelinedExecution": "AutoIncrement"}, {"execution_mode": 0}),
        ({"Precision.enableFloatingPointExceptions": True}, {"enableFloatingPointChecks": True}),
        (
            {"TensorLocations.setWeightLocation": {"useOnChipStorage": False}},
            {"location_weight": {"onChip": 0}},
        ),
        ({"_Popart.outlineThreshold": 10}, {"outlineThreshold": 10.0}),
        ({"_Popart.autoRecomputation": "Pipeline"}, {"autoRecomputation": 3}),
        ({"_Popart.autoRecomputation": 1}, {"autoRecomputation": 1}),
        ({"_Popart.setPatterns": {"TiedGather": True}}, {"patterns": {"TiedGather": True}}),
    ],
)
def test_the_table_calls_the_sdks_setters(table, expected):
    assert expected.items() <= backend(Config(replicas=2, poptorch=table)).items()


def test_a_setter_without_arguments_is_a_switch():
    for switch in (True, False):
        options = Config(poptorch={"disableModuleNamescope": switch}).to_poptorch()
        assert options._module_namescope_enabled is not switch


def test_the_table_adds_to_the_options_of_a_field():
    config = Config(
        compute={"partials_type": "half"},
        poptorch={"_Popart": {"convolutionOptions": {"enableMultiStageReduce": False}}},
    )
    options = backend(config)["convolutionOptions"]
    assert options == {"partialsType": "half", "enableMultiStageReduce": "false"}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"counters": {"inner"}}, "cannot express counters"),
        ({"ipus": 2, "tiles_per_ipu": 4}, "cannot express ipus .*; tiles_per_ipu"),
        ({"io_tiles": 194}, "io_tiles .use 192 or fewer"),
        ({"io_tiles": 32, "overlap_io": True}, "overlap_io .*set_overlap_for_input"),
        ({"patterns": "none"}, "cannot express patterns"),
        ({"output_mode": "every_n", "output_every": 2}, "multiple of output_every"),
        ({"connection": "never"}, r"Set counters=\(\)"),
        ({"poptorch": {"useIpuModel": True}}, r"Set counters=\(\)"),
        ({"poptorch": {"autoRoundNumIpus": True}}, "mean poptorch.autoRoundNumIPUs"),
        ({"poptorch": {"toDict": True}}, "not a setter"),
        ({"poptorch": {"Training": 3}}, "Training must be a table"),
        ({"poptorch": {"syncPattern": "Ladder"}}, "one of Full, "),
        ({"poptorch": {"useIpuId": "one"}}, "refuses poptorch.useIpuId"),
        ({"poptorch": {"setExecutionStrategy": "ShardExecution"}}, "mean ShardedExecution"),
        ({"poptorch": {"_Popart.enableOutlining": 1}}, "must be True or False"),
        ({"poptorch": {"_Popart.enableOutlinig": True}}, "mean poptorch._Popart.enableOutlining"),
        ({"poptorch": {"_Popart.useLoopCandidateCreator": True}}, "PopTorch cannot pass on"),
        ({"popdist": True, "poptorch": {"useIpuId": 3}}, "Cannot call `useIpuId`"),
    ],
)
def test_what_poptorch_cannot_take_is_named(settings, reason):
    with pytest.raises(InputError, match=reason):
        Config(**settings).to_poptorch()


def test_memory_by_ipu_leaves_the_other_ipus_alone():
    options = backend(Config(compute={"available_memory_proportion": [0.2, 0.2]}))
    assert options["available_memory_proportion"] == {0: 0.2, 1: 0.2}
    assert "matmulOptions" not in options


def test_the_ipu_model_runs_uncounted():
    assert backend(Config(counters=(), poptorch={"useIpuModel": True}))["use_model"]


@pytest.mark.parametrize("variable", ["POPTORCH_CACHE_DIR", "POPART_CACHE_DIR", "POPXL_CACHE_DIR"])
def test_a_cache_from_the_environment_is_split_too(monkeypatch, variable):
    monkeypatch.setenv(variable, "shared")
    paths = [backend(Config(counters=counters))["cachePath"] for counters in ("outer", ())]
    assert paths == ["shared/outer", "shared/uncounted"]


def test_popdist_is_told_the_ipus_of_a_replica():
    assert Config(popdist=True, ipus=4).to_poptorch()._ipus_per_replica == 4


def test_every_popart_key_of_the_backend_is_known_by_its_type_and_no_other():
    defaults = poptorch_table._backend_defaults()
    assert set(defaults) <= {key for keys in api()["popart_keys"].values() for key in keys}
    kinds = {"bool": bool, "int": int, "float": float, "str": str, "dict": dict}
    for table, keys in api()["popart_keys"].items():
        for key in keys:
            if "_" not in key:  # the others are PopTorch's own, and have setters
                assert isinstance(defaults[key], kinds.get(table, (list, set))), key


def test_every_enum_argument_of_the_sdk_is_known():
    expected = {
        method: (position, name, enum)
        for methods in api()["methods"].values()
        for method, parameters in methods.items()
        for position, (name, declared) in enumerate(parameters.items())
        for enum in api()["enums"]
        if declared in (enum, f"Optional[{enum}]")
    }
    assert expected == poptorch_table._ENUMS


def test_without_poptorch_the_error_says_where_it_comes_from(monkeypatch):
    monkeypatch.setitem(sys.modules, "poptorch", None)
    with pytest.raises(DeviceError, match="wheel from the Poplar SDK"):
        Config().to_poptorch()
