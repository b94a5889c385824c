"""The gate of a memory series, and what it says."""

import json
from dataclasses import replace

import pytest

from cyclecheck.gate.accept import accept
from cyclecheck.gate.baseline import compare
from cyclecheck.report.terminal.gate import Accepting, regression_lines
from tests.gate.nights import History, single
from tests.results.footprints import memory, tiles


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "reports")


def message(history, *results, **keywords):
    gates = history.night(*results, **keywords)
    gated = [replace(result, gate=gate) for result, gate in zip(results, gates)]
    return [" ".join(line.split()) for line in regression_lines(gated, Accepting())][:-1]


def test_a_regression_names_the_new_weights_and_what_is_left(history):
    history.store(memory(0.7))
    assert message(history, memory(0.99, layers=2)) == [
        "memory of model regressed: 436.8 KiB to 617.8 KiB on the fullest tile, +41.4%",
        "+16 KiB layer1/w (weight) new",
        "layer1/MatMul new",
        "its headroom was 30%, and is now 1.0%",
    ]


def test_a_headroom_that_hardly_moved_is_given_once(history):
    history.store(memory(0.02))
    assert message(history, memory(0.021))[-1] == "its headroom is still 98%"


def test_a_regression_names_a_reshaped_weight(history):
    history.store(memory(0.5))
    lines = message(history, memory(0.6, width=256))
    assert lines[1] == "+48 KiB layer0/w (weight) reshaped (64x64) to (64x256)"


def test_with_the_same_graph_it_does_not_advise_a_profile(history):
    history.store(memory(0.5))
    assert message(history, memory(0.6))[1:] == [
        "the graph is the same",
        "its headroom was 50%, and is now 40%",
    ]


def test_memory_and_cycles_each_get_their_own_size(history):
    history.store(single(1000), memory(0.5))
    lines = message(history, single(1100), memory(0.75))
    assert [line.rpartition(" ")[2] for line in lines if "regressed" in line] == [
        "+10.0%",
        "+50.0%",
    ]


def test_a_baseline_file_keeps_the_weights_and_the_tiles(history, tmp_path):
    file = tmp_path / "baseline.json"
    accept(str(history.store(memory(0.5))), history.path, file=file)
    (entry,) = json.loads(file.read_text())["baseline"]
    assert entry["weights"] == [["layer0/w", "weight", "64x64", 16384]]
    (gate,) = history.night(memory(0.6, layers=2), baseline=file)
    assert gate.tiles == tiles(0.5).tile_table
    assert [part.name for part in gate.finding.cause.weights] == ["layer1/w"]


def test_the_baselines_tiles_are_not_drawn_behind_another_points(history):
    history.store(memory({1: 0.2, 2: 0.3, 3: 0.4}))
    (gate,) = history.night(memory({1: 0.9, 2: 0.3, 3: 0.4}))
    assert (gate.outcome, gate.tiles) == ("regressed", None)


@pytest.mark.parametrize(
    ("came_along", "flag", "is_missed"),
    [(True, False, False), (True, True, True), (False, False, True)],
)
def test_memory_is_missed_only_by_a_run_that_would_store_it(history, came_along, flag, is_missed):
    history.store(memory(came_along=came_along))
    assert bool(history.open().missing("test_a", "ipu", (), memory=flag)) == is_missed


def test_unchanged_memory_does_not_dilute_the_mean_of_a_comparison(history):
    before, after = (history.store(single(count), memory()) for count in (1000, 1100))
    assert compare(str(before), str(after), history.path).overall == pytest.approx(0.1)
