"""A run folder of format 1 opens whole."""

import json
import shutil
from dataclasses import replace

import pytest

import cyclecheck
from cyclecheck.cli.main import main
from cyclecheck.gate.baseline import compare
from cyclecheck.results.format import encode
from cyclecheck.runs.folder import list_runs, read_lines, read_run
from tests.conftest import ROOT


@pytest.fixture
def folder(tmp_path):
    (only,) = list_runs(shutil.copytree(ROOT / "tests" / "formats" / "runs-1", tmp_path / "runs"))
    return only


def test_every_series_keeps_its_key_its_samples_and_its_verdicts(folder):
    run = read_run(folder)
    assert (run.info.finished, run.info.labels, len(run.tests)) == (True, {"sdk": "none"}, 5)
    assert [(r.key, r.kind, r.samples, r.outcome, r.gate.outcome) for r in run.results] == [
        ("b0ae488846ed9a20", "comparison", 22, "pass", "ok"),
        ("630a67122b0879e0", "count", 9, "measured", "ok"),
        ("2697b32333376964", "count", 9, "measured", "ok"),
        ("168c4d011d8c71cf", "sweep", 12, "pass", "ok"),
        ("e41279eb0553f953", "sweep", 15, "fail", "no-baseline"),
    ]


def without_additions(read, stored):
    if isinstance(stored, list) and len(read) == len(stored):
        return list(map(without_additions, read, stored))
    if not isinstance(stored, dict):
        return read
    return {name: without_additions(read[name], value) for name, value in stored.items()}


def test_no_stored_field_is_lost(folder):
    read = {result.key: json.loads(encode(replace(result))) for result in read_run(folder).results}
    for stored in map(json.loads, read_lines(folder, read_run(folder).info)):
        del stored["format"]
        assert without_additions(read[stored["key"]], stored) == stored


def test_it_can_be_drawn_tabled_and_gated_against(folder, monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    assert main(["report", str(folder.parent)]) == 0
    assert len(list(folder.glob("plots/*.png"))) == 2
    slopes = cyclecheck.load_history(folder.parent).slope.dropna()
    assert sorted(slopes.round()) == [31063, 1021452]
    assert main(["compare", str(folder), str(folder)]) == 0
    assert main(["compare", str(folder / "accepted.json"), str(folder)]) == 0


@pytest.fixture
def released(project):
    """A user's project as the release left it."""
    shutil.copytree(ROOT / "tests" / "formats" / "every-kind-1", project.path, dirs_exist_ok=True)
    return project


def test_every_kind_of_series_opens_whole_and_gates(released, monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    runs, file = released.path / "runs", released.path / "baseline.json"
    for folder in list_runs(runs):
        test_no_stored_field_is_lost(folder)
    assert len(cyclecheck.load_history(runs)) == 38
    for folder in [*list_runs(runs)[:4], list_runs(runs)[-1]]:
        gates = compare(str(file), str(folder), runs).gates
        assert {gate.outcome for _, gate in gates} == {"ok"}


@pytest.mark.parametrize("baseline", ["last", "baseline.json"])
def test_the_same_tests_find_their_baselines_in_a_memo_an_acceptance_and_a_file(released, baseline):
    shutil.rmtree(list_runs(released.path / "runs")[-2])  # so that only the memo knows it
    flags = ["--cycle-dir=runs", "--cycle-label=on=double", f"--cycle-baseline={baseline}"]
    released.enable_sdk().pytest("series.py", *flags, "-k", "not pytorch")
    *_, before, tonight = released.runs("runs")
    assert {r.key for r in tonight.results} == {
        r.key for r in before.results if "pytorch" not in r.test
    }
    # The release's last night was 11% dearer, and all of it but the curves was accepted.
    changes = {r.test.partition("::")[2]: r.gate.change for r in tonight.results if r.regressed}
    curves = ["test_curve[named]", "test_curve[own]"] if baseline == "last" else []
    assert changes == pytest.approx(dict.fromkeys(curves, 0.111), abs=0.001)
    assert {r.gate.outcome for r in tonight.results} <= {"ok", "regressed"}
