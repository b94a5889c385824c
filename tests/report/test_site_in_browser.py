import csv
import hashlib
import re
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlparse

import pytest

from cyclecheck.report.site.pages import report_on
from cyclecheck.results.identity import SeriesId
from cyclecheck.runs.folder import read_run
from cyclecheck.runs.tables import write_tables
from tests.history.nights import IPU, count, night, sweep
from tests.report.browser import open_tab
from tests.report.test_news import REGRESSED
from tests.report.twelve_nights import write_nights

HOSTILE = """z"'></title></svg></script><img src=x onerror="document.body.remove()">$x${{ 1 }}"""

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
    foreign: document.querySelectorAll("img, b, [onerror]").length,
    fetched: performance.getEntriesByType("resource").length,
    charts: [...document.querySelectorAll("svg .dots")].map(dots => dots.getBBox().x > 0),
  };
"""
READ_THE_VIEW = """
  const all = selector => [...document.querySelectorAll(selector)];
  return {
    controls: all("#filter, #status").map(control => control.value),
    order: all("[aria-sort]").map(header => `${header.textContent} ${header.ariaSort}`),
    rows: all("#series tbody tr:not([hidden]) a").map(link => link.textContent),
  };
"""
SHOWN = """
  const shown = selector => [...document.querySelectorAll(selector)]
    .filter(element => element.getClientRects().length);
"""
FIND_FAULTS = """
  const box = element => element.getBoundingClientRect();
  const touch = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const [labels, right] = [shown("svg text"), document.documentElement.clientWidth];
  return Object.entries({
    "off screen": shown("main *").filter(each => box(each).left < 0 || box(each).right > right),
    "too small": labels.filter(each => box(each).height < 12),
    "touching": labels.filter(a => labels.some(b => a !== b && touch(box(a), box(b)))),
  }).flatMap(([fault, found]) => found.map(each => `${fault}: ${each.outerHTML.slice(0, 80)}`));
"""
READ_THE_COLOURS = """
  const luminance = colour => colour.match(/[0-9.]+/g).slice(0, 3)
    .reduce((sum, value, at) => sum + [0.2126, 0.7152, 0.0722][at] * (value / 255) ** 2.2, 0);
  const ground = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? ground(element.parentElement) : luminance(colour);
  };
  const contrasts = shown("main *").map(each => {
    const ink = getComputedStyle(each)[each.tagName === "text" ? "fill" : "color"];
    const both = [ground(each), luminance(ink)];
    return (Math.max(...both) + 0.05) / (Math.min(...both) + 0.05);
  });
  return {is_dark: ground(document.body) < 0.1, contrast: Math.min(...contrasts)};
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for last in (False, False, False, True):
        origin = replace(IPU, machine={HOSTILE: HOSTILE * last})
        hostile = sweep(HOSTILE, 50 + last, origin=origin)
        hostile = replace(hostile, subject=SeriesId(HOSTILE, parameter=HOSTILE))
        beta = count("beta", 10_500, **REGRESSED) if last else count("beta", 10_000)
        info = {"labels": {"note": HOSTILE[:9]}, "commit": "</title><b>"}
        run = night(folder, count("alpha", 900), beta, hostile, **info)
        (run / "index.html").touch()
    report_on(folder)
    return folder


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")
    for run in write_nights(folder):
        write_tables(read_run(run))
        (run / "index.html").write_text("a run")
    report_on(folder)
    return folder


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with open_tab(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


def texts(tab, selector):
    found = tab.run(f"{SHOWN} return shown({selector!r}).map(e => e.innerText ?? e.textContent)")
    return [" ".join(text.split()) for text in found]


def open_series(tab, nights, words):
    tab.open(nights / "index.html", f"#filter={words}")
    (row,) = texts(tab, "#series tbody tr")
    tab.follow("#series tr:not([hidden]) .name a")
    return row


def place_of(test, run):
    return f"{(run / 'index.html').as_uri()}#test-{hashlib.sha256(test.encode()).hexdigest()[:8]}"


def test_the_table_filters_and_sorts(site, tab):
    tab.open(site / "index.html")
    assert tab.run(USE_THE_TABLE) == {
        "opened": "bza",
        "filtered": ["b", "a", "z", ""],
        "tally": "0 of 3",
        "cleared": "bza",
        "statuses": ["b", "bza"],
        "sorted": ["baz", "zab", "abz", "zba", "bza"],
    }


@pytest.mark.parametrize("pattern", ["index.html", "series/z*.html"])
def test_names_stay_text_and_charts_are_drawn_with_nothing_fetched(site, tab, pattern):
    (page,) = site.glob(pattern)
    tab.open(page)
    tab.run("for (const fold of document.querySelectorAll('details')) fold.open = true")
    seen = tab.run(READ_THE_PAGE)
    assert f"machine {HOSTILE}:" in seen["text"]
    assert (seen["foreign"], seen["fetched"]) == (0, 0)
    assert seen["charts"] == [True] * 3


@pytest.mark.parametrize(("now", "notices"), [("04T09:00", []), ("07T09:00", ["3 days old"])])
def test_a_page_that_missed_a_night_says_so(site, tab, now, notices):
    clock = f"Date.now = () => Date.parse('2027-01-{now}Z');"
    script = tab.call("Page.addScriptToEvaluateOnNewDocument", source=clock)
    tab.open(site / "index.html")
    tab.call("Page.removeScriptToEvaluateOnNewDocument", **script)
    text = tab.run(READ_THE_PAGE)["text"]
    assert re.findall(r"\S+ days old", text) == notices


@pytest.mark.parametrize("way", ["history.back()", "document.getElementById('history').click()"])
def test_filter_and_order_are_there_on_coming_back(nights, tab, way):
    tab.open(nights / "index.html")
    tab.run(
        "document.getElementById('status').value = 'ok'; document.getElementById('filter').focus()"
    )
    tab.call("Input.insertText", text="layers encoder")
    for _ in range(2):
        tab.point_at("[data-key=series] button", "mousePressed", "mouseReleased")
    tab.follow("#series tr:not([hidden]) .name a")
    with tab.loading():
        tab.run(f"setTimeout(() => {way})")  # so that the call returns before the page is left
    assert tab.run(READ_THE_VIEW) == {
        "controls": ["layers encoder", "ok"],
        "order": ["Series descending"],
        "rows": ["test_layers · encoder · attention", "test_layers · encoder"],
    }


@pytest.mark.parametrize("way", ["history.back()", "document.getElementById('history').click()"])
def test_so_are_the_place_on_the_page_and_what_was_unfolded(nights, tab, way):
    place = "return [scrollY, document.querySelector('details').open]"
    tab.open(nights / "index.html", width=390)
    tab.point_at("summary", "mousePressed", "mouseReleased")
    tab.point_at("#series tr:last-child .name a")
    before = tab.run(place)
    tab.follow("#series tr:last-child .name a")
    with tab.loading():
        tab.run(f"setTimeout(() => {way})")  # so that the call returns before the page is left
    assert tab.run(place) == before
    assert before[0] > 800


@pytest.mark.parametrize("beside", [0, -40])
def test_a_tap_reads_the_nearest_dot_and_opens_nothing(nights, tab, beside):
    open_series(tab, nights, "slower")
    page = tab.run("return location.href")
    tab.tap("#trend .dots a:nth-child(3) circle", beside)
    caption = "700 · 2027-01-03 02:00 UTC · commit 03c0ffee03c0 · open this run"
    assert (texts(tab, "#trend figcaption")[0], tab.run("return location.href")) == (caption, page)
    tab.follow("#trend figcaption a")
    assert tab.run("return location.href") == place_of("test_slower", *nights.glob("20270103T*"))


@pytest.mark.parametrize("pattern", ["index.html", "series/encoder*.html"])
def test_a_page_that_is_sent_alone_has_no_dead_link(nights, tab, tmp_path, pattern):
    page, links = next(nights.glob(pattern)), "return document.querySelectorAll('a[href]').length"
    tab.open(page)
    assert tab.run(links) > 10
    tab.open(Path(shutil.copy(page, tmp_path)))
    assert tab.run(links) == 0


def test_the_csv_of_every_series_holds_what_its_trends_plot(nights, tab):
    for page in nights.glob("series/*.html"):
        tab.open(page)
        plotted = tab.run("""
          return [...document.querySelectorAll("#trend .dots")].map(dots =>
            [...dots.children].map(dot => parseFloat(dot.textContent.replaceAll(",", ""))));
        """)
        _, *rows = csv.reader(page.with_suffix(".csv").read_text("utf-8").splitlines())
        columns = [list(map(float, column)) for column in list(zip(*rows))[3:-4]]
        assert columns == [pytest.approx(each, rel=1e-4) for each in plotted]


def test_an_address_that_makes_no_sense_shows_every_series(nights, tab):
    tab.open(nights / "index.html", "#status=gone&sort=-%&other=1")
    view = tab.run(READ_THE_VIEW)
    assert (view["controls"], view["order"], len(view["rows"])) == (["", ""], [], 6)


def test_failed_shows_a_failed_claim_and_a_failed_test_but_no_regression(nights, tab):
    tab.open(nights / "index.html", "#status=failed")
    assert tab.run(READ_THE_VIEW)["rows"] == ["test_bends · encoder", "test_output · model"]


def test_a_dot_gives_its_night_and_leads_to_it(nights, tab):
    open_series(tab, nights, "slower")
    latest = "1,900 · 2027-01-12 02:00 UTC · commit 12c0ffee12c0 · regressed"
    assert texts(tab, "#trend figcaption")[0] == latest
    third = "#trend .dots a:nth-child(3) circle"
    tab.point_at(third)
    assert texts(tab, "#trend figcaption")[0] == "700 · 2027-01-03 02:00 UTC · commit 03c0ffee03c0"
    tab.follow(third)
    assert tab.run("return location.href") == place_of("test_slower", *nights.glob("20270103T*"))


def test_the_axes_are_fine_enough_to_read_a_level(nights, tab):
    open_series(tab, nights, "slower")
    labels = texts(tab, "#trend figure:first-child .y text")
    assert labels == [f"{value:,}" for value in range(600, 2001, 200)]
    assert texts(tab, "#trend figure:first-child .x text") == [f"Jan {n}" for n in range(2, 13, 2)]


def test_a_regression_says_since_when_and_draws_its_baseline(nights, tab):
    open_series(tab, nights, "slower")
    assert texts(tab, ".lead") == ["regressed 1.90k per batch"]
    assert texts(tab, ".said")[0].startswith("+145% on 2027-01-11, at commit 11c0ffee11c0: ")
    assert (
        texts(tab, "#trend h2")[1]
        == "Overhead per step ipu-cycles · unchanged since the first runs"
    )
    zero, fit, baseline = tab.run("""
      return [".y line", ".fit", ".baseline"].map(
        kind => document.querySelector(`#latest ${kind}`).y2.baseVal.value);
    """)
    at_200 = (50_000 + 700 * 200) / (50_000 + 1900 * 200)
    assert (zero - baseline) / (zero - fit) == pytest.approx(at_200, abs=0.02)


def test_a_series_links_its_tables(nights, tab):
    open_series(tab, nights, "slower")
    (run,) = nights.glob("20270112T*")
    own = Path(urlparse(tab.run("return location.href")).path).with_suffix(".csv")
    files = [run / "summary.csv", run / "samples.csv", own, nights / "history.csv"]
    links = tab.run("""return [...document.querySelectorAll("[href$='.csv']")].map(a => a.href)""")
    assert links == [file.as_uri() for file in files]


def test_a_failed_test_leads_to_its_place_in_the_run(nights, tab):
    tab.open(nights / "index.html")
    links = dict(tab.run("return [...news.querySelectorAll('a')].map(a => [a.text, a.href])"))
    (run,) = nights.glob("20270112T*")
    assert links["test_output"] == place_of("test_output", run)
    assert links["the test in its run"] == place_of("test_bends", run)


def test_the_news_counts_each_test_once_and_gives_dates(nights, tab):
    tab.open(nights / "index.html")
    assert texts(tab, "h1") == ["1 regressed, 2 failed"]
    slower, bends, _ = texts(tab, ".finding")
    assert "+145% on 2027-01-11, at commit 11c0ffee11c0" in slower
    assert "encoder is not linear in batches_per_step +169% on 2027-01-10" in bends


def test_a_finding_is_a_sentence_over_a_table_with_its_baseline_a_link(nights, tab):
    tab.open(nights / "index.html")
    card = ".finding:first-of-type"
    assert len(texts(tab, f"{card} tr")) == 5
    assert "threshold" not in texts(tab, card)[0]
    tab.point_at(f"{card} summary", "mousePressed", "mouseReleased")
    assert "commit: 10c0ffee10c0 → 11c0ffee11c0" in texts(tab, card)[0]
    tab.follow(f"{card} .said a")
    assert tab.run("return location.href") == place_of("test_slower", *nights.glob("20270110T*"))


def test_a_series_that_bent_leads_with_its_claim_and_quotes_no_line(nights, tab):
    row = open_series(tab, nights, "bends")
    assert row.endswith("2.29M per step at 400 +169% 2027-01-10 +169% 12")
    claim, rise = texts(tab, ".said")
    assert claim == "encoder is not linear in batches_per_step"
    assert rise.startswith("+169% on 2027-01-10, at commit 10c0ffee10c0")
    assert texts(tab, "#trend h2")[0].startswith("Count per step at batches_per_step=400")
    (page,) = texts(tab, "main")
    assert "commit: 09c0ffee09c0 → 10c0ffee10c0" in page
    assert not re.search("overhead|slope", page)


def test_a_flat_counter_shows_the_count_that_it_is_sorted_and_drawn_by(nights, tab):
    assert "2.76k per step on average" in open_series(tab, nights, "attention")
    assert texts(tab, "#trend figcaption")[0].startswith("2,760 ·")
    assert "per batch" not in texts(tab, "main")[0]


def test_a_comparison_names_both_sides(nights, tab):
    half, full = "matmul (partials_type=half)", "matmul (partials_type=float)"
    assert f"{half} vs {full}" in open_series(tab, nights, "float")
    headings = [text.partition(" ipu-cycles")[0] for text in texts(tab, "#trend h2")]
    assert headings == [f"Count per batch of {half}", f"Count per batch of {full}"]


def test_a_timer_is_drawn_in_units_of_time_and_an_earlier_series_says_when(tmp_path, tab):
    timed = sweep(slope=100_000, origin=replace(IPU, unit="ns"))
    for result in (timed, count("other"), count("other")):
        (night(tmp_path, result) / "index.html").touch()
    report_on(tmp_path)
    assert "last measured on 2027-01-01" in open_series(tab, tmp_path, "test_a")
    assert texts(tab, "#latest .y text")[:3] == ["0", "0.5 ms", "1.0 ms"]


def test_each_run_is_listed_with_its_outcomes(nights, tab):
    tab.open(nights / "index.html")
    assert texts(tab, "#runs .rest")[:4] == [
        "2 series regressed 3 failed 2 passed",
        "2 series regressed 2 failed 3 passed",
        "1 series regressed 1 failed 4 passed",
        "5 passed",
    ]


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (780, "light")])
def test_every_page_fits_the_screen_and_can_be_read(nights, site, tab, width, scheme):
    pages = [nights / "index.html", *nights.glob("series/*.html"), site / "index.html"]
    for page in [*pages, *site.glob("series/z*.html")]:
        tab.open(page, width=width, scheme=scheme)
        assert tab.run(SHOWN + FIND_FAULTS) == [], page
        colours = tab.run(SHOWN + READ_THE_COLOURS)
        assert colours["is_dark"] == (scheme == "dark")
        assert colours["contrast"] >= 4.5, page


@pytest.mark.parametrize(("runs", "hours"), [(1, 24), (9, 1), (40, 5), (60, 240)])
def test_labels_stay_apart_however_runs_and_points_are_spread(tmp_path, tab, runs, hours):
    doubling = sweep(points=[2**n for n in range(18)])
    for _ in range(runs):
        (night(tmp_path, doubling, hours_later=hours) / "index.html").touch()
    report_on(tmp_path)
    for width in (390, 780):
        tab.open(*tmp_path.glob("series/*.html"), width=width)
        assert tab.run(SHOWN + FIND_FAULTS) == []
        dates = texts(tab, "#trend figure:first-child .x text")
        assert len(set(dates)) == len(dates) >= min(runs, 3)
