"""Baseline files, as git and people treat them."""

import json
from dataclasses import replace

import pytest

from cyclecheck import InputError
from cyclecheck.gate.accept import accept
from cyclecheck.gate.entry import dump_entry
from cyclecheck.gate.file import read_entries
from tests.conftest import ROOT
from tests.gate.nights import HOST, History, single, sweep

FORMAT_1 = ROOT / "tests" / "formats" / "baseline-1.json"


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "reports")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "kept" / "baseline.json"


def keep(history, file, *results, **keywords):
    accept(history.store(*results, **keywords).name, history.path, file=file)
    return file.read_text()


def test_format_1_opens_whole_and_still_gates(history):
    stored = json.loads(FORMAT_1.read_text())["baseline"]
    read = json.loads(json.dumps(list(map(dump_entry, read_entries(FORMAT_1)))))
    for entry, fields in zip(read, stored):  # a line's figures follow from its counts
        assert {
            k: v for k, v in fields.items() if k not in ("slope", "overhead")
        }.items() <= entry.items()
    assert len(read) == len(stored)
    baseline = history.open(FORMAT_1, {"sdk": "3.3"})
    assert [baseline.gate(sweep(cost)).outcome for cost in (1000, 1020)] == ["ok", "regressed"]
    slower_cpu = single(3000, test="test_host", origin=HOST, reference=(1500,) * 3)
    assert baseline.gate(slower_cpu).change == pytest.approx(0)


@pytest.mark.parametrize(
    ("name", "test"),
    [
        ("a.py::test_a: model over steps", "a.py::test_a"),
        ("a.py::test_a[x: y]: inner of model over steps", "a.py::test_a[x: y]"),
        ("a.py::test_a: run: all over it over steps", "a.py::test_a"),
        ("a.py::test_a[x]: enc[2]: fwd over steps", "a.py::test_a[x]"),
        ("t[1]/a.py::test_a: model over steps", "t[1]/a.py::test_a"),
        ("model over steps", ""),
    ],
)
def test_an_entry_of_an_earlier_release_gets_its_test_and_its_parameter(history, file, name, test):
    (stored,) = json.loads(keep(history, file, sweep()))["baseline"]
    del stored["test"], stored["parameter"]
    file.write_text(json.dumps({"format": 1.0, "baseline": [{**stored, "name": name}]}))
    assert [(entry.test, entry.parameter) for entry in read_entries(file)] == [(test, "steps")]


def test_merging_replaces_a_series_and_keeps_the_rest(history, file):
    keep(history, file, sweep(), single(test="test_b"), single(test="test_b", origin=HOST))
    keep(history, file, sweep(2000, points=(1, 2, 3)), single(7, test="test_b"))
    assert [(mark.device, mark.counts) for mark in read_entries(file)] == [
        ("ipu", (7000, 9000, 11000)),
        ("host", (1000,)),
        ("ipu", (7,)),
    ]


def test_a_list_of_what_is_gone_that_is_no_list_of_series_is_refused(history, file):
    stored = json.loads(keep(history, file, single()))
    file.write_text(json.dumps({**stored, "gone": [[["a"], "b"]]}))
    with pytest.raises(InputError, match="damaged"):
        accept("last", history.path, file=file)


def test_a_diff_shows_only_what_moved(history, file):
    first = keep(history, file, single(test="test_b"), single())
    assert keep(history, file, single(), single(test="test_b")) == first
    moved = keep(history, file, single(1050), single(test="test_b"))
    changed = [new for old, new in zip(first.split("\n"), moved.split("\n")) if old != new]
    assert [line.split('"')[1] for line in changed] == ["run", "counts"]


def test_its_size_does_not_depend_on_the_samples(history, file):
    assert len(keep(history, file, sweep(rounds=300))) < 600


def test_accepting_to_a_file_leaves_last_alone(history, file):
    history.store(single(1000))
    keep(history, file, single(1050))
    assert history.outcomes(1050, baseline=file) == ["ok"]
    assert history.outcomes(1050) == ["regressed"]


def test_one_file_serves_several_labels(history, file):
    keep(history, file, single(1000), labels={"sdk": "3.3"})
    keep(history, file, single(2000), labels={"sdk": "3.4"})
    outcomes = [
        history.outcomes(1500, baseline=file, labels={"sdk": sdk})[0]
        for sdk in ("3.3", "3.4", "3.5")
    ]
    assert outcomes == ["regressed", "ok", "no-baseline"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_reads_as_an_editor_saved_it_and_ignores_unknown_fields(history, file, encoding):
    stored = json.loads(keep(history, file, replace(sweep(), test="tëst")))
    before = read_entries(file)
    stored["baseline"][0]["why"] = "the new layer"
    text = json.dumps(stored, indent=4, ensure_ascii=False).replace("\n", "\r\n")
    file.write_bytes(text.encode(encoding))
    assert read_entries(file) == before


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 99', "Upgrade cyclecheck"),
        ('"baseline"', '"tests"', "no baseline file"),
        (' {\n  "key"', '<<<<<<< HEAD\n {\n  "key"', "merge conflict"),
        ("\n]}", "", "damaged"),
        ('"counts": [15000.0', '"counts": [NaN', "NaN is not a number"),
        ('"counts": [15000.0', '"counts": [0', "holds a value"),
        ('"counts": [15000.0', '"counts": ["1000"', "holds a value"),
        ('"counts": [15000.0, ', '"counts": [', "entry 1 lacks a count"),
        ('"name"', '"nom"', "entry 1 has no name"),
        ('"format": 1', '"format": "1"', "format must be a number"),
    ],
)
def test_a_bad_file_is_refused_and_never_overwritten(history, file, old, new, cause):
    text = keep(history, file, sweep()).replace(old, new)
    file.write_text(text)
    with pytest.raises(InputError, match=cause):
        history.open(file)
    with pytest.raises(InputError, match=cause):
        accept("last", history.path, file=file)
    assert file.read_text() == text
