"""What the plot of one sweep says."""

from dataclasses import replace

import pytest

from cyclecheck.report.charts.plots import draw_sweep, save_plot
from cyclecheck.results.finding import Gate
from cyclecheck.results.result import Result
from cyclecheck.scaling import check_scaling

DOUBLING = (32, 64, 128, 256, 512)


def swept(curve, points=DOUBLING, expect="linear", parameter="seq", unit="cycles"):
    verdict = check_scaling(curve, points, expect=expect)
    return Result.of_verdict(verdict, name="encoder", parameter=parameter, unit=unit)


def lines(figure):
    return {line.get_label(): list(line.get_ydata()) for line in figure.axes[0].lines}


def test_a_sum_is_drawn_with_its_terms(tmp_path):
    result = swept(lambda x: 900 + 300 * x + x**2, expect="linear+quadratic")
    drawn = lines(draw_sweep(result))
    assert drawn["linear: 300 per unit of seq"][-1] == pytest.approx(300 * 512)
    assert drawn["quadratic: 1.00 per unit of seq^2"][-1] == pytest.approx(512**2)
    assert drawn["fit: 900 + the terms below"][-1] == pytest.approx(result.counts[-1])
    save_plot(result, tmp_path / "sum.png")
    assert (tmp_path / "sum.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("counts", [DOUBLING, ()], ids=["with its baseline", "an older result"])
def test_a_regression_is_not_shown_as_a_pass(counts):
    figure = draw_sweep(replace(swept(lambda x: 2 * x), gate=Gate("regressed", (), counts=counts)))
    texts = [text.get_text() for text in figure.texts]
    assert (texts[0], texts[-1]) == ("encoder over seq has regressed", "REGRESSED")
    assert lines(figure).get("baseline", []) == list(counts)


@pytest.mark.parametrize("expect", ["linear", "constant", "linear+quadratic"])
def test_a_fit_that_failed_is_not_given_as_the_cost(expect):
    drawn = lines(draw_sweep(swept(lambda x: x**3, expect=expect)))
    assert drawn["typical count"] == [x**3 for x in DOUBLING]
    assert not any(label.startswith("fit") for label in drawn)


@pytest.mark.parametrize(
    ("points", "scale"),
    [(DOUBLING, "log"), (range(10, 110, 10), "linear"), ((0, 1, 2, 4, 8), "linear")],
)
def test_doubling_points_get_a_log_axis(points, scale):
    figure = draw_sweep(swept(lambda x: 5 + x, points))
    assert [axes.get_xscale() for axes in figure.axes] == [scale, scale]


def test_a_straight_line_is_never_drawn_against_a_log_axis_alone():
    counts, _ = draw_sweep(swept(lambda x: 1000 + x)).axes
    assert (counts.get_xscale(), counts.get_yscale()) == ("linear", "linear")


@pytest.mark.parametrize("expect", ["linear", "nlogn", "linear+quadratic"])
def test_a_long_name_cuts_no_title_and_a_timer_reads_as_time(expect):
    result = swept(lambda x: 5e4 * x, expect=expect, parameter="sequence_length", unit="ns")
    counts, costs = draw_sweep(result).axes
    assert "…" not in "".join([costs.get_title(), *counts.get_legend_handles_labels()[1]])
    assert counts.yaxis.get_major_formatter()(5e6) == "5 ms"
