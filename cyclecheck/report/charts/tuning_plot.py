"""The figure of a search: throughput against latency, beside what became of each setting."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import Any, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from cyclecheck.memory import format_bytes
from cyclecheck.report.charts.drawing import (
    DPI,
    GREY,
    INK,
    is_wide,
    quantity,
    save_in_halves,
    short_label,
    styled,
    tick_label,
)
from cyclecheck.report.charts.plots import BLUE, COLOURS
from cyclecheck.report.charts.tuning_cells import draw_cells
from cyclecheck.report.words.tuning import answer, format_limit, standing, title
from cyclecheck.report.words.wording import HOST_CAVEAT
from cyclecheck.results.result import Result
from cyclecheck.results.tuning import Trial, TuningRecord
from cyclecheck.scaling.wording import TIMER_UNIT

_SIZE_INCHES, _BODY_INCHES = (11, 6.6), 5.3
_MARKS: dict[str, dict[str, Any]] = {
    "best": {"marker": "*", "ms": 19, "color": COLOURS["pass"], "zorder": 4},
    "tie": {"marker": "*", "ms": 16, "color": COLOURS["pass"], "zorder": 4},
    "measured": {"marker": "o", "ms": 7, "color": BLUE},
    "over limit": {"marker": "^", "ms": 8, "color": "#e69f00"},
}
_KEY: dict[str, Any] = {"loc": "upper left", "ncols": 3, "columnspacing": 1.2, "fontsize": 11}


def save_tuning_plot(result: Result, path: Path) -> list[bytes]:
    """As a PNG. Returns its halves, but not an empty one."""
    with styled():
        halves = save_in_halves(draw_tuning(result), path, _BODY_INCHES)
    return halves if result.tuning and result.tuning.ran else halves[1:]


def draw_tuning(result: Result) -> Figure:
    tuning = result.tuning
    if tuning is None:
        raise ValueError("Only the series that carries a search has its plot.")
    figure = Figure(figsize=_SIZE_INCHES, dpi=DPI)
    figure.text(0.023, 0.945, short_label(title(result), 78), size=15, weight="bold")
    caveat = [HOST_CAVEAT] if result.origin.on_host else []
    sentences = " ".join([*answer(tuning), *caveat])
    said = textwrap.fill(sentences, 120, max_lines=4, break_on_hyphens=False)
    figure.text(0.023, 0.925, said, size=10.5, va="top")
    halves = figure.add_gridspec(1, 2, left=0.085, right=0.98, top=0.73, bottom=0.21, wspace=0.34)
    if tuning.ran:
        axes = figure.add_subplot(halves[0])
        _draw_trials(axes, tuning)
        per_item = f"{short_label(quantity(tuning.unit), 20)} per item"
        figure.text(0.023, 0.76, "items a second" if tuning.is_timed else per_item, size=12)
        marks = axes.get_legend_handles_labels()[0]
        figure.legend(handles=marks, bbox_to_anchor=(0.02, 0.125), **_KEY)
    cells_title, key = draw_cells(figure, halves[1], tuning)
    figure.text(0.523, 0.76, cells_title, size=12)
    figure.legend(handles=key, bbox_to_anchor=(0.52, 0.125), handlelength=1, **_KEY)
    return figure


def _draw_trials(axes: Axes, tuning: TuningRecord) -> None:
    """On a clock with no seconds, the count of an item against the count of a step."""

    def positions(trials: Sequence[Trial]) -> tuple[list[float], list[float]]:
        heights = [t.throughput if tuning.is_timed else t.count_per_item for t in trials]
        return [tuning.latency(trial) for trial in trials], [height or 0 for height in heights]

    for name, mark in _MARKS.items():
        if trials := [trial for trial in tuning.ran if standing(tuning, trial) == name]:
            axes.plot(*positions(trials), ls="", mec="white", mew=0.6, label=name, **mark)
    if len(frontier := tuning.frontier()) > 1:
        axes.plot(*positions(frontier), color=GREY, lw=1.2, zorder=1, label="frontier")
    latencies, heights = positions(tuning.ran)
    if tuning.is_timed and (limit := tuning.limits.seconds):
        axes.axvline(limit, color=INK, lw=1, ls="--", label=f"limit, {format_limit(limit)}")
        latencies.append(limit)
    if tuning.limits.memory:  # no line can show it, since what is over it never ran
        axes.plot([], [], ls="", label=f"limit, {format_bytes(tuning.limits.memory)}")
    _scale_latency(axes, tuning, latencies)
    axes.set_ylim(0, 1.1 * max(heights))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(
        lambda y, _: tick_label(y, "" if tuning.is_timed else tuning.unit)
    )


def _scale_latency(axes: Axes, tuning: TuningRecord, latencies: Sequence[float]) -> None:
    low, high = min(latencies), max(latencies)
    if tuning.is_timed:
        label, unit, scale = "latency of a step", TIMER_UNIT, 1e9
    else:
        label, unit, scale = f"{short_label(quantity(tuning.unit), 20)} per step", tuning.unit, 1
    if is_wide(latencies):
        steps = (1, 2, 5) if high < 40 * low else (1, 3) if high < 300 * low else (1,)
        axes.set_xscale("log")
        axes.set_xlim(low / 1.3, high * 1.3)
        axes.xaxis.set_major_locator(LogLocator(subs=steps, numticks=7))
        axes.xaxis.set_minor_locator(NullLocator())
        label += " (log scale)"
    else:
        axes.set_xlim(0, 1.12 * high)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda x, _: tick_label(x * scale, unit))
    axes.set_xlabel(label)
