"""Memory and compile time on a run's page and on the morning page."""

import re
from dataclasses import replace

import pytest

from cyclecheck import load_history
from cyclecheck.report.charts.tile_plot import draw_tiles
from cyclecheck.report.run.page import write_report
from cyclecheck.report.site.pages import report_on
from cyclecheck.report.words.outcomes import outcome_table
from cyclecheck.results.finding import Gate
from cyclecheck.runs.folder import read_run
from cyclecheck.scaling import Verdict
from tests.history.nights import count, night
from tests.report.mornings import news
from tests.report.test_nights import Nights
from tests.results.footprints import memory, tiles


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


def text_of(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page.read_text()).split())


def test_the_morning_page_warns_of_a_tile_that_filled_though_no_night_failed(nights):
    for share in (0.70, 0.80, 0.94):
        nights.add(count(), memory(share), gated=False)
    assert "tight" not in [kind for kind, _, _ in nights.told()]
    nights.add(count(), memory(0.96), gated=False)
    overview = news(nights.folder)
    assert overview.headline == "1 with under 5% of a tile free"
    assert overview.cards[0].lead == (
        "tile 2 of IPU 1 holds 599 KiB of 624 KiB, which leaves 4.0% free, "
        "down from 30% on 2027-01-01"
    )
    assert any("4.0% free" in line for line in report_on(nights.folder))


def test_memory_that_rose_with_the_cycles_is_news_of_its_own(nights):
    nights.add(count(value=1000), memory(0.5))
    nights.add(count(value=1100), memory(0.75))
    assert [size for _, size, _ in nights.told()] == ["+50.0%", "+10.0%"]


def test_a_night_without_the_flag_misses_no_memory(nights):
    nights.add(count(), memory(came_along=True))
    nights.add(count())
    assert nights.told() == []


def test_a_run_that_only_compiled_neither_hides_the_night_nor_misses_its_cycles(nights):
    nights.add(count(value=1000), memory(came_along=True))
    nights.add(count(value=1100), memory(came_along=True))
    nights.add(memory(came_along=True), compile_only=True, hours_later=2)
    assert [(kind, size) for kind, size, _ in nights.told()] == [("regressed", "+10.0%")]


def test_the_morning_page_says_why_there_is_no_memory(nights):
    nights.add(
        count(memory_error="pva did not load"), count("test_b", memory_error="pva did not load")
    )
    assert (
        "No memory was measured for model and 1 more: pva did not load"
        in news(nights.folder).notices
    )


def test_compile_time_is_shown_and_never_gated(nights):
    nights.add(count(compile_seconds=(10.0,)))
    nights.add(count(compile_seconds=(None,)))
    nights.add(count(compile_seconds=(95.0,)))
    assert nights.told() == []
    assert load_history(nights.folder)["compile_seconds"].fillna(0).tolist() == [10, 0, 95]
    report_on(nights.folder)
    (page,) = (nights.folder / "series").glob("*.html")
    assert "compiled in 95.0 s, and at first in 10.0 s" in text_of(page)


def test_the_plot_of_tiles_has_the_capacity_and_the_baseline_behind_it():
    result = memory(0.9, gate=Gate("regressed", tiles=tiles(0.5).tile_table))
    left, _ = draw_tiles(result).axes
    total, always_live, baseline, _ = (patch.get_data().values for patch in left.patches)
    assert [each.max() for each in (baseline, total)] == pytest.approx([312, 561.6], abs=0.01)
    assert len(total) == 8
    assert all(always_live < total)
    assert [line.get_ydata()[0] for line in left.lines if line.get_label() == "capacity"] == [624]


def test_a_runs_page_shows_the_fullest_tile(tmp_path):
    result = memory({8: 0.2, 16: 0.4, 32: 0.97}, came_along=True)
    folder = night(tmp_path, result)
    page = text_of(write_report(read_run(folder)))
    assert "fullest tile at size=32 tile 2 of IPU 1 holds 605.3 KiB of 624 KiB" in page
    assert [path.name for path in (folder / "plots").iterdir()] == [f"{result.slug}-tiles.png"]


def test_the_closing_table_has_memory_only_if_it_came_along():
    assert "memory" not in outcome_table([count()]).header
    header, (row,) = outcome_table([count(), replace(memory(0.7), came_along=True)])
    assert dict(zip(header, row))["memory"] == "70% of a tile"


def test_a_claim_about_memory_does_not_hide_the_count_beside_it():
    fits = Verdict("pass", "within a tile", (), rounds=(), noise=0.0)
    rows = outcome_table([count(), memory(0.7, claims=(fits,))]).rows
    assert sorted(row[2] for row in rows) == ["memory: within a tile", "no claim"]
