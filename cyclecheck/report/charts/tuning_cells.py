"""What became of each setting of a search, as coloured cells."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.patches import Patch

from cyclecheck.report.charts.drawing import GREY, INK, short_label
from cyclecheck.report.words.titles import format_value
from cyclecheck.report.words.tuning import standing
from cyclecheck.results.tuning import NOT_TRIED, TuningRecord
from cyclecheck.search.space import Place, ascending, moved


class _Look(NamedTuple):
    fill: str
    sign: str = ""  # so that colour is not the only difference
    ink: str = INK


_LOOKS = {
    "best": _Look("#187a41", "★", "white"),
    "tie": _Look("#187a41", "★", "white"),
    "measured": _Look("#b9d4ee"),
    "over limit": _Look("#f3c66b", "▲"),
    "does not fit": _Look("#c2321f", "✕", "white"),
    "invalid": _Look(GREY, "!", "white"),
    "ruled out": _Look("#f8dfda", "·"),
    NOT_TRIED: _Look("#f1f2f5"),
}
_MOST_ACROSS, _MOST_DOWN, _MOST_STRIPS = 13, 16, 4  # with room for their text
_LETTERS_ACROSS = 52


def draw_cells(figure: Figure, area: SubplotSpec, tuning: TuningRecord) -> tuple[str, list[Patch]]:
    """Two names make a grid. Any other number gets a strip each. Returns a title and a key."""
    centre = (tuning.best or tuning.nearest_miss or tuning.trials[0]).place
    names = sorted(tuning.varied, key=lambda name: -len(tuning.space[name])) or list(tuning.space)
    shown: set[str] = set()
    if len(names) == 2:
        axes, (across, down) = figure.add_subplot(area), names
        rows = [_line(tuning, start, across) for start in _line(tuning, centre, down)]
        shown = _draw_rows(axes, tuning, rows, across)
        every = math.ceil(len(rows) / _MOST_DOWN)
        axes.set_yticks(range(len(rows))[::every], _labels(tuning, down, 7)[::every])
        axes.set_ylabel(short_label(down, 40))
    else:
        strips = area.subgridspec(_MOST_STRIPS, 1, hspace=1.7)
        for at, name in enumerate(names[:_MOST_STRIPS]):
            axes = figure.add_subplot(strips[at])
            shown |= _draw_rows(axes, tuning, [_line(tuning, centre, name)], name)
            axes.set_yticks([])
    key = [
        Patch(color=look.fill, label=f"{look.sign} {fate}".strip())
        for fate, look in _LOOKS.items()
        if fate in shown
    ]
    return _title(tuning, names), key


def _title(tuning: TuningRecord, names: Sequence[str]) -> str:
    if len(names) > 2:
        around = "the best" if tuning.best else "the nearest miss"
        some = f" ({_MOST_STRIPS} of {len(names)} names)" if len(names) > _MOST_STRIPS else ""
        return f"one change from {around}{some}"
    return "each setting, and its extra cost per item" if tuning.best else "each setting"


def _line(tuning: TuningRecord, through: Place, name: str) -> list[Place]:
    axis = list(tuning.space).index(name)
    return [moved(through, axis, index) for index in ascending(tuning.space[name])]


def _labels(tuning: TuningRecord, name: str, width: int) -> list[str]:
    values = tuning.space[name]
    return [short_label(format_value(values[index]), width) for index in ascending(values)]


def _draw_rows(axes: Axes, tuning: TuningRecord, rows: list[list[Place]], name: str) -> set[str]:
    """`name` runs along each row. Returns the fates that were drawn."""
    fates = [[_fate(tuning, place) for place in row] for row in rows]
    fills = [[to_rgb(_LOOKS[fate].fill) for fate in row] for row in fates]
    axes.imshow(fills, aspect="auto", origin="lower", interpolation="nearest")
    across, down = len(rows[0]), len(rows)
    if across <= _MOST_ACROSS and down <= _MOST_DOWN:
        axes.vlines([x + 0.5 for x in range(across - 1)], -0.5, down - 0.5, "white")
        axes.hlines([y + 0.5 for y in range(down - 1)], -0.5, across - 0.5, "white")
        for y, row in enumerate(rows):
            for x, place in enumerate(row):
                look = _LOOKS[fates[y][x]]
                text = look.sign or _extra(tuning, place)
                size = 11 if look.sign or across < 9 else 8
                axes.text(x, y, text, ha="center", va="center", color=look.ink, size=size)
    every = math.ceil(across / _MOST_ACROSS)
    width = _LETTERS_ACROSS * every // across
    axes.set_xticks(range(across)[::every], _labels(tuning, name, width)[::every])
    axes.set_xlabel(short_label(name, 50), labelpad=2)
    axes.tick_params(length=0)
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    return {fate for row in fates for fate in row}


def _fate(tuning: TuningRecord, place: Place) -> str:
    if trial := tuning.tried.get(place):
        return standing(tuning, trial)
    return "ruled out" if place in tuning.failure_of else NOT_TRIED


def _extra(tuning: TuningRecord, place: Place) -> str:
    trial = tuning.tried.get(place)
    if trial is None:
        return ""
    share = tuning.dearer_by(trial)
    return f"{share:+.0%}" if share < 0.995 else f"{1 + share:.{1 if share < 9 else 0}f}x"
