"""What became of each setting of a search, as coloured cells."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.patches import Patch, Rectangle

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
_LETTERS_ACROSS, _LETTERS_BESIDE = 52, 7


def draw_cells(figure: Figure, area: SubplotSpec, tuning: TuningRecord) -> tuple[str, list[Patch]]:
    """Up to two names make a grid, and more get a strip each. Returns a title and a key."""
    centre = (tuning.best or tuning.nearest_miss or tuning.trials[0]).place
    names = sorted(tuning.varied, key=lambda name: -len(tuning.space[name]))
    if len(names) > 2:
        strips, shown = area.subgridspec(_MOST_STRIPS, 1, hspace=1.7), set()
        for at, name in enumerate(names[:_MOST_STRIPS]):
            shown |= _draw_grid(figure.add_subplot(strips[at]), tuning, centre, across=name)
    else:
        directions = dict(zip(("down", "across"), names[::-1]))
        shown = _draw_grid(figure.add_subplot(area), tuning, centre, **directions)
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


def _draw_grid(
    axes: Axes,
    tuning: TuningRecord,
    centre: Place,
    across: str | None = None,
    down: str | None = None,
) -> set[str]:
    """The other names stay as they are at the centre. Returns the fates that were drawn."""
    rows = [_line(tuning, start, across) for start in _line(tuning, centre, down)]
    fills = [[to_rgb(_LOOKS[_fate(tuning, place)].fill) for place in row] for row in rows]
    axes.imshow(fills, aspect="auto", origin="lower", interpolation="nearest")
    if len(rows[0]) <= _MOST_ACROSS and len(rows) <= _MOST_DOWN:
        _write_cells(axes, tuning, rows)
    letters = _LETTERS_ACROSS // min(len(rows[0]), _MOST_ACROSS)
    _label(axes.xaxis, tuning, across, _MOST_ACROSS, letters)
    _label(axes.yaxis, tuning, down, _MOST_DOWN, _LETTERS_BESIDE)
    axes.tick_params(length=0)
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    return {_fate(tuning, place) for row in rows for place in row}


def _line(tuning: TuningRecord, through: Place, name: str | None) -> list[Place]:
    if name is None:
        return [through]
    axis = list(tuning.space).index(name)
    return [moved(through, axis, index) for index in ascending(tuning.space[name])]


def _write_cells(axes: Axes, tuning: TuningRecord, rows: Sequence[Sequence[Place]]) -> None:
    for y, row in enumerate(rows):
        for x, place in enumerate(row):
            look = _LOOKS[_fate(tuning, place)]
            size = 11 if look.sign or len(row) < 9 else 8
            text = look.sign or _extra(tuning, place)
            axes.text(x, y, text, ha="center", va="center", color=look.ink, size=size)
            axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, color="white", lw=1.5))


def _label(axis: Axis, tuning: TuningRecord, name: str | None, most: int, letters: int) -> None:
    if name is None:
        axis.set_ticks([])
        return
    values = tuning.space[name]
    labels = [short_label(format_value(values[index]), letters) for index in ascending(values)]
    every = math.ceil(len(labels) / most)
    axis.set_ticks(range(len(labels))[::every], labels[::every])
    axis.set_label_text(short_label(name, 44))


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
