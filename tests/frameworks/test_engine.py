import json

import pytest

from cyclecheck import Config, InputError
from cyclecheck.frameworks.engine import effective_options, makes_profile


def test_the_environment_merges_with_the_users(monkeypatch):
    assert Config().environment("popart") == {}
    monkeypatch.setenv("POPLAR_ENGINE_OPTIONS", '{"a": "theirs"}')
    variables = Config(engine_options={"a": "ours", "b": "ours"}).environment("poptorch")
    assert json.loads(variables.pop("POPLAR_ENGINE_OPTIONS")) == {"a": "theirs", "b": "ours"}
    assert variables == {}
    with pytest.raises(InputError, match="mean poptorch"):
        Config().environment("pytorch")


@pytest.mark.parametrize(
    ("settings", "variables", "profiled"),
    [
        ({"profile_dir": "p"}, {}, True),
        ({"engine_options": {"autoReport.outputExecutionProfile": "true"}}, {}, True),
        ({}, {"POPLAR_ENGINE_OPTIONS": '{"autoReport.all": true}'}, True),
        ({}, {"POPLAR_ENGINE_OPTIONS": '{"debug.instrument": "true"}'}, True),
        ({}, {"PVTI_OPTIONS": '{"enable": "true"}'}, True),
        ({}, {"PVTI_OPTIONS": '{"enable": "false"}'}, False),
        ({}, {"POPLAR_ENGINE_OPTIONS": '{"autoReport.all": "false"}'}, False),
        ({}, {"POPLAR_ENGINE_OPTIONS": '{"autoReport.directory": "p"}'}, False),
    ],
)
def test_each_way_to_profile_is_seen(monkeypatch, settings, variables, profiled):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert makes_profile(effective_options(Config(**settings))) is profiled


@pytest.mark.parametrize(
    "settings",
    [
        {"popart": {"engineOptions": {"autoReport.all": "true"}}},
        {"popart": {"_engineOptions": {"autoReport.all": "true"}}},
        {"poptorch": {"enableProfiling": "p"}},
        {"poptorch": {"_Popart.engineOptions.autoReport.all": "true"}},
        {"poptorch": {"_Popart.setEngineOptions": {"autoReport.all": "true"}}},
        {"poptorch": {"loadFromFile": "profile.conf"}},
        {"tensorflow": {"compilation_poplar_options": {"autoReport.all": "true"}}},
    ],
)
def test_a_table_cannot_profile_unseen(settings):
    [framework] = settings
    with pytest.raises(InputError, match=framework):
        getattr(Config(**settings), f"to_{framework}")()
