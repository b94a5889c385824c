from functools import partial
from operator import attrgetter

import pytest

from cyclecheck import Config, DeviceError, InputError, host, sdk, workloads
from cyclecheck.frameworks import popart as lowering
from cyclecheck.frameworks.engine import effective_options
from cyclecheck.workloads.graph import build_graph
from tests.host.sessions import exp_graph, ones, run


def placed(stages=1, **settings):
    graph = build_graph(partial(workloads.sin_chain, stages=stages), host)
    return lowering.placed(Config(**settings), graph)


@pytest.mark.parametrize(
    ("settings", "mode", "ipus"),
    [
        ({}, "off", 1),
        ({"replicas": 2}, "off", 2),
        ({"io_tiles": 32}, "auto", 1),
        ({"ipus": 4, "replicas": 2}, "auto", 4),
        ({"stages": 3, "replicas": 2}, "manual", 8),
        ({"stages": 2, "ipus": 8}, "manual", 8),
        ({"stages": 2, "virtual_graphs": "off"}, "off", 1),
    ],
)
def test_placement_follows_the_graph(settings, mode, ipus):
    config = placed(**settings)
    assert (config.virtual_graphs, config.ipus) == (mode, ipus)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"virtual_graphs": "manual"}, "and none is"),
        ({"stages": 2, "replicas": 2, "ipus": 2}, "Use 4"),
        ({"pipelining": True, "batches_per_step": 8}, "two or more IPUs"),
        ({"pipelining": True, "stages": 4, "batches_per_step": 3}, "Use 4 or more"),
        ({"overlap_io": True, "io_tiles": 32, "batches_per_step": 2}, "Use 3 or more"),
        ({"virtual_graphs": "off", "ipus": 2}, "one IPU for each replica"),
        ({"output_mode": "every_n", "output_every": 2}, "multiple of output_every"),
        ({"popdist": True}, "sweep --command"),
    ],
)
def test_what_cannot_run_is_refused_before_compiling(settings, reason):
    with pytest.raises(InputError, match=reason):
        placed(**settings)


def test_synthetic_data_is_refused_for_an_input_of_64_bits():
    graph = build_graph(lambda b: b.aiOnnx.abs([b.addInputTensor("INT64", [2], "ids")]), host)
    with pytest.raises(InputError, match="synthetic int64 data for input 'ids'"):
        lowering.placed(Config(synthetic_data="zeros"), graph)


def test_idle_ipus_have_inner_counters_too():
    config = placed(stages=3, replicas=2, counters={"inner"})
    assert lowering.counter_names(config) == [f"inner_ipu_{ipu}" for ipu in range(4)]


def test_every_setting_reaches_the_session_options():
    config = placed(
        stages=2,
        replicas=2,
        io_tiles=64,
        counters={"outer", "inner"},
        synthetic_data="uniform",
        engine_options={"debug.verify": "true"},
    )
    options = lowering.session_options(host, config)
    assert options.instrumentWithHardwareCycleCounter
    assert options.hardwareInstrumentations == set(host.Instrumentation)
    assert (options.enableReplicatedGraphs, options.replicatedGraphCount) == (True, 2)
    assert (options.virtualGraphMode, options.numIOTiles) == (host.VirtualGraphMode.Manual, 64)
    assert options.syntheticDataMode == host.SyntheticDataMode.RandomUniform
    assert options.engineOptions == {"debug.verify": "true"}


def test_a_cache_from_the_environment_is_split_by_what_popart_does_not_hash(monkeypatch):
    monkeypatch.setenv("POPART_CACHE_DIR", "shared")
    configs = [
        Config(),
        Config(counters=()),
        Config(counters={"outer", "inner"}),
        Config(overlap_io=True, io_tiles=32),
    ]
    assert [lowering.session_options(host, config).cachePath for config in configs] == [
        "shared/outer",
        "shared/uncounted",
        "shared/inner-outer",
        "shared/outer-overlap",
    ]


def test_the_environment_wins_over_engine_options_key_by_key(monkeypatch):
    monkeypatch.setenv("POPLAR_ENGINE_OPTIONS", '{"a": "theirs", "c": true}')
    config = Config(engine_options={"a": "ours", "b": "ours"})
    assert effective_options(config) == {"a": "theirs", "b": "ours", "c": "true"}


@pytest.mark.parametrize(
    ("variable", "settings", "reason"),
    [
        ("{nope", {}, "must be a JSON object"),
        ("", {"engine_options": {"autoReport.all": "false"}}, "makes no profile"),
        ('{"autoReport.directory": "there"}', {"profile_dir": "here"}, "will not look for it"),
    ],
)
def test_engine_options_that_break_popart_are_refused(monkeypatch, variable, settings, reason):
    monkeypatch.setenv("POPLAR_ENGINE_OPTIONS", variable)
    with pytest.raises(InputError, match=reason):
        effective_options(Config(**settings))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"io_tiles": 32}, {"virtualGraphMode": host.VirtualGraphMode.Auto}),
        ({"prefetch_depth": 3}, {"defaultBufferingDepth": 3}),
        ({"gradient_accumulation": 1}, {"enableGradientAccumulation": False}),
        (
            {"gradient_accumulation": 4},
            {"enableGradientAccumulation": True, "accumulationFactor": 4},
        ),
        (
            {"training": {"reduction": "mean", "automatic_loss_scaling": True}},
            {
                "accumulationAndReplicationReductionType": host.ReductionType.Mean,
                "automaticLossScalingSettings.enabled": True,
            },
        ),
        (
            {"training": {"optimizer_off_chip": True, "replicated_tensor_sharding": True}},
            {
                "optimizerStateTensorLocationSettings.location": host.TensorLocation(
                    host.TensorStorage.OffChip, host.ReplicatedTensorSharding.On
                )
            },
        ),
        (
            {"compute": {"partials_type": "half", "stochastic_rounding": True}},
            {
                "partialsTypeMatMuls": "half",
                "convolutionOptions": {"partialsType": "half"},
                "enableStochasticRounding": True,
            },
        ),
        (
            {"compute": {"available_memory_proportion": [0.2, 0.2], "convolution_dithering": True}},
            {
                "matmulOptions": {"availableMemoryProportion": "0.2"},
                "convolutionOptions": {
                    "availableMemoryProportion": "0.2",
                    "enableConvDithering": "1",
                },
            },
        ),
        ({"popdist": True}, {"replicatedGraphCount": 2, "globalReplicationFactor": 4}),
        (
            {"popart": {"weightTensorLocationSettings.location.storage": "OffChip"}},
            {"weightTensorLocationSettings.location.storage": host.TensorStorage.OffChip},
        ),
        (
            {"popart": {"dotChecks": ["Final"], "bufferingDepthMap": {"layer.0": 2}}},
            {"dotChecks": {"Final"}, "bufferingDepthMap": {"layer.0": 2}},
        ),
    ],
)
def test_a_setting_reaches_the_users_own_options(settings, expected):
    options = Config(**settings).to_popart()
    assert {name: attrgetter(name)(options) for name in expected} == expected


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"compute": {"available_memory_proportion": [0.1, 0.2]}}, "proportion by IPU"),
        ({"popart": {"enableOutlineing": False}}, "mean popart.enableOutlining"),
        ({"popart": {"enableOutlining": "false"}}, "must be True or False"),
        ({"popart": {"autoRecomputation": "pipeline"}}, "one of NoRecompute, "),
        ({"popart": {"customCodelets": "one.cpp"}}, "customCodelets cannot be"),
        ({"popart": {"enableExplicitMainLoops": True}, "counters": "inner"}, "no inner counters"),
        ({"popart": {"useHostCopyOps": True}, "synthetic_data": "zeros"}, "unconnected"),
        ({"popart": {"virtualGraphMode": "Off"}, "io_tiles": 32}, "ignores io_tiles"),
    ],
)
def test_what_popart_cannot_take_is_named(settings, reason):
    with pytest.raises(InputError, match=reason):
        Config(**settings).to_popart()


@pytest.mark.parametrize(
    ("settings", "folders"),
    [({}, 1), ({"profile_dir": "p"}, 2), ({"engine_options": {"autoReport.all": "true"}}, 2)],
)
def test_executables_share_a_cache_folder_unless_they_have_reports(settings, folders):
    configs = [Config(batches, cache_dir="c", **settings) for batches in (1, 2)]
    assert len({config.to_popart().cachePath for config in configs}) == folders


def test_a_cache_is_split_by_the_table_and_the_prefetch_depth():
    others = [{}, {"prefetch_depth": 2}, {"popart": {"useHostCopyOps": True}}]
    assert len({Config(cache_dir="c", **other).to_popart().cachePath for other in others}) == 3


def test_accumulation_fills_the_pipeline_in_place_of_the_batches():
    assert placed(stages=4, pipelining=True, gradient_accumulation=8).ipus == 4
    with pytest.raises(InputError, match="gradient_accumulation=2 cannot fill"):
        placed(stages=4, pipelining=True, gradient_accumulation=2, batches_per_step=8)


@pytest.mark.parametrize(
    ("mode", "every", "shape"),
    [(None, None, (6, 2)), ("final", None, (2,)), ("sum", None, (2,)), ("every_n", 2, (3, 2))],
)
def test_a_users_own_program_runs_from_a_config(mode, every, shape):
    config = Config(6, output_mode=mode, output_every=every, patterns="minimal")
    builder, y = exp_graph()
    with config.popart_device() as device:
        session = host.InferenceSession(
            builder.getModelProto(),
            config.data_flow(y),
            device,
            patterns=config.popart_patterns(),
            userOptions=config.to_popart(),
        )
        assert run(session, {"x": ones(6, 2)})[y].shape == shape
        assert session.getCycleCount() > 0


def test_the_device_follows_the_config():
    device = Config(replicas=2, tiles_per_ipu=64, connection="on_demand").popart_device(3)
    assert (device.numIpus, device.tilesPerIPU) == (8, 64)
    assert device.connectionType == host.DeviceConnectionType.OnDemand
    assert Config(popdist=True).popart_device(2).numIpus == 4
    with pytest.raises(InputError, match="createOfflineIPUDevice"):
        Config(connection="never").popart_device()
    with pytest.raises(DeviceError, match="No device of 4096"):
        Config(ipus=4096).popart_device()


def test_a_broken_sdk_never_gives_the_hosts_options(monkeypatch):
    monkeypatch.setattr(sdk, "signs", lambda: ["POPLAR_SDK_ENABLED is set"])
    with pytest.raises(DeviceError, match="no popart on the path"):
        Config().to_popart()


def test_with_the_sdk_its_own_popart_is_used(ipu_project):
    code = "import cyclecheck; print(type(cyclecheck.Config().popart_device()).__module__)"
    assert ipu_project.python("-c", code).outlines == ["popart_core"]
