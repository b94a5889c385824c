"""A search on a noisy clock, whose counts are scripted."""

import random
from contextlib import closing

import pytest

from cyclecheck import Config, Inconclusive, InputError, Tuning, workloads
from cyclecheck.config.toml import toml_of
from cyclecheck.devices.choice import choose_device
from cyclecheck.measure import driver
from cyclecheck.measure.heats import MOST_SESSIONS
from cyclecheck.report.words.tuning import answer
from cyclecheck.results.origin import Origin
from cyclecheck.search import Limits
from cyclecheck.sources.setup import Setup


class Clock:
    """Gives each batch size its nanoseconds, and may be wrong at the first look."""

    def __init__(self, steps, first_looks):
        self.steps, self.first_looks = steps, first_looks
        self.random, self.open, self.most_open, self.looks = random.Random(0), set(), 0, []

    def source_for(self, setup, *_):
        return Source(self, setup.workload.keywords["batch"])


class Source:
    counters, framework, compile_seconds = ("outer",), "popart", None
    origin = Origin("host", "cpu-time", "ns")

    def __init__(self, clock, batch):
        self.clock, self.batch = clock, batch

    def prepare(self):
        self.clock.open.add(self)
        self.clock.most_open = max(self.clock.most_open, len(self.clock.open))

    def sample(self):
        clock, batch = self.clock, self.batch
        clock.looks.append(batch)
        error = clock.first_looks.get(batch, 1) if clock.looks.count(batch) <= 5 else 1
        return {"outer": clock.steps[batch] * error * clock.random.gauss(1, 0.01)}

    def close(self):
        self.clock.open.discard(self)


@pytest.fixture
def tune(monkeypatch, tmp_path):
    device = choose_device("host", "cpu-time")
    monkeypatch.setattr(device, "reference", None)

    def run(steps, first_looks=(), seconds=None, exhaustive=True, **space):
        clock = Clock(steps, dict(first_looks))
        monkeypatch.setattr(driver, "source_for", clock.source_for)
        job = driver.Job(Setup(lambda builder, batch: None, Config()), device)
        space = {"batch": list(steps), **space}
        tuning = Tuning(
            job, space, Limits(seconds), exhaustive=exhaustive, folder=tmp_path, test=""
        )
        with closing(tuning):
            return tuning, clock

    return run


def test_a_lucky_first_look_does_not_win(tune):
    tuning, _ = tune({1: 100, 2: 180, 4: 600}, first_looks={1: 0.8})
    assert (tuning.best, tuning.record.ties) == ({"batch": 2}, ())
    assert tuning.table["count_per_item"][0] == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize(("step", "error", "best"), [(290, 1.2, 4), (310, 0.9, 2)])
def test_a_setting_near_the_limit_is_measured_again(tune, step, error, best):
    steps = {1: 150, 2: 200, 4: step, 8: 500}
    tuning, _ = tune(steps, first_looks={4: error}, seconds=300e-9, exhaustive=False)
    assert tuning.best == {"batch": best}


@pytest.mark.parametrize(
    ("steps", "is_said"),
    [
        ({1: 200, 2: 300}, True),
        ({1: 200, 2: 350}, True),
        ({1: 200, 2: 420}, False),
        ({2: 300, 4: 250}, False),
    ],
)
def test_a_limit_within_noise_is_told_of_if_it_could_change_the_winner(tune, steps, is_said):
    tuning, _ = tune(steps, seconds=300e-9)
    said = " ".join(answer(tuning.record))
    assert ("may answer differently: batch=2 takes" in said) == is_said


def test_shipped_settings_within_noise_of_the_limit_are_inconclusive(tune):
    tuning, clock = tune({1: 200}, seconds=299.4e-9)
    clock.steps[2] = 300
    with pytest.raises(Inconclusive, match="within noise of the limit"):
        tuning.assert_near_best({"batch": 2})


def test_it_says_when_an_item_is_a_whole_batch(tmp_path):
    job = driver.Job(Setup(workloads.matmul, Config()), choose_device("host"))
    space = {"size": [4, 8]}
    with closing(Tuning(job, space, Limits(), exhaustive=True, folder=tmp_path, test="")) as tuning:
        assert "Each batch counts as one item." in " ".join(answer(tuning.record))


def test_equals_tie_and_only_a_few_are_held_at_once(tune):
    tuning, clock = tune({batch: 100 * batch for batch in range(1, 8)})
    assert len(tuning.record.ties) == 6
    assert (clock.most_open, clock.open) == (MOST_SESSIONS, set())


def test_the_host_does_not_search_what_has_no_effect_there(tune):
    tuning, _ = tune({1: 100, 2: 150}, replicas=[2, 4])
    assert (tuning.best, tuning.config.replicas) == ({"batch": 2, "replicas": 2}, 2)
    assert list(tuning.table["status"]) == ["measured", "not tried"] * 2
    assert tuning.assert_near_best({"batch": 2, "replicas": 4}).outcome == "pass"


def test_the_nearest_miss_carries_a_search_that_found_nothing(tune):
    tuning, _ = tune({1: 100, 2: 150}, seconds=50e-9)
    (result,) = tuning.results()
    assert (result.outcome, result.tuning.nearest_miss.place) == ("fail", (0,))


@pytest.mark.parametrize(
    ("space", "keywords", "message"),
    [
        ({}, {}, "space= gives each name"),
        ({"size": 4}, {}, "size takes a list"),
        ({"size": [4]}, {"size": 8}, "both in the space and a keyword"),
        ({"sise": [4]}, {}, "neither a parameter"),
        ({"size": range(10**12)}, {}, "the limit is 10,000"),
        ({"batches_per_step": [0, -1]}, {}, "must be a whole number"),
    ],
)
def test_a_mistake_is_named(space, keywords, message, tmp_path):
    job = driver.Job(Setup(workloads.matmul, Config()), choose_device("host"), None, keywords)
    with pytest.raises(InputError, match=message):
        Tuning(job, space, Limits(), exhaustive=False, folder=tmp_path, test="")


def test_a_saved_config_loads_as_it_was(tmp_path):
    config = Config(
        counters={"outer", "inner"},
        items_per_batch=8,
        cache_dir='my "caché"',
        engine_options={"opt.a b": "1"},
        compute={"available_memory_proportion": [0.2, 1e-05]},
        popart={"enableOutlining": False, "outlineThreshold": float("inf")},
    )
    (tmp_path / "best.toml").write_text(toml_of(config), encoding="utf-8")
    assert Config.load(tmp_path / "best.toml") == config
