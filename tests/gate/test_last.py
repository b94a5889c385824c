"""Which entry a series is gated against, night after night."""

import json
import shutil
from dataclasses import replace

import pytest

from cyclecheck import InputError
from cyclecheck.gate import last as baseline_last
from cyclecheck.gate.accept import accept
from cyclecheck.gate.baseline import MissingBaseline
from cyclecheck.gate.last import MEMO, RECENT_RUNS
from cyclecheck.results.finding import Gate
from cyclecheck.runs.folder import list_runs, read_run
from cyclecheck.runs.writer import RunWriter
from tests.gate.nights import IPU, History, measured, single, sweep


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "reports")


def test_last_starts_with_no_baseline_and_then_follows_the_runs(history):
    assert history.outcomes(1000, 1000) == ["no-baseline", "ok"]
    newest = list_runs(history.path)[-1]
    assert history.night(single())[0].baseline == newest.name


def test_a_regression_stays_one_until_it_is_mended(history):
    assert history.outcomes(1000, 1050, 1050, 1050, 1000)[1:] == ["regressed"] * 3 + ["ok"]


@pytest.mark.parametrize("nights", [1, RECENT_RUNS + 5])
def test_nights_with_no_gate_let_no_regression_in(history, nights):
    history.outcomes(1000, 1000, 1000)
    for _ in range(nights):
        history.store(single(1050))
    assert history.outcomes(1050, 1050) == ["regressed"] * 2


def test_an_inconclusive_night_is_no_baseline(history):
    history.store(single(1000))
    shaky = single(1030, noise=iter([1, 0.97, 1.03]).__next__)
    assert history.night(shaky)[0].outcome == "inconclusive"
    assert history.night(single(1030))[0].baseline == list_runs(history.path)[0].name


def test_small_steps_add_up(history):
    assert history.outcomes(1000, 1004, 1008)[1:] == ["ok", "ok"]
    (gate,) = history.night(single(1012))
    assert (gate.outcome, gate.change) == ("regressed", pytest.approx(0.012))
    assert gate.crept_past == list_runs(history.path)[-2].name


def test_small_steps_add_up_against_a_fixed_baseline(history):
    first = history.store(single(1000))
    assert history.outcomes(1004, 1008, 1012, baseline=first.name) == ["ok", "ok", "regressed"]


def swept(history, cost, *points):
    return history.night(sweep(cost, 0, points=points))[0].outcome


def test_a_cost_that_doubles_as_the_points_change_is_not_kept(history):
    swept(history, 1000, 1, 2, 4)
    outcomes = [swept(history, cost, 1, 2, 4, 8) for cost in (2000, 2000, 1000)]
    assert outcomes == ["regressed", "regressed", "ok"]


def test_a_point_keeps_its_baseline_while_it_is_left_out(history):
    swept(history, 1000, 1, 2, 4, 8)
    assert [swept(history, 1000, 1, 2, 4) for _ in range(3)] == ["ok"] * 3
    bent = measured("sweep", lambda x: 1000 * x * (2 if x == 8 else 1), [1, 2, 4, 8])
    assert history.night(bent)[0].outcome == "regressed"


def of_counts(history, counts):
    return history.night(measured("sweep", counts.get, list(counts)))[0]


def test_the_worst_point_is_quoted_whichever_night_it_is_held_to(history):
    of_counts(history, {1: 1000, 2: 2000, 4: 4000, 8: 8000})
    of_counts(history, {1: 1000, 2: 2000, 4: 4000})
    gate = of_counts(history, {1: 1020, 2: 2000, 4: 4000, 8: 16_000})
    assert (gate.change, gate.baseline) == (1, list_runs(history.path)[0].name)
    assert [shift.x for shift in gate.finding.shifts if shift.outcome == "regressed"] == [1, 8]


def test_a_gain_at_one_point_does_not_excuse_small_steps_at_another(history):
    nights = [{1: 1000 * 0.98**n, 2: 2000, 4: 4000 * 1.009**n} for n in range(3)]
    assert [of_counts(history, counts).outcome for counts in nights][1:] == ["ok", "regressed"]


def test_an_acceptance_ends_the_baseline_of_a_point_that_it_lacks(history):
    swept(history, 1000, 1, 2, 4, 8)
    swept(history, 1500, 1, 2, 4)
    accept("last", history.path)
    assert swept(history, 1500, 1, 2, 4, 8) == "ok"


def test_sweeps_with_no_point_in_common_take_turns(history):
    small, large = (1, 2, 4), (8, 16, 32)
    outcomes = [swept(history, 1000, *points) for points in (small, large, small, large)]
    assert outcomes == ["no-baseline", "no-baseline", "ok", "ok"]
    assert swept(history, 1100, *small) == "regressed"


def test_small_steps_add_up_across_a_change_of_points(history):
    swept(history, 1000, 1, 2, 4)
    outcomes = [swept(history, cost, 1, 2, 4, 8) for cost in (1004, 1008, 1012)]
    assert outcomes == ["ok", "ok", "regressed"]


@pytest.mark.parametrize("junk", ["text", 7, None, [], {}, ["a", "b"]])
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_a_memo_with_anything_in_place_of_an_entry_is_passed_over(history, junk, depth):
    history.outcomes(1000, 1050, 1050)
    memo = list_runs(history.path)[-1] / MEMO
    stored = json.loads(memo.read_text())
    holder, place = [(stored["tracks"], 0), (stored["tracks"][0], 0), (stored["tracks"][0], 1)][
        depth
    ]
    holder[place] = junk
    memo.write_text(json.dumps(stored))
    assert history.outcomes(1050) == ["regressed"]


def test_a_gain_is_kept(history):
    assert history.outcomes(1000, 800, 806, 812, 1000)[1:] == ["ok", "ok", "regressed", "regressed"]


def test_a_test_that_failed_for_its_own_reasons_sets_no_baseline(history):
    history.store(single(1), failed="AssertionError: the output is wrong")
    assert history.outcomes(1000) == ["no-baseline"]
    history.store(single(1), failed="AssertionError: the output is wrong")
    assert history.outcomes(1000) == ["ok"]


def test_a_first_night_that_strict_failed_sets_the_baseline(history):
    history.store(single(gate=Gate("no-baseline")), failed="no baseline", excused=True)
    assert history.outcomes(1000) == ["ok"]


def test_labels_keep_histories_apart_unless_a_run_is_named(history):
    old, new = {"sdk": "3.3"}, {"sdk": "3.4"}
    first = history.store(single(1000), labels=old)
    assert history.outcomes(2000, 2000, labels=new) == ["no-baseline", "ok"]
    assert history.outcomes(1000, 1500, labels=old) == ["ok", "regressed"]
    assert history.outcomes(1000) == ["no-baseline"]
    (crossed,) = history.night(single(2000), baseline=first, labels=new)
    assert crossed.outcome == "regressed"
    assert crossed.labels == old


def test_machines_that_take_turns_each_keep_their_baseline(history):
    other = replace(IPU, fingerprint={"architecture": "ipu21"})
    for _ in range(2):
        history.night(single(1000))
        history.night(single(500, origin=other))
    assert history.outcomes(1000) == ["ok"]
    assert history.night(single(600, origin=other))[0].outcome == "regressed"


def test_a_renamed_test_is_listed_from_both_sides_and_a_skipped_one_is_remembered(history):
    history.night(single(test="test_a[1]"), single(test="test_b"))
    tonight = [single(test="test_a[one]"), single(test="test_b")]
    keys = {result.key for result in tonight}
    assert [entry.name for entry in history.open().unmatched(keys)] == ["test_a[1]: model"]
    assert [gate.outcome for gate in history.night(*tonight)] == ["no-baseline", "ok"]
    assert history.open().unmatched(keys) == []
    assert history.night(single(2000, test="test_a[1]"))[0].outcome == "regressed"


def test_the_runs_read_do_not_grow_with_the_history(history, monkeypatch):
    history.outcomes(1000, *[1050] * (2 * RECENT_RUNS))
    opened = []
    for name in ("read_run", "read_info"):
        real = getattr(baseline_last, name)
        monkeypatch.setattr(baseline_last, name, lambda f, real=real: opened.append(f) or real(f))
    gates = history.night(single(1050), single(test="test_new"))
    assert [gate.outcome for gate in gates] == ["regressed", "no-baseline"]
    assert set(opened) == set(list_runs(history.path)[-2:-1])


def test_a_regression_outlives_the_pruning_of_its_baseline(history):
    history.outcomes(1000, 1050)
    for _ in range(4):
        assert history.outcomes(1050) == ["regressed"]
        for run in list_runs(history.path)[:-2]:
            shutil.rmtree(run)


def test_a_run_that_notes_its_baseline_is_history_enough(history):
    history.outcomes(1000)
    for _ in range(3):
        baseline = history.open()
        assert baseline.gate(single(1050)).outcome == "regressed"
        baseline.note_in(history.store(single(1050)))
        shutil.rmtree(list_runs(history.path)[0])


@pytest.mark.parametrize("spoil", [lambda memo: memo.unlink(), lambda memo: memo.write_text("[")])
@pytest.mark.parametrize(("nights", "outcome"), [(3, "regressed"), (RECENT_RUNS, "no-baseline")])
def test_the_loss_of_every_memo_never_makes_a_regression_ok(history, spoil, nights, outcome):
    history.outcomes(1000, *[1050] * nights)
    for memo in history.path.glob(f"*/{MEMO}"):
        spoil(memo)
    assert history.outcomes(1050) in ([outcome], ["regressed"])


def test_a_false_gain_is_taken_back_by_accepting_a_true_run(history):
    assert history.outcomes(1000, 10, 1000, 1000)[2:] == ["regressed"] * 2
    accept("last", history.path)
    assert history.outcomes(1000) == ["ok"]


def test_a_run_is_not_its_own_baseline_and_counts_once_it_is_resumed(history):
    writer = RunWriter.create(history.path, ["pytest"])
    writer.append([single()])
    stopped = writer.close(finished=False).folder
    assert history.open(exclude=stopped).gate(single()).outcome == "no-baseline"
    history.outcomes(1000, 1000, 1000)
    writer = RunWriter(stopped)
    writer.append([single(test="test_late")])
    writer.close()
    assert history.night(single(2000, test="test_late"))[0].outcome == "regressed"


@pytest.mark.parametrize(
    ("file", "text"),
    [("run.json", "{"), ("run.json", '{"format": 99}'), ("results.jsonl", "[]\n")],
)
def test_a_damaged_run_is_passed_over_by_last_and_refused_by_name(history, file, text):
    history.store(single(1000))
    damaged = history.store(single(500))
    (damaged / file).write_text(text)
    baseline = history.open()
    assert baseline.gate(single(1000)).outcome == "ok"
    assert [damaged.name in warning for warning in baseline.warnings] == [True]
    with pytest.raises(InputError, match=damaged.name) as refusal:
        history.open(damaged.name)
    assert not isinstance(refusal.value, MissingBaseline)


@pytest.mark.parametrize("spoil", [lambda text: text + "garbage\n", lambda text: text[:50]])
def test_a_regression_outlives_damage_to_its_baseline(history, spoil):
    history.outcomes(1000, 2000, 2000, 2000)
    file = list_runs(history.path)[0] / "results.jsonl"
    file.write_text(spoil(file.read_text()))
    assert history.outcomes(2000, 2000, 1000) == ["regressed", "regressed", "ok"]


def test_a_name_that_is_nowhere_is_missing(history):
    with pytest.raises(MissingBaseline, match="neither a file nor a run"):
        history.open("nowhere.json")


def test_accepting_moves_last_and_leaves_the_results_alone(history):
    history.outcomes(1000, 1050, 1050, 1050)
    run = list_runs(history.path)[1]
    before = read_run(run)
    for _ in range(2):
        accept(run.name, history.path)
    assert history.outcomes(1050, 1050, 1050, 1070) == ["ok"] * 3 + ["regressed"]
    assert read_run(run) == before


def test_the_latest_acceptance_wins_even_of_an_older_run(history):
    history.outcomes(1000, 1050)
    accept("last", history.path)
    assert history.outcomes(1050) == ["ok"]
    accept(list_runs(history.path)[0].name, history.path)
    assert history.outcomes(1050) == ["regressed"]


def test_accepting_some_series_leaves_the_others_regressed(history):
    def night(count):
        gates = history.night(*(single(count, test=test) for test in ("test_a", "test_b")))
        return [gate.outcome for gate in gates]

    night(1000), night(1050)
    accept("last", history.path, "test_b")
    assert night(1050) == night(1050) == ["regressed", "ok"]


def test_a_broken_test_is_accepted_only_by_name(history):
    history.store(single(1, test="test_a", test_outcome="failed"), single(test="test_b"))
    assert [len(marks) for marks in accept("last", history.path)[:2]] == [1, 1]
    assert history.outcomes(1) == ["no-baseline"]
    accepted, *_ = accept(list_runs(history.path)[0].name, history.path, "test_a")
    assert [mark.counts for mark in accepted] == [(1,)]
