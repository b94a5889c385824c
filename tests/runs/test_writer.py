import errno
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timezone

import pytest

from cyclecheck import InputError
from cyclecheck.runs import resume
from cyclecheck.runs.folder import list_runs, parse_labels, read_run
from cyclecheck.runs.writer import RunWriter
from tests.gate.nights import HOST, History, single
from tests.results.test_result import swept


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
    assert resume.run_to_resume("last", tmp_path, {"sdk": "3.3"}).folder == ours
    assert resume.run_to_resume("last", tmp_path, {}) is None
    with pytest.raises(InputError, match="has the labels"):
        resume.run_to_resume(theirs.name, tmp_path, {})


def test_an_older_run_never_stands_in_for_a_damaged_one(tmp_path):
    stored(tmp_path, "a")
    (stored(tmp_path, "b") / "run.json").write_text("{")
    assert resume.run_to_resume("last", tmp_path, {}) is None


def test_a_run_is_not_resumed_on_another_device(tmp_path):
    on_host = History(tmp_path).store(single(origin=HOST))
    assert resume.run_to_resume("last", tmp_path, {}, "ipu") is None
    with pytest.raises(InputError, match="did not run on the ipu"):
        resume.run_to_resume(on_host.name, tmp_path, {}, "ipu")


def test_rubbish_after_the_last_line_costs_no_result(tmp_path):
    folder = stored(tmp_path, "a")
    with (folder / "results.jsonl").open("ab") as file:
        file.write(b"\0\0\xff\xfe")
    assert labels_in(RunWriter(folder).close().folder) == ["a"]


def test_a_run_that_cannot_begin_leaves_no_folder(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        stored(tmp_path)
    assert list_runs(tmp_path) == []


def test_times_are_utc_wherever_the_machine_is(project):
    project.env["TZ"] = "Pacific/Kiritimati"
    before = datetime.now(timezone.utc).replace(microsecond=0)
    create = "from cyclecheck.runs.writer import *; RunWriter.create(Path('reports'), []).close()"
    project.python("-c", create)
    (run,) = project.runs()
    assert before <= run.info.start <= datetime.now(timezone.utc)
    assert run.folder.name.startswith(f"{run.info.start:%Y%m%dT%H%M%SZ}")
    assert run.info.ended.endswith("+00:00")


def test_nan_never_reaches_the_file(tmp_path):
    writer = RunWriter.create(tmp_path, ["pytest"])
    with pytest.raises(ValueError, match="JSON compliant"):
        writer.append([swept("a"), replace(swept("b"), threshold=float("nan"))])
    assert labels_in(writer.close().folder) == []


def test_a_run_is_not_resumed_on_another_commit(tmp_path, monkeypatch):
    stored(tmp_path)
    monkeypatch.setattr(resume, "current_commit", lambda: "another")
    with pytest.raises(InputError, match="must not mix two"):
        resume.run_to_resume("last", tmp_path, {})


@pytest.mark.parametrize("given", [["sdk"], ["=3.4"], ["sdk=3.3", "sdk=3.4"]])
def test_a_bad_label_is_named(given):
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_labels(given)
