import json
from dataclasses import replace

import numpy as np
import pytest

from cyclecheck import InputError, load_history
from cyclecheck.history.reader import read_history
from cyclecheck.history.steps import level_steps
from cyclecheck.history.trends import trends_of
from cyclecheck.results.result import Estimate
from tests.history.nights import HOST, IPU, count, night, sweep


def trends(parent, results):
    for result in results:
        night(parent, result)
    (timeline,) = read_history(parent).timelines
    return {trend.metric: trend for trend in trends_of(timeline)}


def test_the_table_has_a_row_for_each_series_of_each_run_in_the_order_of_the_runs(tmp_path):
    # As after a rebase, the commits are in no order and one comes back.
    for commit, slope in [("z", 1000), ("a", 1000), ("z", 1100)]:
        night(tmp_path, sweep("=a", slope), count("b", 70), commit=commit, labels={"sdk": "3"})
    table = load_history(str(tmp_path))
    assert list(table.test) == ["=a", "b"] * 3
    swept = table[table.kind == "sweep"]
    assert list(swept.commit) == ["z", "a", "z"]
    assert list(swept.slope) == pytest.approx([1000, 1000, 1100])
    assert list(swept.changed.fillna("")) == ["", "", "slope"]
    assert list(table["count"].dropna()) == [70] * 3
    assert table.started[0].isoformat() == "2027-01-01T02:00:00+00:00"
    assert set(table.labels) == {"sdk=3"}
    assert set(swept.points) == {"10 20 30"}


@pytest.mark.parametrize(
    ("other", "labels", "timelines"),
    [
        ({"origin": replace(IPU, machine={"host": "b"}, versions={"popart": "9"})}, {}, 1),
        ({"origin": replace(IPU, fingerprint={"tiles": 1472.0})}, {}, 1),
        ({"points": (10.0, 20.0, 30.0)}, {}, 1),
        ({"origin": replace(IPU, fingerprint={"tiles": 1216})}, {}, 2),
        ({"origin": replace(HOST, fingerprint=IPU.fingerprint)}, {}, 2),
        ({"points": (10, 20, 40)}, {}, 2),
        ({"shape": "constant"}, {}, 1),
        ({}, {"sdk": "next"}, 2),
    ],
)
def test_only_comparable_results_share_a_timeline(tmp_path, other, labels, timelines):
    night(tmp_path, sweep())
    night(tmp_path, sweep(**other), labels=labels)
    assert load_history(tmp_path).timeline.nunique() == timelines


@pytest.mark.parametrize(
    ("result", "metrics"),
    [
        (sweep(), ["slope", "overhead"]),
        (sweep(origin=HOST), ["slope"]),
        (sweep(slope=0, shape="constant"), ["count"]),
        (sweep(slope=0.01), ["count"]),
        (sweep(slope=20, origin=HOST), ["count"]),
        (count(), ["count"]),
    ],
)
def test_each_kind_of_series_follows_its_own_figures(tmp_path, result, metrics):
    assert list(trends(tmp_path, [result])) == metrics


def test_a_reworded_claim_keeps_its_timeline_and_changes_nothing(tmp_path):
    shapes = ["quadratic"] * 3 + [lambda n: n] * 3 + [lambda n: n / 2] * 3
    found = trends(tmp_path, [sweep(shape=shape) for shape in shapes])
    assert found["slope"].values == pytest.approx([2000] * 9)
    assert not any(trend.changes for trend in found.values())


def test_a_new_estimate_does_not_disturb_older_runs(tmp_path):
    richer = sweep(estimates={**sweep().estimates, "watts": Estimate(3)})
    assert len(trends(tmp_path, [sweep(), richer, sweep()])["slope"].values) == 3


def test_overhead_is_measured_against_the_count_at_the_smallest_point(tmp_path):
    found = trends(tmp_path, [sweep(overhead=each) for each in (0, 0, 0, 1, 1, 1, 201)])
    (change,) = found["overhead"].changes
    (timeline,) = read_history(tmp_path).timelines
    (step,) = level_steps(timeline, list(found.values()))
    assert (change.index, step.finding.size) == (6, pytest.approx(0.02, rel=0.01))
    assert not found["slope"].changes


def test_steps_too_small_for_any_gate_add_up(tmp_path):
    found = trends(tmp_path, [count(value=100_000 + 50 * (n // 3)) for n in range(90)])["count"]
    assert not found.changes
    assert found.overall > 0.01


@pytest.mark.parametrize(
    ("nights", "flagged"),
    [([1.9], False), ([1.9] * 4 + [1] * 4, False), ([4], True), ([1.5] * 12, True)],
)
def test_a_slow_spell_of_the_host_is_no_change(tmp_path, nights, flagged):
    slopes = np.array([1] * 20 + nights) * np.random.default_rng(0).normal(
        1e3, 10, 20 + len(nights)
    )
    found = trends(tmp_path, [sweep(slope=slope, origin=HOST) for slope in slopes])
    assert [change.index for change in found["slope"].changes] == [20] * flagged


def test_a_change_is_new_on_the_night_that_reveals_it_and_no_other(tmp_path):
    results = [count(value=value) for value in [1000] * 9 + [1100, 1200, 1200]]
    news = [
        [c.index for c in trends(tmp_path / str(n), results[:n])["count"].changes if c.is_new]
        for n in (10, 11, 12)
    ]
    assert news == [[9], [10], []]


def _with(**fields):
    return lambda text: json.dumps({**json.loads(text), **fields}) + "\n"


@pytest.mark.parametrize("position", [0, 2])
@pytest.mark.parametrize(
    ("file", "damage", "reason"),
    [
        ("run.json", lambda text: text[:20], "damaged"),
        ("run.json", _with(format=2), "Upgrade"),
        ("run.json", _with(started="last night"), "damaged"),
        ("run.json", _with(commit=5), "damaged"),
        ("results.jsonl", lambda text: text + "garbage\n", "damaged"),
        ("results.jsonl", _with(format=2), "Upgrade"),
        ("results.jsonl", _with(estimates={}), "damaged"),
        ("results.jsonl", _with(machine=None), "damaged"),
        ("results.jsonl", lambda text: text.replace('"value": 1000.0', '"value": NaN'), "number"),
    ],
)
def test_a_bad_run_is_named_and_none_of_it_is_used(tmp_path, position, file, damage, reason):
    bad = [night(tmp_path, count()) for _ in range(3)][position]
    (bad / file).write_text(damage((bad / file).read_text()))
    with pytest.warns(UserWarning, match=f"{bad.name}.*{reason}"):
        table = load_history(tmp_path)
    assert len(table) == 2
    assert bad.name not in set(table.run)


@pytest.mark.parametrize(
    "damage", [_with(test=None), _with(rounds=[]), _with(gate={"outcome": "ok", "evidence": 5})]
)
def test_a_latest_result_that_cannot_be_drawn_gives_way_to_the_one_before(tmp_path, damage):
    good, bad = (night(tmp_path, sweep()) / "results.jsonl" for _ in range(2))
    bad.write_text(damage(bad.read_text()))
    (timeline,) = read_history(tmp_path).timelines
    assert timeline.last_run.folder == good.parent


def test_a_torn_last_line_costs_nothing_else(tmp_path):
    with (night(tmp_path, count(), finished=False) / "results.jsonl").open("a") as file:
        file.write('{"format": 1, "ke')
    assert list(load_history(tmp_path).finished) == [False]


def test_a_folder_without_runs_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"holds no readable run.*--cycle-dir"):
        load_history(tmp_path / "typo")


def test_a_name_that_is_not_utf_8_is_read_as_it_was_written(tmp_path):
    night(tmp_path, count("test_caf\udce9"))
    (timeline,) = read_history(tmp_path).timelines
    assert timeline.latest.test == "test_caf\udce9"
