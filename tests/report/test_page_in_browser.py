"""The run page, as a reader sees it."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

from cyclecheck.history.reader import timeline_name
from cyclecheck.report.rendering import leave_marker
from cyclecheck.report.run.page import link_to_history, write_report
from cyclecheck.results.finding import Gate
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import Profile
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import TestReport, read_run
from tests.history.nights import night
from tests.report.browser import open_tab
from tests.results.families import IPU, TIMED, series
from tests.results.test_result import swept

CURVED = "test_a.py::test_curved"
LINKS = "return [...document.links].filter(a => a.offsetParent).map(a => a.href)"


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with open_tab(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    counters = ("outer", "inner_ipu_0")
    grid = [series(origin=TIMED, replicas=n, counter=each) for n in (1, 2) for each in counters]
    curved = replace(swept(measure=lambda x: x * x), test=CURVED, test_outcome="failed")
    sides = SeriesId("model", config={"replicas": 2}, against=SeriesId("model", config={"seed": 1}))
    compared = Result.of_rounds(sides, IPU, [{0: 5, 1: 6}], test="test_a.py::test_compared")
    tests = [TestReport(CURVED, "failed", "assert 'fail' == 'pass'")]
    run = read_run(night(tmp_path_factory.mktemp("reports"), *grid, curved, compared, tests=tests))
    write_report(run)
    return run


def text_of(tab, test):
    anchor = f"test-{hashlib.sha256(test.encode()).hexdigest()[:8]}"
    return tab.run(f"return document.getElementById('{anchor}').innerText")


def dead_links(tab):
    return [url for url in tab.run(LINKS) if not Path(unquote(urlparse(url).path)).exists()]


def test_failures_and_then_families_open_the_page(tab, run):
    tab.open(run.folder / "index.html")
    first, second, *_ = tab.run(
        "return [...document.querySelectorAll('section')].map(each => each.innerText)"
    )
    assert "test_curved" in first
    assert "replicas=2 is best" in second
    claims = tab.run(
        "return [...document.querySelectorAll('#tests td:nth-child(3)')].map(td => td.innerText)"
    )
    assert claims == ["linear", *["no claim"] * 3]


def test_a_failed_claim_leads_and_gets_no_fitted_line(tab, run):
    tab.open(run.folder / "index.html")
    text = text_of(tab, CURVED)
    assert text.index("is not linear") < text.index("assert 'fail'")
    assert "30.0, then 50.0 per unit of steps" in text
    assert "overhead" not in text


def test_a_comparison_names_its_other_side(tab, run):
    tab.open(run.folder / "index.html")
    assert "model (seed=1, default replicas)\n6.00" in text_of(tab, "test_a.py::test_compared")


def test_links_to_the_history_show_once_there_is_one(tab, run):
    page = run.folder / "index.html"
    tab.open(page)
    assert dead_links(tab) == []
    tables = {(run.folder / f"{name}.csv").as_uri() for name in ("samples", "summary", "scaling")}
    assert tables <= set(tab.run(LINKS))
    link_to_history(run.folder)
    leave_marker(run.folder.parent)
    tab.open(page)
    trends = [f"series/{timeline_name(result, {})}.html" for result in run.results]
    shown = {(run.folder.parent / link).as_uri() for link in ("index.html#back", *trends)}
    assert {unquote(url) for url in dead_links(tab)} <= set(map(unquote, shown))
    assert len(dead_links(tab)) > 1


def test_a_page_that_is_sent_alone_links_only_to_itself(tab, run, tmp_path):
    page = Path(shutil.copy(run.folder / "index.html", tmp_path))
    link_to_history(tmp_path)
    tab.open(page)
    assert {url.partition("#")[0] for url in tab.run(LINKS)} == {page.as_uri()}
    assert "samples.csv" not in tab.run("return document.body.innerText")


def test_a_phone_shows_every_figure_and_stacks_the_halves(tab, run):
    tab.open(run.folder / "index.html", width=390)
    assert tab.run("return document.documentElement.scrollWidth") <= 390
    boxes = (
        "return [...document.querySelectorAll('{}')].map(e => e.getBoundingClientRect().toJSON())"
    )
    assert max(box["right"] for box in tab.run(boxes.format("td, dd"))) <= 390
    halves = tab.run(boxes.format("section > .halves img"))
    assert len(halves) == 4  # of the family, and of the failed sweep
    assert all(300 < half["width"] < half["right"] <= 390 for half in halves)
    assert all(below["top"] >= above["bottom"] for above, below in zip(halves, halves[1:]))


def test_tests_that_all_failed_are_listed_once(tab, tmp_path):
    grid = [series(origin=TIMED, replicas=n) for n in (1, 2)]
    tests = [TestReport(result.test, "failed", "it broke") for result in grid]
    tab.open(write_report(read_run(night(tmp_path, *grid, tests=tests))))
    first, *others = tab.run(
        "return [...document.querySelectorAll('section')].map(s => s.className)"
    )
    assert first == "overview"
    assert "overview" not in others


def test_a_profile_can_be_read_on_a_phone(tab, tmp_path):
    names = ("ReduceMean#2", "feed_forward_projection/MatMul", "x" * 80)
    old = [Operator("encoder/layer0/Sin", "Sin", "4", 300)]
    new = [*old, *(Operator(f"encoder/layer1/norm/{name}", "Add", "4", 300) for name in names)]
    gate = Gate("regressed", profile=Profile.of(300, old))
    result = replace(series(over=None), gate=gate, profiles=(Profile.of(1000, new),))
    tab.open(write_report(read_run(night(tmp_path, result))), width=390)
    assert tab.run("return document.documentElement.scrollWidth") <= 390
    text = " ".join(tab.run("return document.querySelector('.profile').innerText").split())
    for words in ("add up to 120.0% of it", "operator share count change", "ReduceMean#2 new"):
        assert words in text
    broken = tab.run("""
      const texts = [...document.querySelectorAll(".profile .name")].map(name => name.firstChild);
      return texts.filter(text => {
        const range = new Range();
        range.setEnd(text, text.data.trimEnd().length), range.setStart(text, 0);
        return range.getClientRects().length > 1;
      }).map(text => text.data.trim());
    """)
    assert broken == ["x" * 80]
