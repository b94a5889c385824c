import csv
import re
from dataclasses import replace

import pytest

from cyclecheck.report.run import pictures
from cyclecheck.report.run.page import write_report
from cyclecheck.report.terminal.closing import closing_lines
from cyclecheck.runs.folder import MissingSeries, TestReport, read_run
from cyclecheck.runs.writer import RunWriter
from tests.history.nights import count, night, sweep
from tests.report.test_news import REGRESSED
from tests.results.test_result import swept

HOSTILE = '=cmd()<script>alert("$\\frac$")</script>\x1b[2J\n漢'


def report(tmp_path, *results):
    writer = RunWriter.create(tmp_path, ["pytest"])
    writer.append(results)
    run = writer.close()
    return run, write_report(run).read_text(encoding="utf-8")


def test_failures_come_first_on_a_page_that_needs_no_other_file(tmp_path):
    good = replace(swept(), test="a_good", test_outcome="passed")
    bad = replace(swept(measure=lambda x: x * x), test="z_bad", test_outcome="failed")
    _, html = report(tmp_path, good, bad)
    assert "1 failed, 1 passed" in html
    assert html.index("z_bad") < html.index("a_good")
    links = re.findall(r'(?:src|<link[^>]* href)="(.{5})', html)
    assert set(links) == {"data:"}
    assert html.count("data:image/png") == 4  # two plots, in halves


@pytest.mark.filterwarnings("error")
def test_a_users_text_stays_text(tmp_path):
    run, html = report(tmp_path, replace(swept(HOSTILE), test=HOSTILE, test_outcome="passed"))
    assert html.count("<script") == 1  # our own
    assert "&lt;script&gt;" in html
    with (run.folder / "summary.csv").open(encoding="utf-8", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["test"] == row["name"] == f"'{HOSTILE}"
    assert all(line.isprintable() for line, _ in closing_lines(run.results, [], [], verbose=False))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("expect", ["linear", "constant", "cubic", lambda x: x**1.5])
@pytest.mark.parametrize("measure", [lambda x: 5, lambda x: 100 - x])
def test_flat_and_falling_sweeps_can_be_drawn(tmp_path, measure, expect):
    result = replace(swept(measure=measure, expect=expect), test_outcome="passed")
    run, _ = report(tmp_path, result)
    assert (run.folder / result.plot_path).read_bytes().startswith(b"\x89PNG")


def test_a_large_run_draws_only_what_needs_attention(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MOST_PLOTS", 3)
    troubled = sweep("test_slower", **REGRESSED)
    run, html = report(tmp_path, troubled, *(sweep(f"test_{number}") for number in range(3)))
    assert list(run.folder.glob("plots/*")) == [run.folder / troubled.plot_path]
    assert "This run has 4 sweeps. Past 3, only those that need attention are drawn" in html


def test_a_page_names_what_has_vanished_and_counts_an_xfail_apart(tmp_path):
    tests = [TestReport("a", "xfailed", "expected to fail"), TestReport("b", "skipped")]
    folder = night(tmp_path, tests=tests, vanished=(MissingSeries("1f", "ipu", "test_c: model"),))
    html = write_report(read_run(folder)).read_text("utf-8")
    assert "1 xfailed, 1 skipped" in html
    assert "<li>test_c: model</li>" in html


@pytest.mark.parametrize(("by_findings", "times"), [(True, 0), (False, 1)])
def test_a_message_that_the_findings_made_is_not_shown_beside_them(tmp_path, by_findings, times):
    ending = TestReport("test_a", "failed", "in so many words", by_findings=by_findings)
    folder = night(tmp_path, count(**REGRESSED), tests=[ending])
    assert write_report(read_run(folder)).read_text("utf-8").count("in so many words") == times
