"""Each example yields every option that the set-up it follows would, for the same choices."""

import json
import re
from dataclasses import replace
from operator import attrgetter

from cyclecheck import Config, host
from tests.conftest import ROOT
from tests.frameworks.sdks import backend, ipu_settings, sdks  # noqa: F401

VIT = ROOT / "examples" / "poptorch_pipelined_training.toml"
EFFICIENTDET = ROOT / "examples" / "tensorflow_io_tiles.toml"
TRANSFORMER = ROOT / "examples" / "popart_staged_inference.toml"


def profiled(config, folder, extra):
    return replace(config, profile_dir=folder, engine_options={**config.engine_options, **extra})


def test_pipelined_poptorch_training():
    expected = {
        "auto_round_num_ipus": True,
        "device_iterations": 8,
        "replication_factor": 4,
        "gradient_accumulation": 128,
        "accumulation_and_replication_reduction_type": 1,  # Mean
        "automaticLossScalingSettings.enabled": True,
        "output_mode": 2,  # All
        "random_seed": 42,
        "location_optimizer": {"onChip": 1, "useReplicatedTensorSharding": 1},
        "execution_mode": 0,  # pipelined
        "available_memory_proportion": {0: 0.3, 1: 0.3, 2: 0.25, 3: 0.2},
        "enableStochasticRounding": True,
        "enableEngineCaching": True,
        "partialsTypeMatMuls": "half",
        "convolutionOptions": {"partialsType": "half"},
        "disableGradAccumulationTensorStreams": True,
        "accumulateOuterFragmentSettings.schedule": 3,  # OverlapMemoryOptimized
        "accumulateOuterFragmentSettings.excludedVirtualGraphs": ["0"],
        "defaultBufferingDepth": 3,  # the original has its deprecated name
        "engineOptions": {"opt.useAutoloader": "true", "target.syncReplicasIndependently": "true"},
        "subgraphCopyingStrategy": 1,  # JustInTime
        "scheduleNonWeightUpdateGradientConsumersEarly": True,
    }
    config = Config.load(VIT)
    options = backend(config)
    assert {key: options[key] for key in expected} == expected
    assert options["cachePath"].startswith("exe_cache/")
    assert [stage.name for stage in config.to_poptorch()._execution_strategy._args] == ["SameAsIpu"]


def test_the_switches_of_the_poptorch_original(tmp_path):
    extra = {"debug.allowOutOfMemory": "true", "profiler.format": "v3"}
    config = profiled(Config.load(VIT), tmp_path, extra)
    options = backend(replace(config, popdist=True, replicas=1, synthetic_data="normal"))
    assert options["num_distributed_processes"] == 2
    assert options["syntheticDataMode"] == host.SyntheticDataMode.RandomNormal
    assert options["engineOptions"] == {
        **config.engine_options,
        "autoReport.all": "true",
        "autoReport.directory": str(tmp_path),
    }


def test_tensorflow_with_io_tiles(tmp_path):
    matmuls = {"partialsType": "half", "availableMemoryProportion": "0.2"}
    expected = {
        "experimental.always_rearrange_copies_on_the_host": True,
        "optimizations.prefetch_data_streams": False,
        "scheduling.algorithm": "LOOK_AHEAD",
        "scheduling.maximum_scheduler_lookahead_depth": 8,
        "scheduling.maximum_scheduler_search_space_size": 128,
        "device_connection.type": "ON_DEMAND",
        "device_connection.version": "",
        "convolutions.poplar_options": {**matmuls, "enableConvDithering": "true"},
        "matmuls.poplar_options": matmuls,
        "auto_select_ipus": 1,
        "io_tiles.num_io_tiles": 32,
        "io_tiles.place_ops_on_io_tiles": True,
    }
    config = profiled(Config.load(EFFICIENTDET), tmp_path, {"debug.instrument": "false"})
    settings = ipu_settings(config)
    assert {key: settings[key] for key in expected} == expected
    assert json.loads(config.environment("tensorflow")["POPLAR_ENGINE_OPTIONS"]) == {
        "autoReport.all": "true",
        "autoReport.directory": str(tmp_path),
        "debug.instrument": "false",
        "opt.internalExchangeOptimisationTarget": "balanced",
        "streamCallbacks.numWorkerThreads": "6",
        "streamCallbacks.multiThreadMode": "collaborative",
        "streamCallbacks.maxLookahead": "unlimited",
    }


def test_staged_popart_inference(tmp_path):
    extra = {"autoReport.executionProfileProgramRunCount": "2", "debug.allowOutOfMemory": "true"}
    expected = {
        "enableOutlining": False,
        "enableNonStableSoftmax": True,
        "enableReplicatedGraphs": True,
        "replicatedGraphCount": 2,
        "enableConstantFoldingOfMultipleConsumers": False,
        "useLoopCandidateCreator": True,
        "enablePipelining": True,
        "matmulOptions": {"enableMultiStageReduce": "false"},
        "virtualGraphMode": host.VirtualGraphMode.Manual,
        "enableEngineCaching": True,
        "engineOptions": {"autoReport.all": "true", "autoReport.directory": str(tmp_path), **extra},
    }
    config = profiled(Config.load(TRANSFORMER), tmp_path, extra)
    options = config.to_popart()
    assert {key: attrgetter(key)(options) for key in expected} == expected
    assert options.cachePath.startswith("exe_cache/")
    assert config.data_flow(["logits"]).batchesPerStep() == 8
    assert config.popart_device(ipus_per_replica=3).numIpus == 8


def test_the_toml_in_the_reference_loads_and_lowers(tmp_path):
    reference = (ROOT / "docs" / "config.md").read_text(encoding="utf-8")
    configs = []
    for text in re.findall(r"```toml\n(.*?)```", reference, re.DOTALL):
        (tmp_path / "ipu.toml").write_text(text)
        configs.append(Config.load(tmp_path / "ipu.toml"))
    fields, tables = configs
    assert fields.to_popart().partialsTypeMatMuls == "half"
    assert tables.to_popart().autoRecomputation == host.RecomputationType.Pipeline
    assert backend(tables)["location_weight"] == {"onChip": 0}
    assert ipu_settings(tables)["scheduling.algorithm"] == "LOOK_AHEAD"
