"""The figure of a family: its counts on the left, and the cost of an item on the right."""

from __future__ import annotations

import math
import textwrap
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Bbox

from cyclecheck.config.fields import field_names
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
from cyclecheck.report.charts.family_panels import (
    MOST_LINES,
    Curve,
    Panels,
    axis_of,
    labels_of,
    panels_of,
)
from cyclecheck.report.words.family_text import FamilySummary
from cyclecheck.report.words.titles import format_value, label
from cyclecheck.report.words.wording import item_word
from cyclecheck.results.point import Point, points_of
from cyclecheck.results.settings import short_name
from cyclecheck.scaling.wording import count_form

# Told apart by the colour-blind too, and by their markers where lines coincide.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_MARKERS = "osD^vP"
_BAR, _BEST_BAR, _INNER = "#cfe0f2", "#bfe5cc", (0, (3, 2))
_HALF, _MARGIN = 5.5, 0.85  # inches, as are all lengths here
_MOST_TICKS = 8
_TIGHT: dict[str, Any] = {
    "labelspacing": 0.15,
    "columnspacing": 0.6,
    "handlelength": 1,
    "handletextpad": 0.1,
    "borderpad": 0,
}
_ROOMY = dict(_TIGHT, labelspacing=0.4, columnspacing=1.2, handlelength=1.6, handletextpad=0.3)
_HOST_INNER = (
    "inner counter: one batch, run alone. It pays for a\n"
    "whole call, so it can exceed the cost in a longer step."
)


class _Side(NamedTuple):
    """One half of the figure."""

    left: float
    title: str
    height: Callable[[float, Point], float]  # of a point at an x


def save_family_plot(summary: FamilySummary, path: Path) -> list[bytes]:
    """As a PNG. Returns its halves."""
    with styled():
        figure, axis = Figure(dpi=DPI), axis_of(summary.family)
        # All is placed in inches from the bottom left, so that the height can be set last.
        body = _draw_lines(figure, summary, axis) if axis else _draw_bars(figure, summary)
        figure.set_size_inches(2 * _HALF, round(_draw_heading(figure, summary, body), 1))
        return save_in_halves(figure, path, body)


def _draw_heading(figure: Figure, summary: FamilySummary, bottom: float) -> float:
    """Upwards from `bottom`. Returns the top."""
    notes = [*summary.notes, *summary.figure_notes]
    y = bottom + 0.05
    for text, size, colour in ((" ".join(notes), 10, GREY), (summary.sentence, 12, INK)):
        for line in reversed(
            textwrap.wrap(short_label(text, 900), 1360 // size, break_on_hyphens=False)
        ):
            _text(figure, 0.25, y, line, size=size, color=colour)
            y += size / 50
        y += 0.05
    _text(figure, 0.25, y + 0.05, short_label(summary.title, 78), size=15, weight="bold")
    return y + 0.5


def _draw_lines(figure: Figure, summary: FamilySummary, axis: str) -> float:
    """Returns the height that it took."""
    panels, origin = panels_of(summary.ranking), summary.family.first.origin
    lines = [line for each in panels.values() for line in each]
    xs = sorted({x for line in lines for x in line.xs})
    doubling = xs[0] > 0 and len(xs) > 2 and bool(np.all(np.diff(np.log(xs)) > math.log(1.3)))
    doubling = doubling and not np.allclose(np.diff(xs), xs[1] - xs[0])
    bottom = _draw_keys(figure, panels, origin.on_host) + 0.6
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    # With more names than colours, each panel has a legend of its own.
    across = _legend_columns(lines) if len(labels_of(panels)) > MOST_LINES else 0
    heading = 0.15 + 0.21 * MOST_LINES / across if across else 0.3 * (len(panels) > 1)
    width, height = (_HALF - _MARGIN - 0.2) / columns, heading + (3.2 if rows == 1 else 1.6)
    top = bottom + rows * height
    for side in _line_sides(summary, lines, axis, xs[0]):
        heights = [
            side.height(x, point)
            for line in lines
            for points in (line.points, *(line.inner if side.left else ()))
            for x, point in zip(line.xs, points)
        ]
        log = is_wide(heights) if doubling and not side.left else max(heights) > 30 * min(heights)
        log_x = doubling and (log or bool(side.left))
        for index, (title, shown) in enumerate(panels.items()):
            row, column = divmod(index, columns)
            left, base = side.left + _MARGIN + column * width, top - (row + 1) * height
            axes = _axes(figure, left, base, width - 0.15 * (columns - 1), height - heading)
            _draw_panel(axes, side, shown, labels_of(panels), small=columns > 1)
            _scale_x(axes, xs, log_x, _MOST_TICKS // columns + 1)
            _scale_y(axes, heights, origin.unit, log, 6 if rows == 1 else 4)
            axes.tick_params(labelleft=column == 0, labelbottom=index + columns >= len(panels))
            if across:
                axes.legend(loc=(0, 1.02), ncols=across, fontsize=12, **_TIGHT)
            elif heading:
                _text(figure, left, base + height - 0.25, short_label(title, 25), size=11)
        title = short_label(side.title, 44)
        if log:
            title += " (log scale)"
        _text(figure, side.left + 0.25, top + 0.15, title, size=12)
        middle = side.left + (_HALF + _MARGIN - 0.2) / 2
        _text(figure, middle, bottom - 0.48, short_label(axis, 50), ha="center")
    return top + 0.5


def _line_sides(
    summary: FamilySummary, lines: Sequence[Curve], axis: str, least: float
) -> tuple[_Side, _Side]:
    counts, costs = _sides(summary)
    same_items = all(len({point.items for point in line.points}) == 1 for line in lines)
    if same_items and least > 0 and axis not in field_names():  # a size: tokens, say
        title = f"{costs.title}, divided by {axis}"
        costs = _Side(_HALF, title, lambda x, point: summary.family.cost(point) / x)
    return counts, costs


def _sides(summary: FamilySummary) -> tuple[_Side, _Side]:
    family = summary.family
    unit = short_label(quantity(family.first.origin.unit), 20)
    counted = "step" if family.members[0].points[0].is_step else "batch"
    return (
        _Side(0, f"{unit} per {counted}", lambda x, point: point.count),
        _Side(_HALF, f"{unit} per {item_word(family)}", lambda x, point: family.cost(point)),
    )


def _draw_panel(
    axes: Axes, side: _Side, lines: Sequence[Curve], labels: Sequence[str], *, small: bool
) -> None:
    """An inner counter sees one batch, so it is the floor that the cost of an item falls to."""
    for line in lines:
        heights = list(map(side.height, line.xs, line.points))
        drawn = _sample(labels.index(label(line.settings)), _values(line))
        if small:
            drawn.set(markersize=0.65 * drawn.get_markersize(), linewidth=1.4)
        drawn.set_data(line.xs, heights)
        drawn.set_markevery(max(len(heights) // 12, 1))
        axes.add_line(drawn)
        for inner in line.inner if side.left else ():
            heights = list(map(side.height, line.xs, inner))
            axes.add_line(Line2D(line.xs, heights, color=drawn.get_color(), lw=1, ls=_INNER))


def _values(line: Curve) -> str:
    """Without their names, which the key under the panels gives once."""
    return short_label(", ".join(map(format_value, line.settings.values())), 18)


def _legend_columns(lines: Sequence[Curve]) -> int:
    longest = max(len(_values(line)) for line in lines)
    return 3 if longest <= 3 else 2 if longest <= 7 else 1


def _draw_keys(figure: Figure, panels: Panels, on_host: bool) -> float:
    """Under the halves. Returns the height that they took."""
    labels = [short_label(name, 50) for name in labels_of(panels) if name]
    if len(labels) > MOST_LINES:
        first, *_ = next(iter(panels.values()))
        names = ", ".join(map(short_name, first.settings))
        _text(figure, 0.25, 0.15, short_label(f"a line for each {names}", 55), size=12)
        labels = []
    columns = min(max(54 // (max(map(len, labels), default=0) + 4), 1), 3)
    colours = [_sample(index, name) for index, name in enumerate(labels)]
    inner = any(line.inner for lines in panels.values() for line in lines)
    key = _HOST_INNER if on_host else "inner counter of each IPU"
    dashes = [Line2D([], [], color=INK, lw=1, ls=_INNER, label=key)]
    rows = math.ceil(len(labels) / columns), inner * len(key.splitlines()), len(panels) > 1
    height = 0.1 + 0.24 * max(rows)
    for left, handles in ((0, colours), (_HALF, dashes * inner)):
        if handles:
            figure.legend(
                handles=handles,
                ncols=columns,
                fontsize=11,
                loc="upper left",
                bbox_to_anchor=(left + 0.25, height),
                bbox_transform=figure.dpi_scale_trans,
                **_ROOMY,
            )
    return height


def _sample(index: int, name: str) -> Line2D:
    """Later markers are smaller, so that lines which coincide can all be seen."""
    index %= MOST_LINES
    line = Line2D([], [], color=_COLOURS[index], lw=2, marker=_MARKERS[index], mec="white")
    # A legend would pass over a label that began with an underscore.
    line.set(markersize=8.5 - 0.6 * index, markeredgewidth=0.6, label=f" {name}")
    return line


def _scale_x(axes: Axes, xs: Sequence[float], log: bool, most: int) -> None:
    if log:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    if log or (len(xs) <= most and np.diff(xs).min() > (xs[-1] - xs[0]) / (1.5 * most)):
        axes.set_xticks(xs[:: math.ceil(len(xs) / most)])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(most - 1, steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(lambda x, _: f"{x:g}" if abs(x) < 1e4 else tick_label(x))
    margin = (xs[-1] / xs[0]) ** 0.06 if log else 0.06 * (xs[-1] - xs[0])
    axes.set_xlim((xs[0] / margin, xs[-1] * margin) if log else (xs[0] - margin, xs[-1] + margin))


def _scale_y(axes: Axes, heights: Sequence[float], unit: str, log: bool, most: int) -> None:
    low, high = min(heights), max(heights)
    if log:
        decades = math.log10(high / low)
        steps = (1, 2, 5) if 3 * decades <= most else (1, 3) if 2 * decades <= most else (1,)
        axes.set_yscale("log")
        axes.set_ylim(low / 1.3, high * 1.3)
        axes.yaxis.set_major_locator(LogLocator(subs=steps, numticks=99))
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.set_ylim(0, high * 1.08)
        axes.yaxis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda y, _: tick_label(y, unit))


def _draw_bars(figure: Figure, summary: FamilySummary) -> float:
    """In the table's order. Returns the height that it took."""
    family, origin = summary.family, summary.family.first.origin
    choices = [each for each in summary.ranking.choices if each.member in summary.ranking.drawn]
    inner = [
        max((family.cost(points_of(each)[0]) for each in choice.member.inner), default=0)
        for choice in choices
    ]
    key = _HOST_INNER if origin.on_host else "inner counter of the slowest IPU"
    bottom = 0.2 + 0.22 * len(key.splitlines()) * any(inner)
    height, form = len(choices) * (0.45 if len(choices) < 9 else 0.27), count_form(origin.unit)
    colours = [_BEST_BAR if choice in summary.ranking.winners else _BAR for choice in choices]
    for side in _sides(summary):
        axes = _axes(figure, side.left + 0.25, bottom, _HALF - 0.5, height)
        lengths = [side.height(0, choice.point) for choice in choices]
        axes.barh(range(len(choices)), lengths, 0.8, color=colours)
        end = 1.22 * max([*lengths, *(inner if side.left else ())])
        for row, (choice, length) in enumerate(zip(choices, lengths)):
            name = label(choice.only(family.felt_columns))
            axes.text(end / 100, row, short_label(name, 56), va="center", size=10)
            axes.text(end, row, form(length), va="center", ha="right", weight="bold")
        if any(inner) and side.left:
            axes.hlines(np.arange(len(choices)) + 0.38, 0, inner, _COLOURS[0], lw=2)
            _text(figure, side.left + 0.25, 0.15, f"━ {key}", size=11, color=_COLOURS[0])
        axes.set(xlim=(0, end), ylim=(len(choices) - 0.5, -0.5))
        axes.set_axis_off()
        _text(figure, side.left + 0.25, bottom + height + 0.12, side.title, size=12)
    return bottom + height + 0.45


def _axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    axes = figure.add_axes((0, 0, 1, 1))
    box = Bbox.from_bounds(left, bottom, width, height)
    axes.set_axes_locator(lambda *_: box.transformed(figure.dpi_scale_trans - figure.transFigure))
    axes.set_title("", y=1)  # or each drawing would measure every tick to place it
    return axes


def _text(figure: Figure, x: float, y: float, text: str, **look: Any) -> None:
    figure.text(x, y, text, transform=figure.dpi_scale_trans, **look)
