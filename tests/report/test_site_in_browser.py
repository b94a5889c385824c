import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from cyclecheck.measure.subject import Subject
from cyclecheck.report.site import report_on
from tests.report.test_news import REGRESSED
from tests.runs.history_nights import IPU, count, night, sweep

HOSTILE = """z"'></title></svg></script><img src=x onerror="document.body.remove()">$x${{ 1 }}"""
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)

USE_THE_TABLE = """
  const names = () => [...document.querySelectorAll("#series tbody tr")]
    .filter(row => row.offsetHeight).map(row => row.querySelector("a").textContent[0]).join("");
  const enter = (id, value) => {
    const control = document.getElementById(id);
    control.value = value;
    control.dispatchEvent(new Event("input"));
    return names();
  };
  const click = text => {
    [...document.querySelectorAll("th button")].find(each => each.textContent === text).click();
    return names();
  };
  return {
    opened: names(),
    filtered: ["BETA", "ipu alpha", "<img", ".*"].map(text => enter("filter", text)),
    tally: document.getElementById("shown").textContent,
    cleared: enter("filter", ""),
    statuses: ["regressed", ""].map(status => enter("status", status)),
    sorted: ["Latest", "Latest", "Series", "Series", "Last change"].map(click),
  };
"""
READ_THE_PAGE = """
  return {
    text: document.querySelector("main").innerText,
    foreign: document.querySelectorAll("img, [onerror]").length,
    fetched: performance.getEntriesByType("resource").length,
    charts: [...document.querySelectorAll("svg .dots")].map(dots => dots.getBBox().x > 0),
  };
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for last in (False, False, False, True):
        origin = replace(IPU, machine={HOSTILE: HOSTILE * last})
        hostile = sweep(HOSTILE, 50 + last, origin=origin)
        hostile = replace(hostile, subject=Subject(HOSTILE, parameter=HOSTILE))
        beta = count("beta", 10_500, **REGRESSED) if last else count("beta", 10_000)
        run = night(folder, count("alpha", 900), beta, hostile, labels={"note": HOSTILE[:9]})
        (run / "index.html").touch()
    report_on(folder)
    return folder


@pytest.fixture
def evaluate(tmp_path):
    """Open a copy of a page with a function's body added, and return what that returns."""
    names = ("chromium", "chromium-browser", "google-chrome")
    browser = next(filter(None, map(shutil.which, names)), None)
    if not browser:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")

    def evaluate(page, body, first=""):
        answer = f"document.documentElement.dataset.answer = JSON.stringify((() => {{{body}}})())"
        copy = tmp_path / "page.html"
        text = page.read_text("utf-8").replace("<script>", f"<script>{first}")
        copy.write_text(f"{text}<script>onload = () => {answer}</script>", "utf-8")
        sandbox = ["--no-sandbox"] * (os.geteuid() == 0)
        profile = f"--user-data-dir={tmp_path / 'profile'}"
        command = [browser, *FLAGS, *sandbox, profile, "--dump-dom", copy.as_uri()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
        found = re.search(r'data-answer="([^"]*)"', done.stdout)
        assert found, done.stderr
        return json.loads(html.unescape(found[1]))

    return evaluate


def test_the_table_filters_and_sorts(site, evaluate):
    assert evaluate(site / "index.html", USE_THE_TABLE) == {
        "opened": "bza",
        "filtered": ["b", "a", "z", ""],
        "tally": "0 of 3",
        "cleared": "bza",
        "statuses": ["b", "bza"],
        "sorted": ["baz", "zab", "abz", "zba", "bza"],
    }


@pytest.mark.parametrize("pattern", ["index.html", "series/z*"])
def test_names_stay_text_and_charts_are_drawn_with_nothing_fetched(site, evaluate, pattern):
    (page,) = site.glob(pattern)
    seen = evaluate(page, READ_THE_PAGE)
    assert f"machine {HOSTILE}:" in seen["text"]
    assert (seen["foreign"], seen["fetched"]) == (0, 0)
    assert seen["charts"] == [True] * 3


@pytest.mark.parametrize(("now", "notices"), [("04T09:00", []), ("07T09:00", ["3 days old"])])
def test_a_page_that_missed_a_night_says_so(site, evaluate, now, notices):
    clock = f"Date.now = () => Date.parse('2027-01-{now}Z');"
    text = evaluate(site / "index.html", READ_THE_PAGE, first=clock)["text"]
    assert re.findall(r"\S+ days old", text) == notices
