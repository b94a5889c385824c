"""The plot of a model's bytes on each tile, with the capacity and the baseline."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cyclecheck.report.charts.drawing import DPI, GREY, INK, save_in_halves, short_label, styled
from cyclecheck.report.charts.plots import COLOURS
from cyclecheck.report.words import memory
from cyclecheck.report.words.wording import short_test
from cyclecheck.results.footprint import Footprint, unpack_tiles
from cyclecheck.results.result import Result
from cyclecheck.scaling.samples import Floats

_SIZE_INCHES, _BODY_INCHES = (11, 5.2), 4.35
_KIB = 1024
_IN_ALL, _ALWAYS_LIVE, _BEHIND = "#b3cbeb", "#6f9bd6", "#e1e4e9"
_MOST_IPUS_NAMED = 8


def save_tile_plot(result: Result, path: Path) -> list[bytes]:
    """As a PNG. Returns its halves."""
    with styled():
        return save_in_halves(draw_tiles(result), path, _BODY_INCHES)


def draw_tiles(result: Result) -> Figure:
    """Of its fullest point: in the tiles' own order, and the fullest first."""
    footprint = result.fullest
    if not (footprint and footprint.tile_table and footprint.capacity):
        raise ValueError("Only memory on an IPU has tiles to plot.")
    total, always_live, _ = _kib(footprint.tile_table)
    baseline = _kib(result.gate.tiles)[0] if result.gate and result.gate.tiles else None
    capacity = footprint.capacity / _KIB

    figure = Figure(figsize=_SIZE_INCHES, dpi=DPI)
    left, right = figure.subplots(1, 2)
    figure.subplots_adjust(left=0.075, right=0.975, top=0.755, bottom=0.12, wspace=0.26)
    _draw_heading(figure, result, footprint)
    _area(left, total, color=_IN_ALL, label="in all")
    _area(left, always_live, color=_ALWAYS_LIVE, label="always live")
    _area(right, np.sort(total)[::-1], color=_IN_ALL, label="in all")
    if baseline is not None:
        for axes, heights in ((left, baseline), (right, np.sort(baseline)[::-1])):
            _area(axes, heights, color=_BEHIND, zorder=0.6)
            axes.stairs(heights, baseline=None, color=INK, lw=0.8, label="baseline")
    left.plot(total.argmax() + 0.5, total.max(), "o", color=COLOURS["fail"], ms=5, clip_on=False)
    left.set(title="Bytes on each tile", xlabel="tile")
    right.set(title="The same, the fullest first", xlabel="tiles")
    _mark_ipus(left, len(total), footprint.tiles_per_ipu or len(total))
    for axes in (left, right):
        axes.axhline(capacity, color=COLOURS["fail"], lw=1.5, label="capacity")
        axes.set(xlim=(0, len(total)), ylim=(0, 1.25 * max(capacity, total.max())), ylabel="KiB")
        axes.legend(loc="upper left", ncols=2)
    return figure


def _kib(packed: str) -> Floats:
    """A row for each field of a Tile."""
    fields: Floats = np.array(unpack_tiles(packed), float).T
    return fields / _KIB


def _area(axes: Axes, heights: Floats, **style: object) -> None:
    axes.stairs(heights, fill=True, lw=0, **style)  # type: ignore[arg-type]


def _draw_heading(figure: Figure, result: Result, footprint: Footprint) -> None:
    name = f"{short_label(result.subject.label, 24)}{memory.at_fullest(result)}"
    headline = short_label(f"{name}: {memory.fullest_tile(footprint)}", 110)
    figure.text(0.025, 0.925, headline, size=13 if len(headline) < 90 else 11, weight="bold")
    figure.text(0.025, 0.87, short_label(short_test(result.test), 110), color=GREY)


def _mark_ipus(axes: Axes, tiles: int, each: int) -> None:
    ipus = tiles // each
    if ipus == 1:
        return
    axes.set_xlabel("tiles")
    step = max(ipus // _MOST_IPUS_NAMED, 1)
    named = range(0, ipus, step)
    axes.set_xticks([(ipu + 0.5) * each for ipu in named], [f"IPU {ipu}" for ipu in named])
    axes.tick_params(axis="x", length=0)
    for ipu in range(1, ipus):
        axes.axvline(ipu * each, color="white", lw=1)
