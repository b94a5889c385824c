"""Mark: the few figures of a result that a gate compares, and that a baseline keeps."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, replace
from statistics import geometric_mean, median
from typing import Any, Mapping, NamedTuple, Sequence

from cyclecheck.runs.result import Estimate, Result
from cyclecheck.scaling.samples import EXACT_SPREAD, is_exact

# Turns the median deviation of n samples, over the root of n, into 95% bounds on their median.
_MEDIAN_ERROR = 1.96 * 1.253 * 1.483
_SPIKE = 3  # times as far out as the other samples
_SAMPLES_A_SPIKE = 9  # strays that come any more often are the noise itself


class Figure(NamedTuple):
    value: float
    error: float  # how far the noise within its run could have moved it


@dataclass(frozen=True)
class Mark:
    key: str
    name: str  # for people; the key finds the series
    run: str
    labels: Mapping[str, str]
    device: str
    unit: str
    fingerprint: Mapping[str, Any]
    shape: str  # of a sweep's fit; or else "count" or "comparison"
    points: tuple[float, ...]
    counts: tuple[float, ...]  # at each point
    noise: float  # standard deviation at a point over its level
    exact: bool
    slope: Figure | None = None  # None where the counts do not rise
    overhead: Figure | None = None
    reference: float | None = None  # what the reference work counted, while the counts were these
    runtime: str | None = None  # the version of ONNX Runtime, which ran the reference work
    threshold: float | None = None

    @property
    def setting(self) -> dict[str, Any]:
        """What must be equal, besides the key, for two marks to be compared."""
        own = {"device": self.device, "unit": self.unit, "shape": self.shape}
        return {**self.fingerprint, **own, "points": [float(x) for x in self.points]}

    @property
    def slot(self) -> str:
        """Equal for marks that can be compared."""
        return self.key + json.dumps(self.setting, sort_keys=True)

    @property
    def on_a_cpu(self) -> bool:
        """Noisy outside counts are most likely timings, unless their unit is that of an IPU."""
        return self.device == "host" or not (self.exact or self.unit in ("ipu-cycles", "cycles"))


def mark_of(result: Result, run: str = "", labels: Mapping[str, str] | None = None) -> Mark:
    points = sorted(result.rounds[0])
    columns = [[taken[x] for taken in result.rounds if x in taken] for x in points]
    origin, fit = result.origin, result.fit
    mark = Mark(
        result.key,
        _name(result),
        run,
        dict(labels or {}),
        origin.device,
        origin.unit,
        origin.fingerprint,
        fit.shape if fit else result.kind,
        tuple(points),
        fit.counts if fit else tuple(map(median, columns)),
        _noise(columns),
        all(map(is_exact, columns)),
        threshold=result.threshold,
    )
    figures = _paced(result, columns) if mark.on_a_cpu else _as_estimated(result)
    return replace(mark, **figures)


def _name(result: Result) -> str:
    subject = result.subject
    words = [
        subject.label if result.counter == "outer" else f"{result.counter} of {subject.label}",
        subject.parameter and f"over {subject.parameter}",
        f"against {subject.against.label}" if subject.against else None,
    ]
    return ": ".join(filter(None, [result.test, " ".join(filter(None, words))]))


def _as_estimated(result: Result) -> dict[str, Any]:
    if result.fit is None:
        return {}
    slope, overhead = (_figure(result.estimates[name]) for name in ("slope", "overhead"))
    rises = _rises(result, slope, result.fit.counts[0] * EXACT_SPREAD)
    return {"slope": slope, "overhead": overhead} if rises else {}


def _paced(result: Result, columns: Sequence[Sequence[float]]) -> dict[str, Any]:
    """Medians, with each round brought to the speed that the CPU had in the typical one.

    A result's own intervals will not do here: of three samples, one disturbed makes them so wide
    that no change shows.
    """
    figures: dict[str, Any] = {}
    slowness = [1.0] * len(result.rounds)
    if len(result.reference) == len(result.rounds) and min(result.reference) > 0:
        usual = median(result.reference)
        slowness = [count / usual for count in result.reference]
        figures.update(reference=usual, runtime=result.origin.versions.get("onnxruntime"))
    paced = [[count / slow for count, slow in zip(column, slowness)] for column in columns]
    counts = tuple(map(median, paced))
    if result.fit is None:
        # A single count has few samples and short ones, so its lowest is heard as well.
        lowest = (min(column) / min(slowness) for column in columns)
        return {**figures, "counts": tuple(map(geometric_mean, zip(counts, lowest)))}
    value = _slope(result.fit.scaled, counts)
    strays = [abs(_slope(result.fit.scaled, taken) - value) for taken in zip(*paced)]
    slope = Figure(value, _MEDIAN_ERROR * median(strays) / math.sqrt(len(strays)))
    rises = _rises(result, slope, counts[0] / 4)
    return {**figures, "counts": counts, "slope": slope if rises else None}


def _rises(result: Result, slope: Figure, least_growth: float) -> bool:
    """Whether the slope stands far enough from zero for a share of it to mean anything."""
    fit = result.fit
    if fit is None or fit.shape == "constant":
        return False
    return (slope.value - slope.error) * abs(fit.scaled[-1] - fit.scaled[0]) > least_growth


def _slope(xs: Sequence[float], counts: Sequence[float]) -> float:
    middle = sum(xs) / len(xs)
    return sum((x - middle) * n for x, n in zip(xs, counts)) / sum((x - middle) ** 2 for x in xs)


def _figure(estimate: Estimate) -> Figure:
    ends = estimate.interval or (estimate.value,)
    return Figure(estimate.value, max(abs(end - estimate.value) for end in ends))


def _noise(columns: Sequence[Sequence[float]]) -> float:
    """With rare spikes cut down, as one among exact counts would otherwise hide any regression."""
    levels = map(median, columns)
    strays = [abs(count / level - 1) for column, level in zip(columns, levels) for count in column]
    most = _SPIKE * sorted(strays)[-1 - len(strays) // _SAMPLES_A_SPIKE]
    squares = sum(min(stray, most) ** 2 for stray in strays)
    return math.sqrt(squares / max(len(strays) - len(columns), 1))
