"""A run folder of format 1 opens whole."""

import json
import shutil

import pytest

import cyclecheck
from cyclecheck.cli.main import main
from cyclecheck.runs.folder import list_runs, read_lines, read_run
from cyclecheck.runs.line import encode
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
    if not isinstance(stored, dict):
        return read
    return {name: without_additions(read[name], value) for name, value in stored.items()}


def test_no_stored_field_is_lost(folder):
    read = {result.key: json.loads(encode(result)) for result in read_run(folder).results}
    for stored in map(json.loads, read_lines(folder)):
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
