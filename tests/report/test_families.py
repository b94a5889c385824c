from dataclasses import replace
from itertools import combinations, product

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from cyclecheck.report.charts import family_plot
from cyclecheck.report.charts.family_panels import axis_of, labels_of, panels_of
from cyclecheck.report.charts.family_plot import save_family_plot
from cyclecheck.report.terminal.closing import closing_lines
from cyclecheck.report.words.family_text import families_markdown, family_lines, summaries
from cyclecheck.results.finding import Gate
from tests.results.families import HOST, TIMED, WOBBLE, series

HOSTILE = '_$\\frac$|<script>alert("x")</script>\x1b[2J\n漢'


def summary_of(*results):
    (summary,) = summaries(results)
    return summary


def test_the_table_is_ranked_and_the_sentence_names_the_best():
    slopes = {1: 100, 2: 100, 4: 125}
    summary = summary_of(*(series(s, s + 2, origin=TIMED, replicas=n) for n, s in slopes.items()))
    assert summary.sentence == (
        "replicas=4 is best: 1.60x the throughput of replicas=2, and 3.20x that of the worst. "
        "Replica efficiency is 80%, and overhead is under 5% from 20 batches a step."
    )
    assert dict(zip(summary.header, summary.rows[0])) == {
        "replicas": "4",
        "latency": "5.13 µs",
        "count per batch": "32.0",
        "batches/s": "31.2M",
        "relative cost": "1.00x",
        "replica efficiency": "80%",
        "overhead under 5% from": "20 batches",
    }
    assert [row[0] for row in summary.rows] == ["4", "2", "1"]


def test_a_tie_names_no_winner_and_no_rate_gives_no_time():
    summary = summary_of(series(), series(io_tiles=32), series(200, io_tiles=64))
    assert summary.sentence.startswith("io_tiles=0 and io_tiles=32 tie for best: 1.80x cheaper")
    assert not summary.ranking.winners
    assert {"latency", "batches/s"}.isdisjoint(summary.header)


def test_a_winner_whose_test_failed_is_flagged():
    summary = summary_of(series(), replace(series(10, io_tiles=32), test_outcome="failed"))
    assert summary.sentence.endswith("But its test failed.")
    regressed = replace(series(10, io_tiles=32), gate=Gate("regressed", ()))
    assert summary_of(series(), regressed).sentence.endswith("But it has regressed.")


def test_every_member_in_trouble_is_named():
    def sentence(*outcomes):
        members = [series(100 * n, args={"n": n}) for n in (1, 2, 3)]
        return summary_of(*(replace(m, test_outcome=o) for m, o in zip(members, outcomes))).sentence

    assert sentence("failed", "passed", "failed").endswith("But with n=1 and n=3, its test failed.")
    assert sentence("failed", "failed").endswith("But in every case, its test failed.")


def test_settings_that_tie_say_so_once_and_keep_their_table():
    same = [series(over=None, io_tiles=t, args={"n": n}) for t, n in product((0, 32), (1, 2))]
    assert summary_of(*same).sentence == "Changing n and io_tiles makes no difference."
    assert "relative cost" in family_lines(same)[2]


def test_a_gap_within_the_noise_is_given_in_one_unit_and_with_a_remedy():
    def noisy(**slopes):
        return (series(n, 0, origin=HOST, wobble=WOBBLE, output_mode=m) for m, n in slopes.items())

    assert summary_of(*noisy(final=10, sum=19)).sentence == (
        "Changing output_mode makes no clear difference: 1.90x, where noise between separate tests "
        "can reach 2.50x. For exact counts, use --cycle-clock=instructions."
    )
    assert summary_of(*noisy(final=10, sum=19, all=80)).sentence.startswith(
        "output_mode=final and output_mode=sum lead, within noise of each other: "
        "8.00x cheaper per batch than the worst."
    )


def test_a_family_that_is_all_within_the_noise_is_left_to_verbose():
    noisy = [series(n, 0, origin=HOST, wobble=WOBBLE, args={"n": n}) for n in (1000, 1001)]
    for verbose in (False, True):
        first, *_ = closing_lines(noisy, [], [], verbose=verbose)
        assert ("Changing n makes no clear difference: under 1%" in first.text) == verbose


def test_parametrized_sweeps_over_replicas_show_their_efficiency():
    swept = {"over": "replicas", "points": (1, 2, 4)}
    summary = summary_of(*(series(100, n, args={"n": n}, **swept) for n in (900, 1900)))
    assert [row[summary.header.index("replica efficiency")] for row in summary.rows] == [
        "77%",
        "87%",
    ]


def test_a_lone_sweep_is_a_choice_if_its_batches_differ_in_size():
    swept = {"origin": TIMED, "over": "batch", "points": (1, 2, 4)}
    summary = summary_of(series(items=(1, 2, 4), **swept))
    assert summary.sentence.startswith("batch=4 is best: 1.71x the throughput of batch=2")
    assert "items/s" in summary.header
    assert not summaries([series(items=(8,), **swept)])


@pytest.mark.parametrize("setting", [{"replicas": 2}, {"io_tiles": 32}, {"pipelining": True}])
def test_the_host_shows_no_gain_from_what_it_cannot_feel(setting):
    timer = replace(HOST, unit="ns")
    summary = summary_of(series(origin=timer), series(1, 1, origin=timer, **setting))
    assert summary.sentence.startswith(f"Not ranked: on the host, {next(iter(setting))} ha")
    assert {"replica efficiency", "batches/s", "relative cost"}.isdisjoint(summary.header)
    assert not summary.ranking.winners


def test_the_host_still_ranks_what_it_can_feel():
    summary = summary_of(
        *(
            series(size, 0, origin=HOST, wobble=WOBBLE, args={"size": size}, replicas=n)
            for size, n in product((10, 100), (1, 2))
        )
    )
    assert summary.sentence == "size=100 costs 10.0x as much per batch as size=10."
    assert "replicas have no effect" in " ".join(summary.notes)


def test_inner_counters_go_with_the_outer():
    counters = ("outer", "inner_ipu_0")
    summary = summary_of(*(series(replicas=n, counter=c) for n, c in product((1, 2), counters)))
    ((_, lines),) = panels_of(summary.ranking).items()
    assert [len(line.inner) for line in lines] == [1, 1]


def test_single_counts_form_a_curve_only_if_they_differ_in_one_number():
    def axis(*settings):
        return axis_of(summary_of(series(over=None), series(over=None, **dict(settings))).family)

    assert axis(("batches_per_step", 4)) == "batches_per_step"
    assert axis(("pipelining", True)) is None
    assert axis(("batches_per_step", 4), ("replicas", 2)) is None


@pytest.fixture
def drawn(monkeypatch, tmp_path):
    monkeypatch.setattr(family_plot, "save_in_halves", lambda figure, *_: figure)
    return lambda results: save_family_plot(summary_of(*results), tmp_path)


def test_the_host_explains_its_inner_counter_and_names_no_ipu(drawn):
    grid = product((1, 2), ("outer", "inner_ipu_0"))
    figure = drawn(series(origin=HOST, counter=c, args={"n": n}) for n, c in grid)
    (key,) = (text.get_text() for text in figure.legends[-1].texts)
    assert "can exceed" in key
    assert "IPU" not in key


def test_linear_counts_look_straight_and_a_timer_reads_as_time(drawn):
    timer = {"origin": replace(HOST, unit="ns"), "over": None}
    counts, costs = drawn(series(0, 40 + n, batches_per_step=n, **timer) for n in (1, 4, 16)).axes
    assert (counts.get_xscale(), counts.get_yscale()) == ("linear", "linear")
    assert costs.get_xscale() == "log"
    assert counts.yaxis.get_major_formatter()(5e6) == "5 ms"


@pytest.mark.parametrize("value", ["{}", "w{}x128", "kernel_variant_{}"])
def test_the_legends_of_many_lines_can_be_read_on_a_phone(drawn, value):
    figure = drawn(series(n, args={"n": value.format(n)}) for n in range(1, 25))
    FigureCanvasAgg(figure).draw()
    legends = [axes.get_legend() for axes in figure.axes]
    assert min(text.get_fontsize() for legend in legends for text in legend.texts) >= 12
    boxes = [each.get_window_extent() for each in (*legends, *figure.axes)]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_many_lines_are_shared_among_panels():
    grid = product((1, 2, 4, 8), (0, 32), (1, 2, 3))
    summary = summary_of(*(series(replicas=r, io_tiles=t, args={"n": n}) for r, t, n in grid))
    panels = panels_of(summary.ranking)
    assert list(panels) == [f"replicas={n}" for n in (1, 2, 4, 8)]
    assert len(labels_of(panels)) == 6
    panels = panels_of(summary_of(*(series(n, args={"n": n}) for n in range(1, 61))).ranking)
    assert [len(lines) for lines in panels.values()] == [6] * 8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("over", "points", "size"),
    [(HOSTILE, (-1, 0, 1), 7), ("tokens", (1, 10, 100), 2), (None, (), 2)],
    ids=["panels", "lines", "bars"],
)
def test_a_users_text_stays_text(tmp_path, over, points, size):
    results = [
        series(origin=replace(TIMED, unit=HOSTILE), over=over, points=points, args=args)
        for args in ({HOSTILE: f"{n}{HOSTILE}"} for n in range(size))
    ]
    halves = save_family_plot(summary_of(*results), tmp_path / "plot.png")
    assert [png[:4] for png in (*halves, (tmp_path / "plot.png").read_bytes())] == [b"\x89PNG"] * 3
    assert all(map(str.isprintable, family_lines(results)))
    table = [line for line in families_markdown(results).splitlines() if line.startswith("|")]
    assert len(table) == size + 2
    assert len({line.replace("\\|", "").count("|") for line in table}) == 1
    assert "<script" not in families_markdown(results)
