from concurrent.futures import ThreadPoolExecutor

import pytest

from cyclecheck import InputError
from cyclecheck.runs import resume
from cyclecheck.runs.folder import list_runs, parse_labels, read_run
from cyclecheck.runs.writer import RunWriter
from tests.runs.test_folder import swept


def stored(parent, *names, labels=None):
    writer = RunWriter.create(parent, ["pytest"], labels)
    writer.append([swept(name) for name in names])
    return writer.close(finished=False).folder


def labels_in(folder):
    return [result.subject.label for result in read_run(folder).results]


@pytest.mark.parametrize(("cut", "left"), [(1, ["a", "b"]), (40, ["a"])])
def test_a_file_that_ends_mid_line_is_read_and_carried_on(tmp_path, cut, left):
    lines = stored(tmp_path, "a", "b") / "results.jsonl"
    lines.write_bytes(lines.read_bytes()[:-cut])
    assert labels_in(lines.parent) == left
    writer = RunWriter(lines.parent)
    writer.append([swept("c")])
    writer.close()
    assert labels_in(lines.parent) == [*left, "c"]


def test_runs_that_start_together_get_a_folder_each(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        folders = list(pool.map(lambda name: stored(tmp_path, name), "abcdefgh"))
    assert [labels_in(folder) for folder in folders] == [[name] for name in "abcdefgh"]


def test_runs_are_listed_in_the_order_they_began(tmp_path):
    folders = [stored(tmp_path) for _ in range(10)]
    (tmp_path / "README.md").touch()
    assert list_runs(tmp_path) == folders


def test_last_is_the_last_run_with_the_same_labels(tmp_path):
    ours = stored(tmp_path, labels={"sdk": "3.3"})
    theirs = stored(tmp_path, labels={"sdk": "3.4"})
    assert resume.reopen("last", tmp_path, {"sdk": "3.3"}).close().folder == ours
    assert resume.reopen("last", tmp_path, {}) is None
    with pytest.raises(InputError, match="Give the same"):
        resume.reopen(theirs.name, tmp_path, {})


def test_a_run_is_not_resumed_on_another_commit(tmp_path, monkeypatch):
    stored(tmp_path)
    monkeypatch.setattr(resume, "current_commit", lambda: "another")
    with pytest.raises(InputError, match="must not mix two"):
        resume.reopen("last", tmp_path, {})


@pytest.mark.parametrize("given", [["sdk"], ["=3.4"], ["sdk=3.3", "sdk=3.4"]])
def test_a_bad_label_is_named(given):
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_labels(given)
