from functools import partial

import pytest

from cyclecheck import Config, InputError, host, workloads
from cyclecheck.frameworks import popart as lowering
from cyclecheck.frameworks.engine import effective_options
from cyclecheck.workloads.graph import build_graph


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
    ],
)
def test_what_cannot_run_is_refused_before_compiling(settings, reason):
    with pytest.raises(InputError, match=reason):
        placed(**settings)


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
