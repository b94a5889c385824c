import dataclasses
from pathlib import Path

import numpy as np
import pytest

from cyclecheck import Config, InputError
from cyclecheck.config import changed_fields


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
