"""The geometry of the site's SVG charts. Matplotlib would take a minute to draw a few hundred."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from cyclecheck.runs.history.reader import Timeline
from cyclecheck.runs.history.trends import Trend
from cyclecheck.runs.result import Result
from cyclecheck.scaling import Fit
from cyclecheck.scaling.wording import format_point

WIDTH, HEIGHT = 900, 220
_SPARK_WIDTH, _SPARK_HEIGHT, _SPARK_RUNS = 110, 24, 60
_MOST_TICKS, _MOST_SAMPLES = 7, 2000
_LEAST_SPAN = 0.01  # of the level, or a count that agrees to five digits would look restless


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Chart:
    """In pixels from the top left of the axes. The strings are SVG paths."""

    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    dots: str
    line: str
    alarms: str = ""  # the dots that the gate called regressions
    marks: Sequence[float] = ()  # where each change is


class _Axis:
    def __init__(self, low: float, high: float, start: float, end: float) -> None:
        margin = 0.04 * (high - low) or 0.5
        self._limits, self._pixels = (low - margin, high + margin), (start, end)

    @classmethod
    def upright(cls, values: Sequence[float], scale: float, height: float) -> _Axis:
        low, high = min(values), max(values)
        spare = max(_LEAST_SPAN * abs(scale) - (high - low), 0) / 2
        return cls(low - spare, high + spare, height, 0)

    def __call__(self, values: Any) -> Any:
        return np.interp(values, self._limits, self._pixels).round(1).tolist()

    def ticks(self) -> list[Tick]:
        low, high = self._limits
        values = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        sizes = (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3))
        suffix, size = next((each for each in sizes if max(-low, high) >= 2 * each[1]), ("", 1))
        return [
            Tick(self(value), f"{value / size:.6g}{suffix}" if value else "0")
            for value in values
            if low <= value <= high
        ]


def trend_chart(timeline: Timeline, trend: Trend) -> Chart:
    """Runs are evenly spaced, and the line is the median of each level."""
    entries, values = timeline.entries, trend.values
    runs = len(values)
    x, y = _Axis(0, runs - 1, 0, WIDTH), _Axis.upright(values, _scale(timeline, trend), HEIGHT)
    dots = _dots(x(range(runs)), y(values))
    edges = [0, *(change.index for change in trend.changes), runs]
    levels = (
        f"M{x(start - 0.5)} {y(np.median(values[start:end]))}H{x(end - 0.5)}"
        for start, end in zip(edges, edges[1:])
    )
    one_day = (entries[-1].run.started - entries[0].run.started).days < 1
    form = "%H:%M" if one_day else "%Y-%m-%d"
    ticked = np.linspace(0, runs - 1, min(runs, _MOST_TICKS)).round().astype(int)
    return Chart(
        [Tick(x(index), entries[index].run.started.strftime(form)) for index in ticked],
        y.ticks(),
        "".join(dots),
        "".join(levels),
        "".join(dot for dot, entry in zip(dots, entries) if entry.gate == "regressed"),
        x([edge - 0.5 for edge in edges[1:-1]]),
    )


def scaling_chart(result: Result, fit: Fit) -> Chart:
    samples = [pair for taken in result.rounds for pair in taken.items()]
    points, counts = zip(*samples[:: 1 + len(samples) // _MOST_SAMPLES])
    fitted = [fit.overhead + fit.slope * scaled for scaled in fit.scaled]
    x = _Axis(fit.points[0], fit.points[-1], 0, WIDTH)
    y = _Axis.upright([0, *counts, *fitted], 0, HEIGHT)
    ticks = [Tick(x(point), format_point(point)) for point in fit.points]
    crowded = any(right.at - left.at < 60 for left, right in zip(ticks, ticks[1:]))
    dots = "".join(_dots(x(points), y(counts)))
    return Chart(x.ticks() if crowded else ticks, y.ticks(), dots, _line(x(fit.points), y(fitted)))


def sparkline(timeline: Timeline, trend: Trend) -> tuple[str, str]:
    """The line through the latest runs, and the dot at its end."""
    values = trend.values[-_SPARK_RUNS:]
    xs = _Axis(0, len(values) - 1, 0, _SPARK_WIDTH)(range(len(values)))
    ys = _Axis.upright(values, _scale(timeline, trend), _SPARK_HEIGHT)(values)
    return _line(xs, ys), _dots(xs, ys)[-1]


def _scale(timeline: Timeline, trend: Trend) -> float:
    return timeline.entries[-1].smallest if trend.metric == "overhead" else trend.values[-1]


def _dots(xs: Sequence[float], ys: Sequence[float]) -> list[str]:
    """Strokes of no length, which a round cap turns into dots."""
    return [f"M{x} {y}h0" for x, y in zip(xs, ys)]


def _line(xs: Sequence[float], ys: Sequence[float]) -> str:
    return "M" + " ".join(f"{x} {y}" for x, y in zip(xs, ys))
