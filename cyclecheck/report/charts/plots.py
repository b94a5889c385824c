"""The plot of a sweep: its samples and fit, beside its cost per unit and the tolerance."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Callable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, PercentFormatter

from cyclecheck.report.charts.drawing import (
    DPI,
    GREY,
    INK,
    SizeLocator,
    is_wide,
    quantity,
    save_in_halves,
    short_label,
    styled,
    tick_label,
)
from cyclecheck.report.words.wording import format_bend, format_change, short_test, span
from cyclecheck.results.ranking import is_off_its_fit, shows_a_bend
from cyclecheck.results.result import Result
from cyclecheck.scaling import SHAPES, Fit
from cyclecheck.scaling.diagnosis import chord
from cyclecheck.scaling.samples import Floats
from cyclecheck.scaling.wording import BYTES, count_form, format_point, per_unit

BLUE, BAND = "#2563b0", "#dcefe2"
COLOURS = {"pass": "#187a41", "fail": "#c2321f", "inconclusive": "#a86400", "measured": GREY}
_TERM_COLOURS = ("#0f8b8d", "#8a4fbf", "#b5651d", "#c2478c")
_MOST_TICKS, _MOST_DOTS = 8, 5000
_SIZE_INCHES, _BODY_INCHES = (11, 5.2), 4.35


def save_plot(result: Result, path: Path) -> None:
    """In the format that the path's suffix names."""
    with styled():
        draw_sweep(result).savefig(path)


def save_sweep_plot(result: Result, path: Path) -> list[bytes]:
    """As a PNG. Returns its halves."""
    with styled():
        return save_in_halves(draw_sweep(result), path, _BODY_INCHES)


def draw_sweep(result: Result) -> Figure:
    """Draws the leading claim, or the regression if that is the news."""
    fit, claim = result.fit, result.lead
    tolerance = None if claim is None else claim.tolerance
    if fit is None:
        raise ValueError("Only a sweep has a plot.")
    figure = Figure(figsize=_SIZE_INCHES, dpi=DPI)
    left, right = figure.subplots(1, 2)
    figure.subplots_adjust(left=0.09, right=0.975, top=0.755, bottom=0.12, wspace=0.3)
    for axes in (left, right):
        _mark_points(axes, fit.points, log=axes is right or is_wide(fit.counts))
        axes.set_xlabel(short_label(result.subject.parameter or "x", 50))
        axes.set_ylabel(short_label(quantity(result.origin.unit), 40))
        axes.yaxis.set_major_formatter(lambda y, _: tick_label(y, result.origin.unit))
    left.set_ylabel(f"{left.get_ylabel()} {span(result)}".rstrip())
    regressed = result.regressed and result.outcome != "fail"
    baseline = result.baseline_counts
    _draw_heading(figure, result, regressed)
    _draw_counts(left, result, fit, baseline, _describes_counts(result, fit, tolerance))
    if regressed and baseline:
        _draw_change(right, fit, baseline)
    elif fit.shape == "constant":
        _draw_level(right, result, fit, tolerance)
    else:
        _draw_cost(right, result, fit, tolerance)
    if result.origin.unit == BYTES:
        _mark_sizes(left)
        if not ((regressed and baseline) or any(fit.terms.values())):  # those are shares
            _mark_sizes(right)
    return figure


def _mark_sizes(axes: Axes) -> None:
    is_log = axes.get_yscale() == "log"
    axes.yaxis.set_major_locator(LogLocator(base=2, numticks=9) if is_log else SizeLocator())


def _mark_points(axes: Axes, points: tuple[float, ...], *, log: bool) -> None:
    """With `log`, on a log axis if that spaces them more evenly and they span eightfold."""
    places = np.array(points)
    if log and 0 < 8 * places[0] <= places[-1] and _closest(np.log(places)) > _closest(places):
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(lambda x, _: format_point(x))
        places = np.log(places)
    if len(points) <= _MOST_TICKS and _closest(places) > 0.08:
        axes.set_xticks(points)


def _closest(places: Floats) -> float:
    """The smallest gap, as a share of the range."""
    return float(np.diff(places).min() / np.ptp(places))


def _describes_counts(result: Result, fit: Fit, tolerance: float | None) -> bool:
    """A line through a curve has a slope and an overhead that are the cost of nothing."""
    if fit.bend is None:
        return result.outcome != "fail"
    if tolerance is None:
        return not is_off_its_fit(result)
    return fit.bend.above > 0 and fit.bend.size < tolerance


def _draw_heading(figure: Figure, result: Result, regressed: bool) -> None:
    brief = replace(
        result, subject=replace(result.subject, name=short_label(result.subject.label, 24))
    )
    news = f"{brief.headline(None)} has regressed" if regressed else brief.headline(result.lead)
    headline = short_label(news, 80)
    unlike = " (not tile memory)" if result.is_memory else " (not IPU cycles)"
    where = str(result.origin) + (unlike if result.origin.on_host else "")
    details = [short_label(where, 50), short_label(short_test(result.test), 75)]
    figure.text(0.025, 0.925, headline, size=15 if len(headline) < 60 else 11.5, weight="bold")
    figure.text(0.025, 0.87, "  ·  ".join(filter(None, details)), color=GREY)
    word = "REGRESSED" if regressed else result.outcome.upper()
    badge = {"boxstyle": "round,pad=0.4", "color": COLOURS["fail" if regressed else result.outcome]}
    figure.text(0.97, 0.928, word, ha="right", color="white", weight="bold", bbox=badge)


def _draw_counts(
    axes: Axes, result: Result, fit: Fit, baseline: Mapping[float, float], fitted: bool
) -> None:
    samples = np.array([pair for taken in result.rounds for pair in taken.items()], float)
    if len(samples) > _MOST_DOTS:
        samples = np.random.default_rng(0).choice(samples, _MOST_DOTS, replace=False)
    if fitted:
        _draw_fit(axes, result, fit)
    else:
        axes.plot(fit.points, fit.counts, color=INK, lw=1.4, label="typical count")
        if fit.bend:
            claimed = chord(np.array(fit.scaled), np.array(fit.counts))
            axes.plot(fit.points, claimed, ":", color=INK, lw=1.2, label="with no bend")
    if baseline:
        axes.plot(*zip(*baseline.items()), "--", color=GREY, lw=1.8, label="baseline")
    # A stall can count a hundred times the rest, and would flatten them.
    top = max(min(samples[:, 1].max(), 2 * max(fit.counts)), *fit.counts, *baseline.values())
    shown = samples[samples[:, 1] <= top]
    above = len(samples) - len(shown)
    label = f"{result.samples} samples" + (f", {above} off the scale" if above else "")
    axes.plot(*shown.T, "o", color=BLUE, alpha=0.45, mew=0, label=label)
    if axes.get_xscale() == "log":
        bottom = min([samples[:, 1].min(), *baseline.values()]) / (
            4 if fitted and fit.terms else 1.5
        )
        axes.set(yscale="log", ylim=(bottom, top * (top / bottom) ** 0.25))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if top < 300 * bottom else (1,)))
        axes.yaxis.set_major_formatter(lambda y, _: tick_label(y, result.origin.unit))
        axes.minorticks_off()
        axes.set_title("Counts, on log scales")
    else:
        axes.set(title="Counts", ylim=(0, top * 1.25))
    axes.legend(loc="upper left")


def _draw_fit(axes: Axes, result: Result, fit: Fit) -> None:
    form = count_form(result.origin.unit)

    def cost(size: float, formula: str) -> str:
        return f"{form(size)} per {_per(result, formula, 25)}"

    spaced = np.geomspace if axes.get_xscale() == "log" else np.linspace
    x = spaced(fit.points[0], fit.points[-1])
    terms = {name: size * SHAPES[name].function(x) for name, size in fit.terms.items()}
    if terms:
        rise, label = sum(terms.values()), "the terms below"
    elif fit.shape in SHAPES:
        rise, label = fit.slope * SHAPES[fit.shape].function(x), cost(fit.slope, fit.formula)
    else:  # a user's function, which is known only at the points
        x = np.array(fit.points)
        rise, label = fit.slope * np.array(fit.scaled), cost(fit.slope, fit.formula)
    label = short_label(f"fit: {form(fit.overhead)} + {label}", 54)
    axes.plot(x, fit.overhead + rise, color=INK, lw=1.4, label=label)
    for (name, counts), colour in zip(terms.items(), _TERM_COLOURS):
        label = short_label(f"{name}: {cost(fit.terms[name], SHAPES[name].formula)}", 54)
        axes.plot(x, counts, color=colour, lw=1.4, label=label)


def _per(result: Result, formula: str, room: int) -> str:
    """A name that is too long gives way to x. The axis below has it in full."""
    named = per_unit(result.subject.parameter, formula)
    return named if len(named) <= room else per_unit("x", formula)


def _draw_change(axes: Axes, fit: Fit, baseline: Mapping[float, float]) -> None:
    counts, points = dict(zip(fit.points, fit.counts)), list(baseline)
    changes = np.array([counts[x] / baseline[x] - 1 for x in points])
    axes.axhline(0, color=GREY, ls="--", lw=1.8, label="baseline")
    marker = "o" if len(fit.points) <= 4 * _MOST_TICKS else ""
    axes.plot(points, changes, color=COLOURS["fail"], marker=marker, lw=2.5, label="this run")
    if len(fit.points) <= _MOST_TICKS:
        for point, change in zip(points, changes):
            _annotate(axes, format_change(change), point, change)
    axes.margins(x=0.1)
    _frame(axes, [-0.01 * abs(changes).max(), *changes])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(title="Change from the baseline", ylabel="")


def _draw_cost(axes: Axes, result: Result, fit: Fit, tolerance: float | None) -> None:
    """The rule itself: the cost below the worst point must lie in the band around the one above."""
    title, unit = f"Cost per {_per(result, fit.formula, 36)}", 1.0
    form: Callable[[float], str] = count_form(result.origin.unit)
    if any(fit.terms.values()):  # a sum has no one cost per unit to keep to
        title, unit, form = "Cost per unit, as a share of the fit's", fit.slope, "{:.0%}".format
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set_ylabel("")
    heights = [fit.slope / unit]
    if fit.bend and shows_a_bend(result):
        at, below, above = fit.bend.at, fit.bend.below / unit, fit.bend.above / unit
        heights += [below, above]
        if tolerance:
            margin = abs(above) * tolerance
            heights += _draw_band(axes, above - margin, above + margin, tolerance, "±")
        colour, log = COLOURS[result.outcome], axes.get_xscale() == "log"
        for cost, start, end in ((below, fit.points[0], at), (above, at, fit.points[-1])):
            axes.hlines(cost, start, end, colour, lw=3.5, zorder=4)
            _annotate(axes, form(cost), (start * end) ** 0.5 if log else (start + end) / 2, cost)
        axes.vlines(at, below, above, colour, ":", label=f"bend {format_bend(fit.bend.size)}")
    else:
        axes.hlines(heights[0], fit.points[0], fit.points[-1], INK, lw=2.5, label="fit")
        if ends := [end / unit for end in fit.slope_interval or ()]:
            axes.axhspan(ends[0], ends[1], color=GREY, alpha=0.15, lw=0, label="its 95% interval")
            heights += ends
    if 3 < len(fit.points) <= 4 * _MOST_TICKS:
        steps = np.diff(fit.counts) / np.diff(fit.scaled) / unit
        axes.stairs(steps, fit.points, baseline=None, color=GREY, label="between neighbours")
        heights += list(steps)
    _frame(axes, heights)
    axes.set_title(short_label(title, 48))


def _draw_level(axes: Axes, result: Result, fit: Fit, tolerance: float | None) -> None:
    """For a constant: all the counts must fit into one band, as high as the tolerance."""
    heights = list(fit.counts)
    if tolerance:
        middle = (min(fit.counts) + max(fit.counts)) / 2
        margin = float(np.median(fit.counts)) * tolerance / 2
        heights += _draw_band(axes, middle - margin, middle + margin, tolerance, "")
    colour = COLOURS[result.outcome]
    marker = "o" if len(fit.points) <= 4 * _MOST_TICKS else ""
    axes.plot(fit.points, fit.counts, color=colour, marker=marker, lw=2.5, label="typical count")
    _frame(axes, heights)
    axes.set_title("Level")


def _draw_band(axes: Axes, low: float, high: float, tolerance: float, sign: str) -> list[float]:
    axes.axhspan(low, high, color=BAND, lw=0, label=f"tolerance {sign}{tolerance * 100:g}%")
    return [low, high]


def _annotate(axes: Axes, text: str, x: float, y: float) -> None:
    axes.annotate(text, (x, y), (0, 7), textcoords="offset points", ha="center", weight="bold")


def _frame(axes: Axes, heights: list[float]) -> None:
    """Fit the heights in, with room for the legend above them."""
    low, high = min(heights), max(heights)
    extent = max(high - low, abs(high) * 0.01) or 1
    floor = low - 0.3 * extent
    axes.set_ylim(max(floor, 0) if low >= 0 else floor, high + 0.5 * extent)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper left", ncols=2)
