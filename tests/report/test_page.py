import csv
import re
from dataclasses import replace

import pytest

from cyclecheck.report.run.page import write_report
from cyclecheck.report.terminal.text import closing_table
from cyclecheck.runs.writer import RunWriter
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
    assert "<script" not in html
    assert "&lt;script&gt;" in html
    with (run.folder / "summary.csv").open(encoding="utf-8", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["test"] == row["name"] == f"'{HOSTILE}"
    assert all(line.isprintable() for _, line in closing_table(run.results))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("expect", ["linear", "constant", "cubic", lambda x: x**1.5])
@pytest.mark.parametrize("measure", [lambda x: 5, lambda x: 100 - x])
def test_flat_and_falling_sweeps_can_be_drawn(tmp_path, measure, expect):
    result = replace(swept(measure=measure, expect=expect), test_outcome="passed")
    run, _ = report(tmp_path, result)
    assert (run.folder / result.plot_path).read_bytes().startswith(b"\x89PNG")
