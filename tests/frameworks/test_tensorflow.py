import pytest

from cyclecheck import Config, InputError
from tests.frameworks.sdks import ipu_settings

OFFLINE = {"device_connection.version": "ipu21"}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"replicas": 4}, {"auto_select_ipus": 4}),
        ({"replicas": 2, "ipus": 8}, {"auto_select_ipus": 8}),
        ({"io_tiles": 32}, {"io_tiles.num_io_tiles": 32, "io_tiles.place_ops_on_io_tiles": False}),
        ({"engine_options": {"a.b": "c"}}, {"compilation_poplar_options": {"a.b": "c"}}),
        ({"compute": {"stochastic_rounding": True}}, {"floating_point_behaviour.esr": "ON"}),
        ({"connection": "never", "tensorflow": OFFLINE}, {"device_connection.type": "NEVER"}),
        ({"popdist": True}, {"experimental.multi_replica_distribution.process_count": 2}),
        ({"tensorflow": {"select_ipus": 3}}, {"select_ipus": 3, "auto_select_ipus": []}),
        (
            {"tensorflow": {"io_tiles.available_memory_proportion": 1}},
            {"io_tiles.available_memory_proportion": 1.0},
        ),
        (
            {"compute": {"partials_type": "half"}, "tensorflow": {"matmuls.poplar_options.a": 1}},
            {"matmuls.poplar_options": {"partialsType": "half", "a": "1"}},
        ),
    ],
)
def test_a_setting_reaches_the_ipu_config(settings, expected):
    assert expected.items() <= ipu_settings(Config(**settings)).items()


def test_the_table_takes_every_attribute_of_the_sdk():
    defaults = ipu_settings(Config())
    table = {k: v for k, v in defaults.items() if k not in ("auto_select_ipus", "select_ipus")}
    assert ipu_settings(Config(tensorflow=table)) == defaults


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"batches_per_step": 2, "seed": 0}, "express batches_per_step .*; seed "),
        ({"counters": "inner"}, "express counters"),
        ({"io_tiles": 200}, "192 or fewer"),
        ({"training": {"optimizer_off_chip": False}}, "express training.optimizer_off_chip"),
        ({"compute": {"available_memory_proportion": [0.1, 0.2]}}, "proportion by IPU"),
        ({"replicas": 2, "tensorflow": {"select_ipus": 3}}, "beside tensorflow.select_ipus"),
        ({"connection": "never"}, "device_connection.version"),
        ({"tensorflow": {"device_connection.type": "PRE_COMPILE"}}, "device_connection.version"),
        ({"tensorflow": {"schedulin.algorithm": "HOOF"}}, "mean tensorflow.scheduling"),
        ({"tensorflow": {"scheduling.algorithm": 3}}, "one of CHOOSE_BEST, "),
        ({"tensorflow": {"scheduling": "LOOK_AHEAD"}}, "must be a table"),
        ({"tensorflow": {"allow_recompute": 1}}, "must be True or False"),
        ({"tensorflow": {"select_ipus": "0"}}, "select_ipus cannot be '0'"),
    ],
)
def test_what_tensorflow_cannot_take_is_named(settings, reason):
    with pytest.raises(InputError, match=reason):
        Config(**settings).to_tensorflow()


def test_a_field_that_is_only_a_flag_needs_the_environment(monkeypatch):
    config = Config(cache_dir="my cache", synthetic_data="zeros")
    with pytest.raises(InputError, match=r"synthetic_data .*; cache_dir .*config\.environment"):
        config.to_tensorflow()
    flags = config.environment("tensorflow")["TF_POPLAR_FLAGS"]
    assert flags == (
        "--log_cycle_count=0 --use_synthetic_data --synthetic_data_initializer=0 "
        '--executable_cache_path="my cache"'
    )
    monkeypatch.setenv("TF_POPLAR_FLAGS", flags)
    assert ipu_settings(config)["auto_select_ipus"] == 1
    assert config.environment("tensorflow") == {"TF_POPLAR_FLAGS": flags}


def test_the_users_own_flags_stay_and_win(monkeypatch):
    monkeypatch.setenv("TF_POPLAR_FLAGS", "--log_cycle_count=7 --show_progress_bar=false")
    flags = Config(cache_dir="c").environment("tensorflow")["TF_POPLAR_FLAGS"]
    assert flags == "--executable_cache_path=c --log_cycle_count=7 --show_progress_bar=false"
