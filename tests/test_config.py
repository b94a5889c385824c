import dataclasses
import enum
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from cyclecheck import Config, InputError
from cyclecheck.config import changed_fields
from cyclecheck.config.fields import field_names
from tests.conftest import ROOT

Mode = enum.IntEnum("Mode", "Slow Fast")


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"replicas": 3}, "power of two"),
        ({"ipus": 6}, "power of two"),
        ({"ipus": 2, "replicas": 4}, "all 4 replica"),
        ({"io_tiles": 30}, "32 or more"),
        ({"io_tiles": 33}, "even"),
        ({"io_tiles": 32, "virtual_graphs": "off"}, "ignores io_tiles"),
        ({"io_tiles": 32, "tiles_per_ipu": 64}, "all its tiles"),
        ({"pipelining": True, "virtual_graphs": "off"}, "needs virtual graphs"),
        ({"pipelining": True, "counters": {"inner"}}, "no inner counters"),
        ({"overlap_io": True, "io_tiles": 32, "counters": {"inner"}}, "no inner counters"),
        ({"overlap_io": True}, "Set io_tiles"),
        ({"overlap_io": True, "io_tiles": 32, "synthetic_data": "zeros"}, "unconnected"),
        ({"pipelining": True, "output_mode": "every_n", "output_every": 2}, "of a pipeline"),
        ({"batches_per_step": 0}, "1 or more, not 0"),
        ({"batches_per_step": 2.5}, "whole number"),
        ({"batches_per_step": None}, "whole number"),
        ({"replicas": True}, "whole number"),
        ({"counters": {"middle"}}, '"outer", "inner"'),
        ({"counters": None}, '"outer", "inner"'),
        ({"synthetic_data": True}, "'zeros', 'normal', 'uniform'"),
        ({"pipelining": "no"}, "True or False"),
        ({"engine_options": {"debug.verify": True}}, "strings to strings"),
        ({"cache_dir": True}, "path of a folder"),
        ({"seed": -1}, "0 or more"),
        ({"seed": 2**64}, "below 2"),
        ({"output_every": 2}, "go together"),
        ({"output_mode": "every_n"}, "go together"),
        ({"popdist": True, "replicas": 2}, "poprun"),
        ({"training": "mean"}, "table with any of reduction"),
        ({"training": {"reducton": "mean"}}, "mean training.reduction"),
        ({"compute": {"available_memory_proportion": [0.2, 20]}}, "above 0 and up to 1"),
        ({"popart": {"replicatedGraphCount": 2}}, "Set replicas instead"),
        ({"poptorch": {"Training": {"gradientAccumulation": 2}}}, "Set gradient_accumulation"),
        ({"popart": {"a.b": 1, "a": {"b": 2}}}, "popart.a.b is set twice"),
        ({"popart": {"a": 1, "a.b": 2}}, "popart.a.b is set twice"),
        ({"popart": {"a": object()}}, "popart.a must be"),
    ],
)
def test_what_the_sdk_would_ignore_or_get_wrong_is_refused(settings, reason):
    with pytest.raises(InputError, match=reason):
        Config(**settings)


def test_equal_settings_are_equal_however_they_are_spelt():
    one = Config(np.int64(4), counters="inner", cache_dir=Path("cache"))
    other = Config(4, counters=["inner"], cache_dir="cache")
    assert one == other
    assert hash(one) == hash(other)
    assert changed_fields(one) == {
        "batches_per_step": 4,
        "counters": {"inner"},
        "cache_dir": "cache",
    }


def test_a_config_does_not_change_once_made():
    options = {"debug.verify": "true"}
    config = Config(engine_options=options)
    options.clear()
    assert config.engine_options == {"debug.verify": "true"}
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.replicas = 2


def test_changed_fields_are_plain_and_hold_only_what_was_set():
    config = Config(
        seed=0,
        training={"reduction": "mean", "optimizer_off_chip": None},
        compute={"available_memory_proportion": (np.float32(0.5), 1)},
        popart={"b.c": Mode.Fast, "a": {"y", "x"}, "b": {"a": np.int64(1)}},
    )
    assert json.dumps(changed_fields(config)) == json.dumps(
        {
            "seed": 0,
            "training": {"reduction": "mean"},
            "compute": {"available_memory_proportion": [0.5, 1.0]},
            "popart": {"a": ["x", "y"], "b": {"a": 1, "c": "Fast"}},
        }
    )
    changed_fields(config)["popart"].clear()
    assert dataclasses.replace(config, seed=None).popart["b"]["c"] == "Fast"
    assert pickle.loads(pickle.dumps(config)) == config


@pytest.mark.parametrize(
    ("settings", "per_replica", "count"),
    [({}, 1, 1), ({}, 3, 4), ({"replicas": 2}, 5, 16), ({"ipus": 8}, 2, 8)],
)
def test_the_ipu_count_is_a_power_of_two(settings, per_replica, count):
    assert Config(**settings).ipu_count(per_replica) == count


def test_the_reference_has_a_row_for_every_field():
    text = (ROOT / "docs" / "config.md").read_text(encoding="utf-8")
    for name in set(field_names()) - {"training", "compute"}:
        rows = 1 if name in ("popart", "poptorch", "tensorflow") else 2  # meaning, and lowering
        assert text.count(f"\n| `{name}` |") == rows, name
