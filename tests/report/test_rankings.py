"""What a family says is true, and is all that a reader needs."""

from dataclasses import replace
from itertools import product

import pytest

from cyclecheck.report.charts.family_panels import labels_of, panels_of
from cyclecheck.report.run import page
from cyclecheck.report.terminal.closing import closing_lines
from cyclecheck.report.words.family_text import families_markdown, summaries
from cyclecheck.results.failure import Failure
from cyclecheck.results.footprint import Footprint
from cyclecheck.results.origin import Origin
from cyclecheck.runs.absentees import absentees_of
from cyclecheck.runs.folder import RunInfo, TestReport, read_run
from tests.history.nights import night
from tests.results.families import HOST, TIMED, WOBBLE, series
from tests.results.footprints import ON_THE_HOST, ON_TILES, tiles
from tests.search.devices import BATCHES, carrying, tuned


def summary_of(results, **info):
    (summary,) = summaries(results, absentees_of(RunInfo("", [], None, **info)))
    return summary


def column(summary, title):
    return [row[summary.header.index(title)] for row in summary.rows]


def timed(slope=100, **others):
    return series(slope, 0, origin=TIMED, **others)


def noisy(slope, **others):
    return series(slope, 0, origin=HOST, wobble=WOBBLE, **others)


def renamed(results, name):
    return [replace(each, test=each.test.replace("test_grid", name)) for each in results]


@pytest.fixture
def page_of(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "draw", lambda run, families: ({}, ""))
    return lambda *results: page.write_report(read_run(night(tmp_path, *results))).read_text(
        "utf-8"
    )


@pytest.mark.parametrize(
    ("wobble", "idle"), [((1, 1, 1), "no difference."), (WOBBLE, "no clear difference: under 1%")]
)
def test_a_tie_in_one_setting_does_not_hide_the_gain_from_another(wobble, idle):
    grid = product((1, 4), (0, 32))
    summary = summary_of(timed(replicas=r, io_tiles=t, wobble=wobble) for r, t in grid)
    assert summary.sentences[0] == "replicas=4 is best: 4.00x the throughput of replicas=1."
    assert summary.sentences[1].startswith(f"Changing io_tiles makes {idle}")
    assert "again" not in summary.sentence
    assert summary.figure_notes == [
        "Per step, lines that differ only in replicas and io_tiles coincide.",
        "Per batch, lines that differ only in io_tiles coincide.",
    ]


def test_only_lines_that_coincide_are_said_to():
    def notes(*slopes):
        return summary_of(timed(s, io_tiles=32 * n) for n, s in enumerate(slopes)).figure_notes

    assert notes(100, 102) == []
    assert notes(100, 100.5, 200) == [
        "In both halves, the lines of io_tiles=0 and io_tiles=32 coincide."
    ]


def test_a_setting_that_helps_one_model_and_hurts_another_is_not_best():
    slopes = {(1, 0): 100, (1, 32): 110, (6, 0): 900, (6, 32): 600}
    summary = summary_of(timed(s, args={"layers": n}, io_tiles=t) for (n, t), s in slopes.items())
    assert summary.sentences == [
        "layers=6 costs 5.45x to 9.00x as much per batch as layers=1.",
        "io_tiles=32 has up to 1.50x the throughput of io_tiles=0, "
        "but they change places at layers=1.",
    ]
    assert [each.values(each.settings) for each in summary.ranking.winners] == [(1, 0), (6, 32)]


def test_settings_that_never_change_alone_are_spoken_of_together():
    results = [timed(args={"layers": 1}, replicas=2), timed(200, args={"layers": 2})]
    assert summary_of(results).sentence == (
        "(layers=2, replicas=1) costs 4.00x as much per batch as (layers=1, replicas=2)."
    )


def test_different_models_are_no_contest():
    summary = summary_of(timed(100 * n, args={"layers": n}) for n in (1, 3, 6))
    assert summary.sentence == "layers=6 costs 6.00x as much per batch as layers=1."
    assert not summary.ranking.winners
    one, other = timed(test="t.py::t[a]"), timed(300, test="t.py::t[b]")
    other = replace(other, subject=replace(other.subject, workload="conv"))
    assert summary_of([one, other]).sentence == "conv costs 3.00x as much per batch as model."


def test_each_model_has_its_best_way_to_run():
    grid = list(product((1, 3), (1, 2)))
    results = [timed(100 * n, args={"layers": n}, replicas=r) for n, r in grid]
    assert summary_of(results).sentences[:2] == [
        "replicas=2 is best for each model: 2.00x the throughput of replicas=1.",
        "layers=3 costs 3.00x as much per batch as layers=1.",
    ]
    assert "best" not in summary_of(results[:-1]).sentence


@pytest.mark.parametrize(
    ("small", "large", "is_a_contest"),
    [
        ({"rows": 1}, {"rows": 8}, True),
        ({"shapes": [[1, 64], [1]]}, {"shapes": [[8, 64], [8]]}, True),
        ({"shapes": [[1, 64]]}, {"shapes": [[8, 32]]}, False),
        ({"rows": 1, "layers": 2}, {"rows": 8, "layers": 1}, False),
    ],
)
def test_the_batch_size_is_a_way_to_run_a_model(small, large, is_a_contest):
    summary = summary_of([timed(args=small, items=(16,)), timed(args=large, items=(128,))])
    assert ("is best: 8.00x" in summary.sentence) == is_a_contest
    assert column(summary, "items per batch") == ["128", "16"]


def test_a_parameter_counts_only_if_the_settings_do_not_show_it():
    def sentence(*operators):
        results = [
            series(origin=replace(TIMED, inventory=graph), replicas=n, parameters={"big": n > 1})
            for n, graph in zip((1, 2), operators)
        ]
        return summary_of(results).sentence

    assert sentence("same", "same").startswith("replicas=2 is best")
    assert sentence("one", "another").startswith("(big=False, replicas=1) costs 2.00x")


def test_a_family_names_what_it_lacks():
    def case(tiles, outcome, message=""):
        parameters = {"tiles": tiles, "constant": 1}
        return TestReport(f"a.py::t[{tiles}]", outcome, message, parameters=parameters)

    tests = [
        *(case(n, "skipped", "too slow") for n in (1, 2)),
        case(3, "failed", "boom\nat length"),
        *(case(4, "passed"), case(32, "failed")),
        TestReport("a.py::other[3]", "failed"),
    ]
    results = [timed(100 + n, io_tiles=n, test=f"a.py::t[{n}]") for n in (0, 32)]
    first, *_, failed, skipped = summary_of(results, tests=tests).sentences
    assert first.startswith("Of those compared, io_tiles=0 is best")
    assert failed == "tiles=3 was not measured (failed: boom)."
    assert skipped == "tiles=1 and tiles=2 were not measured (skipped: too slow)."
    failures = [Failure({"batch": 64}, "does not fit", "tile 3 is full")]
    assert summary_of(results, failures=failures).sentence.endswith(
        "batch=64 was not measured (does not fit)."
    )


def test_items_are_not_ranked_against_batches():
    summary = summary_of([timed(), timed(200, items=(32,), replicas=2)])
    assert summary.sentence == "Changing replicas makes no difference."
    assert column(summary, "count per batch") == ["100", "100"]
    assert sorted(column(summary, "replica efficiency")) == ["100%", "50%"]
    assert "Only some set items_per_batch, so all are compared by the batch." in summary.notes


def test_sweeps_are_never_ranked_at_different_sizes():
    small, large = timed(over="size", points=(1, 2, 4)), timed(over="size", io_tiles=32)
    summary = summary_of([small, large])
    assert summary.sentence == "Not compared: these sweeps share no value of size."
    assert "relative cost" not in summary.header
    summary = summary_of([small, large, timed(200, over="size", io_tiles=64)])
    assert summary.sentences == [
        "Of those compared, io_tiles=32 is best: 2.00x the throughput of io_tiles=64.",
        "Not compared, for want of a count at size=40: io_tiles=0.",
    ]
    assert column(summary, "relative cost") == ["1.00x", "2.00x", ""]


def test_noise_is_not_drawn_as_a_gain_from_what_the_host_cannot_feel():
    assert not summary_of([noisy(150), noisy(100, replicas=2)]).ranking.has_a_figure
    swept = (noisy(n, over="replicas", points=(1, 2, 4), args={"n": n}) for n in (10, 100))
    assert not summary_of(swept).ranking.has_a_figure
    grid = product((10, 100), (1, 2))
    summary = summary_of(noisy(n / r, args={"n": n}, replicas=r) for n, r in grid)
    assert labels_of(panels_of(summary.ranking)) == ["n=10", "n=100"]
    assert summary.figure_notes == ["The figure leaves out replicas."]


def test_the_noise_among_repeats_is_no_gap():
    slopes = {(1, 1): 100, (1, 2): 900, (2, 1): 200, (2, 2): 1000}
    summary = summary_of(noisy(s, args={"n": n}, replicas=r) for (n, r), s in slopes.items())
    assert "4.50x, where noise between separate tests can reach 4.50x." in summary.sentence


def test_a_family_that_shows_nothing_follows_the_tests(page_of):
    quiet = renamed([noisy(n, args={"n": n}) for n in (10, 11)], "test_a_quiet")
    telling = renamed([noisy(n, args={"n": n}) for n in (10, 80)], "test_b_telling")
    text = page_of(*quiet, *telling)
    marks = ('id="family-test_b_telling', 'id="tests"', 'id="family-test_a_quiet')
    assert sorted(marks, key=text.index) == list(marks)


def test_a_table_says_what_it_rests_on():
    assert summary_of(timed(items=(32,), replicas=n) for n in (1, 2)).notes == [
        "Compared at batches_per_step=40.",
        "A batch holds 32 items.",
        "Latency is of a whole step.",
        "Replica efficiency is throughput per replica, against that on the fewest.",
        "Counts: IPU, ipu-cycles, timed at 1000 MHz.",
    ]


def test_one_sweep_over_batches_gives_its_throughput_and_its_overhead(page_of):
    alone = series(100, 1000, origin=TIMED, items=(8,))
    sentence = (
        "Throughput is 64.0M items/s at 40 batches a step, "
        "and overhead is under 5% from 191 batches a step."
    )
    assert column(summary_of([alone]), "items/s") == ["40.0M", "53.3M", "64.0M"]
    assert sentence in page_of(alone)
    assert sentence in " ".join(line.text.strip() for line in closing(alone))
    assert families_markdown([alone]) == ""


def closing(*results):
    return closing_lines(results, [], [], verbose=False)


def with_memory(result, origin: Origin, footprint):
    rounds = [dict.fromkeys(result.points, footprint.peak)]
    parts = {"test": result.test, "counter": "memory", "footprints": (footprint,) * 3}
    compiled = replace(result, compile_seconds=(1.0, 2.0, 3.0))
    return [compiled, result.of_rounds(result.subject, origin, rounds, **parts)]


def test_a_table_has_memory_and_compile_time_and_a_terminal_has_what_fits():
    results = [
        each for n in (1, 2) for each in with_memory(timed(replicas=n), ON_TILES, tiles(n / 4))
    ]
    summary = summary_of(results)
    assert column(summary, "fullest tile") == ["312 KiB", "156 KiB"]
    assert column(summary, "headroom") == ["50%", "75%"]
    assert column(summary, "compile time") == ["3.00 s"] * 2
    header = next(line.text for line in closing(*results) if "latency" in line.text)
    assert header.endswith("headroom")


def test_memory_on_the_host_is_no_tiles_and_has_no_headroom():
    measured = (with_memory(noisy(n, args={"n": n}), ON_THE_HOST, Footprint(n)) for n in (1, 2))
    summary = summary_of(each for pair in measured for each in pair)
    assert "host memory" in summary.header
    assert {"fullest tile", "headroom"}.isdisjoint(summary.header)


def test_the_winners_of_searches_are_not_ranked_again():
    winner = carrying(tuned({"batch": BATCHES}))
    assert not summaries(replace(winner, test=f"a.py::t[{case}]") for case in "ab")
