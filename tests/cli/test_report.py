import csv
import os
import re
from dataclasses import replace

import pytest

from cyclecheck.cli.main import main
from cyclecheck.report.words.wording import HOST_CAVEAT
from cyclecheck.results.identity import SeriesId
from cyclecheck.runs.writer import RunWriter
from tests.history.nights import HOST, count, night, sweep
from tests.report.test_news import REGRESSED


@pytest.fixture
def reports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    return tmp_path / "reports"


def outputs(reports, capsys):
    files = [(reports / name).read_text("utf-8") for name in ("index.html", "summary.md")]
    return [capsys.readouterr().out, *files]


def test_the_terminal_the_page_and_the_markdown_agree(reports, capsys, monkeypatch):
    damaged = night(reports, count())
    (damaged / "run.json").write_text("{")
    night(reports, count(origin=HOST))
    night(reports, count(value=1020, origin=HOST, **REGRESSED))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "step.md")
    assert main(["report"]) == 0
    *_, summary = texts = outputs(reports, capsys)
    for said in ("1 regressed", "+2.0%", "test_a", damaged.name, HOST_CAVEAT):
        assert all(said in text for text in texts)
    assert (reports.parent / "step.md").read_text("utf-8") == "\n" + summary


def test_every_link_leads_to_a_file_of_the_site(reports):
    night(reports, *(sweep(f"gone{n}") for n in range(20)))  # too many to draw
    for slope in (1000, 1000, 1100):
        night(reports, count(value=slope))
    main(["report"])
    links = [
        page.parent / link
        for page in [reports / "index.html", *reports.glob("series/*.html")]
        for link in re.findall(r'(?:href|src)="(?!data:)([^"#]*)', page.read_text("utf-8"))
    ]
    assert len(links) > 40
    assert all(link.is_file() for link in links)


def test_names_are_safe_as_files_and_as_cells(reports):
    names = ["../" + "é/" * 300 + end for end in ("!", "?")] + ["=1", "+1", "-1", "@a", "\udcff"]
    night(reports, *(replace(count(name), subject=SeriesId(name)) for name in names))
    main(["report"])
    assert len(list(reports.glob("series/*.html"))) == len(names)
    with (reports / "history.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {"'=1", "'+1", "'-1", "'@a"} <= {row["test"] for row in rows}


def test_a_killed_run_is_drawn_and_a_backlog_is_left(reports, capsys):
    backlog = night(reports, *(sweep(f"test_{n}") for n in range(20)))
    killed = night(reports, sweep(), finished=False)
    main(["report"])
    assert "did not finish" in (killed / "index.html").read_text("utf-8")
    assert list(killed.glob("plots/*.png"))
    assert not (backlog / "index.html").exists()
    assert f"cyclecheck report reports/{backlog.name}" in capsys.readouterr().out


def test_a_run_killed_again_after_a_resume_is_drawn_again(reports):
    page = night(reports, count(), finished=False) / "index.html"
    page.write_text("stale")
    os.utime(page, (0, 0))
    main(["report"])
    assert "test_a" in page.read_text("utf-8")


def test_a_run_being_written_is_left_alone_and_hides_nothing(reports, capsys):
    for results in ([count("a", **REGRESSED), count("b")], [count("b")]):
        writer = RunWriter.create(reports, ["pytest"])
        writer.append(results)
        if len(results) == 2:
            writer.close()
    assert main(["report"]) == 0
    assert "last night: 1 regressed, 1 still running\n" in capsys.readouterr().out
    assert main(["report", str(writer.folder)]) == 2
    assert not (writer.folder / "index.html").exists()
    writer.append([count("a")])
    assert len(writer.close().results) == 2


def test_one_run_gets_its_own_page_and_no_site(reports):
    run = night(reports, count())
    assert main(["report", str(run)]) == 0
    assert "1 passed" in (run / "index.html").read_text("utf-8")
    assert not (run / "series").exists()
    assert not (reports / "index.html").exists()


def test_pages_of_pruned_series_go_and_other_files_stay(reports):
    old = night(reports, count("old"))
    night(reports, count("new"))
    main(["report"])
    (reports / "series" / "notes.html").write_text("mine")
    old.rename(reports / "pruned")
    main(["report"])
    assert len(list(reports.glob("series/*"))) == 3  # a page, its table and the notes
    assert (reports / "series" / "notes.html").exists()


def test_a_folder_without_runs_is_refused_and_untouched(reports, capsys):
    reports.mkdir()
    assert main(["report"]) == 2
    assert "holds no readable run" in capsys.readouterr().err
    assert not list(reports.iterdir())


def test_a_place_that_cannot_be_written_is_one_line(reports, capsys):
    night(reports, count())
    (reports / "history.csv").mkdir()
    assert main(["report"]) == 2
    assert "Cannot write the report in reports: Is a directory" in capsys.readouterr().err
