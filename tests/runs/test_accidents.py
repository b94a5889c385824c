"""Wrong clocks, lost files, rival writers and hostile JSON."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

from cyclecheck import InputError
from cyclecheck.cli import compare
from cyclecheck.cli.main import main
from cyclecheck.gate.accept import accept
from cyclecheck.gate.file import read_entries
from cyclecheck.report.site.pages import report_on
from cyclecheck.runs import order, writer
from cyclecheck.runs.folder import TestReport, list_runs, read_run
from cyclecheck.runs.writer import RunWriter
from tests.gate.nights import History, single


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "reports")


@pytest.mark.parametrize("days", [365, -365])
def test_a_wrong_clock_hides_nothing_and_is_named(history, monkeypatch, days):
    class Wrong(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days)

    history.outcomes(1000, 1000)
    with monkeypatch.context() as patch:
        patch.setattr(order, "datetime", Wrong)
        assert history.outcomes(2500) == ["regressed"]
    wrong = list_runs(history.path)[-1].name
    assert f"run {wrong}: it is dated" in "".join(report_on(history.path))
    assert history.outcomes(1000, 1100) == ["ok", "regressed"]
    accept("last", history.path)
    assert history.outcomes(1100, 2500) == ["ok", "regressed"]
    told = report_on(history.path)
    assert told[0].startswith("last night: 1 regressed")
    assert f"run {wrong}: it is dated" in "".join(told)


@pytest.mark.parametrize(
    ("days", "wrong"),
    [([-3, -2, -1], []), ([-3, 400, 401, 402, -1], [1, 2, 3]), ([-3, -2, -90, -1], [2])],
)
def test_the_fewest_dates_are_doubted(days, wrong):
    now = datetime.now(timezone.utc)
    assert order.misdated([now + timedelta(day) for day in days]) == set(wrong)


@pytest.mark.parametrize(
    "disturb",
    [
        lambda file: file.unlink(),
        lambda file: file.write_text(""),
        lambda file: shutil.copy(file, file.with_name("copy")).replace(file),
        lambda file: shutil.rmtree(file.parent),
    ],
)
def test_results_that_vanish_during_a_run_are_written_again(tmp_path, disturb):
    run = RunWriter.create(tmp_path, ["pytest"])
    for test in "ab":
        run.append([single(test=test)])
        disturb(run.folder / "results.jsonl")
    assert [result.test for result in read_run(run.close().folder).results] == ["a", "b"]
    assert "written again" in run.notices[0]


@pytest.mark.parametrize("lines", [0, 1, 1.5])
def test_a_finished_run_that_was_cut_short_is_damaged(history, lines):
    file = history.store(single(test="a"), single(test="b")) / "results.jsonl"
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * lines / 2)])
    with pytest.raises(InputError, match=r"damaged.*cut short"):
        read_run(file.parent)


def test_acceptances_at_once_all_arrive(history, tmp_path):
    runs = [history.store(single(test=f"test_{n}")).name for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda run: accept(run, history.path, file=tmp_path / "all.json"), runs))
    assert len(read_entries(tmp_path / "all.json")) == 8


def test_a_run_killed_as_it_began_is_no_run(history):
    history.store(single())
    folder, _ = order.new_run_folder(history.path)
    (folder / "results.jsonl").touch()
    assert history.open().warnings == []


def test_listing_a_test_appends_and_a_killed_run_keeps_the_list(tmp_path, monkeypatch):
    run = RunWriter.create(tmp_path, ["pytest"])
    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_whole", lambda *_: pytest.fail("run.json was rewritten"))
        for outcome in ("passed", "failed"):
            run.list_test(TestReport("a", outcome))
    assert read_run(run.folder).info.tests == (TestReport("a", "failed"),)
    assert json.loads((run.close().folder / "run.json").read_text())["tests"][0]["test"] == "a"


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("run.json", '"command": [', '"command": null, "was": ['),
        ("run.json", '"labels": {}', '"labels": ' + "[" * 10**5),
        ("results.jsonl", "[0, 1000]", f"[0, {10**400}]"),
        ("results.jsonl", "[0, 1000]", f"[{10**400}, 1000]"),
        ("results.jsonl", "[0, 1000]", f"[0, {'9' * 5000}]"),
        ("results.jsonl", '"value": 1000.0', '"value": 1e999'),
    ],
    ids=lambda text: text[:24],
)
def test_hostile_json_is_bad_input(history, capsys, file, old, new):
    run = history.store(single())
    (run / file).write_text((run / file).read_text().replace(old, new))
    assert main(["compare", str(run), str(run)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "is damaged" in line


def test_an_unexpected_error_is_not_a_failed_claim(monkeypatch):
    monkeypatch.setattr(compare, "main", lambda args: 1 / 0)
    assert main(["compare", "a", "b"]) == 2


@pytest.mark.parametrize("name", ["run.json", "results.jsonl", "baseline.json"])
def test_a_stored_file_past_the_limit_is_not_read(history, name):
    history.outcomes(1000)
    (folder,) = list_runs(history.path)
    with (folder / name).open("ab") as sparse:
        sparse.truncate(10**9 + 1)
    with pytest.raises(InputError, match=f"{name} has 1,000,000,001 bytes, and the limit is 1,000"):
        read_entries(folder / name) if name == "baseline.json" else read_run(folder)
