"""The geometry of the site's SVG charts. Matplotlib would take a minute to draw a few hundred.

Across is in percent and down is in pixels, so a chart narrows with the screen but its text stays.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median
from typing import Any, Iterator, NamedTuple, Sequence

import numpy as np

from cyclecheck.history.reader import Timeline
from cyclecheck.history.trends import Trend
from cyclecheck.results.result import Result
from cyclecheck.scaling import Fit
from cyclecheck.scaling.wording import BYTES, TIME_UNITS, TIMER_UNIT, format_point

HEIGHT = 200
_NARROW, _WIDE, _LETTER = 230, 580, 8  # pixels: the least width in each layout, and of a letter
_SPARK_WIDTH, _SPARK_HEIGHT, _SPARK_RUNS = 110, 24, 60
_MOST_STEPS, _MOST_DATES, _MOST_SAMPLES = 8, 12, 2000
_LEAST_SPAN = 0.01  # of the level, or a count that agrees to five digits would look restless


class Tick(NamedTuple):
    at: float
    label: str
    needs_width: bool = False  # on a phone it would touch its neighbour


class Line(NamedTuple):
    kind: str  # fit, change or baseline
    x1: float
    y1: float
    x2: float
    y2: float


@dataclass(frozen=True)
class Chart:
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    dots: Sequence[tuple[float, int]]
    lines: Sequence[Line]
    off_scale: int = 0  # samples that were left out


class _Across:
    def __init__(self, low: float, high: float) -> None:
        margin = 0.04 * (high - low) or 0.5
        self._limits = low - margin, high + margin

    def __call__(self, values: Any) -> Any:
        return np.interp(values, self._limits, (0, 100)).round(2).tolist()


class _Upright:
    """From a round number to a round number, so that every value lies between two labels."""

    def __init__(self, values: Sequence[float], scale: float, unit: str) -> None:
        low, high = _limits(values, scale)
        self._suffix, self._size = _multiple(max(abs(low), abs(high)), unit)
        least = (high - low) / _MOST_STEPS
        decade = self._size * 10.0 ** math.floor(math.log10(least / self._size))
        step = next(n * decade for n in (1, 2, 5, 10) if n * decade >= least)
        self._step = step
        self._marks = [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]

    def __call__(self, values: Any) -> Any:
        limits = self._marks[0], self._marks[-1]
        return np.interp(values, limits, (HEIGHT, 0)).round().astype(int).tolist()

    def ticks(self) -> list[Tick]:
        suffix, size = self._suffix, self._size
        decimals = max(-math.floor(math.log10(self._step / size) + 0.1), 0)
        labels = (f"{mark / size:,.{decimals}f}{suffix}" if mark else "0" for mark in self._marks)
        return list(map(Tick, self(self._marks), labels))


def trend_chart(timeline: Timeline, trend: Trend) -> Chart:
    """A dot for each run, evenly spaced, and a line at the median of each level."""
    values, runs = trend.values, len(trend.values)
    x, y = (
        _Across(0, runs - 1),
        _Upright(values, _scale(timeline, trend), timeline.latest.origin.unit),
    )
    edges = [0, *(change.index for change in trend.changes), runs]
    lines = [Line("change", at, 0, at, HEIGHT) for at in x([edge - 0.5 for edge in edges[1:-1]])]
    for start, end in zip(edges, edges[1:]):
        level = y(median(values[start:end]))
        lines.append(Line("fit", x(start - 0.5), level, x(end - 0.5), level))
    xs = x(range(runs))
    dated = range(runs - 1, -1, -math.ceil(runs / _MOST_DATES))[::-1]
    dates = _dates([timeline.entries[index].run.started for index in dated])
    ticks = [Tick(xs[index], date) for index, date in zip(dated, dates)]
    return Chart(_spaced(ticks), y.ticks(), list(zip(xs, y(values))), lines)


def scaling_chart(result: Result, fit: Fit) -> Chart:
    """The samples, their fit, and the counts that the gate compared them with."""
    fitted = [fit.overhead + fit.slope * scaled for scaled in fit.scaled]
    baseline = result.baseline_counts
    # A stall can count a hundred times the rest, and would flatten them.
    samples = [p for taken in result.rounds for p in taken.items() if p[1] <= 2 * max(fit.counts)]
    points, counts = zip(*samples[:: 1 + len(samples) // _MOST_SAMPLES])
    x, y = (
        _Across(fit.points[0], fit.points[-1]),
        _Upright([0, *counts, *fitted, *baseline.values()], 0, result.origin.unit),
    )
    xs = x(fit.points)
    then = _through("baseline", x(list(baseline)), y(list(baseline.values())))
    return Chart(
        _spaced(list(map(Tick, xs, map(format_point, fit.points)))),
        y.ticks(),
        list(zip(x(points), y(counts))),
        [*then, *_through("fit", xs, y(fitted))],
        off_scale=result.samples - len(samples),
    )


def sparkline(timeline: Timeline, trend: Trend) -> list[str]:
    """Each of the latest runs as "x y", in pixels."""
    return spark_of(trend.values, _scale(timeline, trend))


def spark_of(values: Sequence[float], scale: float) -> list[str]:
    values = values[-_SPARK_RUNS:]
    xs = np.linspace(_SPARK_WIDTH - 3, 3, len(values))[::-1]
    ys = np.interp(values, _limits(values, scale), (_SPARK_HEIGHT - 3, 3))
    return [f"{x:.1f} {y:.1f}" for x, y in zip(xs.tolist(), ys.tolist())]


def _multiple(largest: float, unit: str) -> tuple[str, float]:
    """The suffix of an axis's labels, and what it stands for."""
    thousands = [("k", 1e3)] if largest >= 1e4 else []
    sizes = [("T", 1e12), ("G", 1e9), ("M", 1e6), *thousands, ("", 1)]
    if unit == TIMER_UNIT:
        sizes = [(f" {name}", size) for name, size in TIME_UNITS]
    if unit == BYTES:
        sizes = [(" GiB", 2**30), (" MiB", 2**20), (" KiB", 2**10), (" B", 1)]
    return next((each for each in sizes if largest >= each[1]), sizes[-1])


def _scale(timeline: Timeline, trend: Trend) -> float:
    return timeline.entries[-1].counts[0] if trend.metric == "overhead" else trend.values[-1]


def _limits(values: Sequence[float], scale: float) -> tuple[float, float]:
    low, high = min(values), max(values)
    span = max(high - low, _LEAST_SPAN * abs(scale)) or 1
    spare = (span - (high - low)) / 2
    return max(low - spare, 0) if low >= 0 else low - spare, high + spare


def _through(kind: str, xs: Sequence[float], ys: Sequence[float]) -> Iterator[Line]:
    corners = list(zip(xs, ys))
    return (Line(kind, *start, *end) for start, end in zip(corners, corners[1:]))


def _dates(times: Sequence[datetime]) -> list[str]:
    span = max(times) - min(times)
    if timedelta() < span < timedelta(days=1):
        return [f"{time:%H:%M}" for time in times]
    return [f"{time:%b} {time.year if span.days > 365 else time.day}" for time in times]


def _spaced(ticks: Sequence[Tick]) -> list[Tick]:
    wide = _fitting(ticks, _WIDE)
    narrow = _fitting(wide, _NARROW)
    return [tick._replace(needs_width=tick not in narrow) for tick in wide]


def _fitting(ticks: Sequence[Tick], width: int) -> list[Tick]:
    """The last, and each before it that has room and says something else."""
    room = 100 * _LETTER * (1 + max(len(tick.label) for tick in ticks)) / width
    kept = [ticks[-1]]
    for tick in reversed(ticks):
        if kept[-1].at - tick.at >= room and tick.label != kept[-1].label:
            kept.append(tick)
    return kept[::-1]
