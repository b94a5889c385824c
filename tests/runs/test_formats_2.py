"""What the second release stored opens whole, and still gates. See tests/formats/README.md."""

import json
import shutil
from dataclasses import replace

import pytest

import cyclecheck
from cyclecheck.cli.main import main
from cyclecheck.results.format import encode
from cyclecheck.runs.folder import list_runs, read_lines, read_run
from tests.conftest import ROOT
from tests.runs.test_formats import without_additions

STORED = ROOT / "tests" / "formats" / "every-kind-2"
HOST, FIRST, SECOND, THIRD = list_runs(STORED / "runs")
GONE = "cc6f153539b3392a"
STANDS = "series.py::test_regression_that_stands"


@pytest.fixture
def released(ipu_project, monkeypatch):
    """A user's project as the release left it, and our working directory."""
    shutil.copytree(STORED, ipu_project.path, dirs_exist_ok=True)
    monkeypatch.chdir(ipu_project.path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    return ipu_project


def keys(run):
    return {result.key for result in run.results}


def another_night(project, baseline):
    """Its exit code and its run. It is strict, so a missing series or baseline fails a test."""
    flags = ["--cycle-dir=runs", "--cycle-label=on=double", "--cycle-profile", "--cycle-strict"]
    done = project.pytest("series.py", *flags, f"--cycle-baseline={baseline}")
    return done.ret, project.runs("runs")[-1]


def compare(before, after):
    return main(["compare", str(before), str(after), "--cycle-dir=runs"])


def test_every_series_keeps_its_key_its_samples_and_its_verdicts():
    run = read_run(THIRD)
    assert (run.info.finished, run.info.labels, len(run.tests)) == (True, {"on": "double"}, 12)
    assert sorted((r.key, r.kind, r.samples, r.outcome, r.gate.outcome) for r in run.results) == [
        ("0ec65839662add2f", "sweep", 9, "pass", "ok"),
        ("31d22a009e7a3842", "count", 3, "measured", "regressed"),
        ("3e81d49c6d423afd", "sweep", 6, "pass", "ok"),
        ("48dfdc0873096090", "count", 3, "measured", "ok"),
        ("50948686c030cfbc", "count", 3, "measured", "ok"),
        ("5a8ecadb89e6d26b", "sweep", 6, "pass", "ok"),
        ("7eb1088446f6bb04", "sweep", 6, "pass", "regressed"),
        ("8eaaf7e7b4fe00ad", "comparison", 4, "pass", "ok"),
        ("9155e0210e62bd09", "sweep", 6, "pass", "ok"),
        ("9db42d4dcb2b3db4", "sweep", 6, "pass", "ok"),
        ("9fbfedc60a3c5eda", "sweep", 6, "pass", "ok"),
        ("a9815b579f32b731", "sweep", 6, "fail", "ok"),
        ("d849982b41740aa8", "count", 3, "measured", "ok"),
        ("f5cd1363304e75a5", "count", 3, "measured", "ok"),
    ]
    assert keys(read_run(SECOND)) == keys(run)
    assert keys(read_run(FIRST)) == {*keys(run), GONE}
    assert [series.key for test in run.info.tests for series in test.missing] == [GONE]
    changes = [result.gate.change for result in run.results if result.regressed]
    assert changes == pytest.approx([0.059, 0.059], abs=0.001)


@pytest.mark.parametrize("folder", [HOST, FIRST, SECOND, THIRD], ids=["host", "1", "2", "3"])
def test_no_stored_field_is_lost(folder):
    run = read_run(folder)
    read = {result.key: json.loads(encode(replace(result))) for result in run.results}
    lines = list(map(json.loads, read_lines(folder, run.info)))
    assert len(lines) == len((folder / "results.jsonl").read_bytes().splitlines())
    for stored in lines:
        del stored["format"]
        assert without_additions(read[stored["key"]], stored) == stored


def test_it_can_be_drawn_and_tabled(released):
    assert main(["report", "runs"]) == 0
    assert (released.path / "runs" / "index.html").exists()
    for run in (HOST, THIRD):
        folder = released.path / "runs" / run.name
        assert main(["report", str(folder)]) == 0
        assert {"index.html", "scaling.csv", "profile.csv"} <= {p.name for p in folder.iterdir()}
    assert len(cyclecheck.load_history("runs")) == 3 + 15 + 14 + 14


def test_its_runs_gate_as_they_did(released):
    assert compare("baseline.json", HOST.name) == 0
    assert compare("baseline.json", THIRD.name) == 0
    assert compare(SECOND.name, THIRD.name) == 0
    assert compare(FIRST.name, THIRD.name) == 1
    assert compare("last", THIRD.name) == 1


def test_the_same_tests_find_their_baselines_in_a_memo_an_acceptance_and_a_file(released):
    for folder in (FIRST, SECOND):  # so that only the memo knows the cost before the regressions
        shutil.rmtree(released.path / "runs" / folder.name)
    status, tonight = another_night(released, "last")
    assert keys(tonight) == keys(read_run(THIRD))
    # Of its two regressions, one was accepted. So was the end of a series.
    assert (status, [t.test for t in tonight.info.tests if t.outcome == "failed"]) == (1, [STANDS])
    assert [series for test in tonight.info.tests for series in test.missing] == []
    others = {
        r.test: (r.gate.outcome, r.gate.change) for r in tonight.results if r.gate.outcome != "ok"
    }
    assert others == {STANDS: ("regressed", pytest.approx(0.059, abs=0.001))}
    # The file has accepted both.
    assert compare("baseline.json", tonight.folder.name) == 0


def test_dearer_code_regresses_in_every_series(released):
    released.env["DOUBLE_SLOWDOWN"] = "1.2"
    status, tonight = another_night(released, "baseline.json")
    assert status == 1
    gates = {result.key: (result.gate.outcome, result.gate.change) for result in tonight.results}
    dearer = ("regressed", pytest.approx(0.2, abs=0.005))
    assert gates == dict.fromkeys(keys(read_run(THIRD)), dearer)
