"""The plot of a sweep: its samples and fit, beside its cost per unit and the tolerance."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cyclecheck.report import wording
from cyclecheck.runs.result import Result
from cyclecheck.scaling import SHAPES, Fit, format_count

_INK, _GREY, _BLUE, _BAND = "#1f2430", "#6b7280", "#2563b0", "#dcefe2"
_COLOURS = {"pass": "#187a41", "fail": "#c2321f", "inconclusive": "#a86400", "measured": _GREY}
_MOST_TICKS, _MOST_DOTS = 8, 5000
_STYLE = {
    "text.parse_math": False,  # a $ in a test's name is text
    "font.size": 11,
    "text.color": _INK,
    "axes.labelcolor": _INK,
    "axes.edgecolor": "#c4c9d1",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 12,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#eceef1",
    "xtick.color": _GREY,
    "ytick.color": _GREY,
    "legend.frameon": False,
    "legend.fontsize": 10,
}


def save_plot(result: Result, path: Path) -> None:
    """Draws the claim that fared worst."""
    claim = result.worst_claim
    fit = claim.fit if claim and claim.fit else result.fit
    if fit is None:
        raise ValueError("Only a sweep has a plot.")
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(11, 5.2), dpi=120)
        left, right = figure.subplots(1, 2)
        figure.subplots_adjust(left=0.08, right=0.975, top=0.755, bottom=0.12, wspace=0.24)
        _draw_heading(figure, result)
        _draw_samples(left, result, fit)
        draw = _draw_level if fit.shape == "constant" else _draw_cost
        draw(right, result, fit, claim.tolerance if claim else None)
        for axes in (left, right):
            axes.set_xlabel(_label(result.subject.parameter or "x", 50))
            axes.yaxis.set_major_formatter(_tick)
            if len(fit.points) <= _MOST_TICKS and _well_spaced(fit.points):
                axes.set_xticks(fit.points)
        right.set_xlim(left.get_xlim())
        figure.savefig(path)


def _draw_heading(figure: Figure, result: Result) -> None:
    brief = replace(result.subject, name=_label(result.subject.label, 24))
    headline = _label(replace(result, subject=brief).headline(result.worst_claim), 80)
    where = str(result.origin) + (" (not IPU cycles)" if result.origin.device == "host" else "")
    details = [_label(where, 50), _label(result.test.split("::", 1)[-1], 75)]
    figure.text(0.025, 0.925, headline, size=15 if len(headline) < 60 else 11.5, weight="bold")
    figure.text(0.025, 0.87, "  ·  ".join(filter(None, details)), color=_GREY)
    badge = {"boxstyle": "round,pad=0.4", "color": _COLOURS[result.outcome]}
    figure.text(
        0.97, 0.928, result.outcome.upper(), ha="right", color="white", weight="bold", bbox=badge
    )


def _draw_samples(axes: Axes, result: Result, fit: Fit) -> None:
    samples = np.array([pair for taken in result.rounds for pair in taken.items()], float)
    if len(samples) > _MOST_DOTS:
        samples = np.random.default_rng(0).choice(samples, _MOST_DOTS, replace=False)
    x, scaled = np.array(fit.points), np.array(fit.scaled)
    if fit.shape in SHAPES:
        x = np.linspace(x[0], x[-1])
        scaled = SHAPES[fit.shape].function(x)
    line = fit.overhead + fit.slope * scaled
    cost = f"{format_count(fit.slope)} per {wording.per(result, fit)}"
    label = _label(f"fit: {format_count(fit.overhead)} + {cost}", 48)
    axes.plot(x, line, color=_INK, lw=1.4, label=label)
    # A stall can count a hundred times the rest, and would flatten them.
    top = max(min(samples[:, 1].max(), 2 * max(fit.counts)), line.max())
    shown = samples[samples[:, 1] <= top]
    above = len(samples) - len(shown)
    label = f"{result.samples} samples" + (f", {above} off the scale" if above else "")
    axes.plot(*shown.T, "o", color=_BLUE, alpha=0.45, mew=0, label=label)
    axes.set_ylim(0, top * 1.25)
    axes.set(title="Counts", ylabel=_label(result.origin.unit, 40))
    axes.legend(loc="upper left")


def _draw_cost(axes: Axes, result: Result, fit: Fit, tolerance: float | None) -> None:
    """The rule itself: the cost below the worst point must lie in the band around the one above."""
    bend, per = fit.bend, wording.per(result, fit)
    first, last = fit.points[0], fit.points[-1]
    heights = [fit.slope]
    if bend:
        heights += [bend.below, bend.above]
        if tolerance:
            margin = abs(bend.above) * tolerance
            heights += _draw_band(axes, bend.above - margin, bend.above + margin, tolerance, "±")
        colour = _COLOURS[result.outcome]
        for cost, start, end in ((bend.below, first, bend.at), (bend.above, bend.at, last)):
            axes.hlines(cost, start, end, colour, lw=3.5, zorder=4)
            _annotate(axes, format_count(cost), (start + end) / 2, cost)
        axes.vlines(bend.at, bend.below, bend.above, colour, ":", label=f"bend {bend.size:.1%}")
    if 3 < len(fit.points) <= 4 * _MOST_TICKS:
        steps = np.diff(fit.counts) / np.diff(fit.scaled)
        axes.stairs(steps, fit.points, baseline=None, color=_GREY, label="between neighbours")
        heights += list(steps)
    _frame(axes, heights)
    axes.set(title=_label(f"Cost per {per}", 48), ylabel=_label(result.origin.unit, 40))


def _draw_level(axes: Axes, result: Result, fit: Fit, tolerance: float | None) -> None:
    """For a constant: all the counts must fit into one band, as high as the tolerance."""
    heights = list(fit.counts)
    if tolerance:
        middle = (min(fit.counts) + max(fit.counts)) / 2
        margin = float(np.median(fit.counts)) * tolerance / 2
        heights += _draw_band(axes, middle - margin, middle + margin, tolerance, "")
    colour = _COLOURS[result.outcome]
    marker = "o" if len(fit.points) <= 4 * _MOST_TICKS else ""
    axes.plot(fit.points, fit.counts, color=colour, marker=marker, lw=2.5, label="typical count")
    _frame(axes, heights)
    axes.set(title="Level", ylabel=_label(result.origin.unit, 40))


def _draw_band(axes: Axes, low: float, high: float, tolerance: float, sign: str) -> list[float]:
    axes.axhspan(low, high, color=_BAND, lw=0, label=f"tolerance {sign}{tolerance * 100:g}%")
    return [low, high]


def _annotate(axes: Axes, text: str, x: float, y: float) -> None:
    axes.annotate(text, (x, y), (0, 7), textcoords="offset points", ha="center", weight="bold")


def _frame(axes: Axes, heights: list[float]) -> None:
    """Fit the heights in, with room for the legend above them."""
    low, high = min(heights), max(heights)
    span = max(high - low, abs(high) * 0.01) or 1
    floor = low - 0.3 * span
    axes.set_ylim(max(floor, 0) if low >= 0 else floor, high + 0.5 * span)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper left", ncols=2)


def _tick(value: float, _position: int) -> str:
    """6M, where a measurement would be 6.00M."""
    return re.sub(r"\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)", r"\1", format_count(value))


def _well_spaced(points: tuple[float, ...]) -> bool:
    return bool(np.diff(points).min() > 0.08 * (points[-1] - points[0]))


def _label(text: str, width: int) -> str:
    text = wording.printable(text)
    return text if len(text) <= width else text[: width - 1] + "…"
