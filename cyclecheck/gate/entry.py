"""BaselineEntry: the few figures of a result that a gate compares, and that a baseline keeps."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from statistics import geometric_mean, median
from typing import Any, Hashable, List, Mapping, Optional, Sequence, Tuple

from cyclecheck.clocks import Drift, drift_of
from cyclecheck.results.format import LARGEST, convert
from cyclecheck.results.inventory import Operator, bounded, pack, rows_of
from cyclecheck.results.origin import Conditions, Origin, Scalar, conditions
from cyclecheck.results.profile import Profile
from cyclecheck.results.result import Estimate, Number, Result, estimates_of, line_through
from cyclecheck.runs.folder import Run
from cyclecheck.scaling import fit_rounds
from cyclecheck.scaling.samples import is_exact

_LINE = ("slope", "overhead")
_SPIKE = 3  # times as far out as the other samples
_SAMPLES_A_SPIKE = 9  # strays that come any more often are the noise itself


@dataclass(frozen=True)
class BaselineEntry:
    key: str
    name: str  # for people; the key finds the series
    run: str
    labels: Mapping[str, str]
    device: str
    unit: str
    fingerprint: Mapping[str, Scalar]
    shape: str  # "count", "comparison", or for a sweep the shape that its slope is a slope of
    points: Tuple[Number, ...]
    counts: Tuple[float, ...]  # at each point
    noise: float  # standard deviation at a point over its level
    exact: bool
    slope: Optional[Estimate] = None  # None where the counts do not clearly rise
    overhead: Optional[Estimate] = None
    reference: Optional[float] = None  # what the reference work counted meanwhile
    runtime: Optional[str] = None  # the version of ONNX Runtime, which also ran the reference work
    threshold: Optional[float] = None
    graph_digest: Optional[str] = None
    profiled_batch: Optional[float] = None  # its count, if the inventory has each operator's
    inventory: Optional[str] = field(default=None, repr=False)

    @property
    def profile(self) -> Profile | None:
        total, table = self.profiled_batch, self.inventory
        return Profile(total, table) if total and table else None

    @property
    def origin(self) -> Origin:
        return Origin(self.device, None, self.unit, self.fingerprint)

    @property
    def conditions(self) -> Conditions:
        return conditions(self.origin, self.points)

    @property
    def slot(self) -> Hashable:
        """Equal for entries that can be compared."""
        return self.key, self.conditions

    @property
    def drift(self) -> Drift:
        return drift_of(self.device, self.unit, noisy=not self.exact)


def entry_of(
    result: Result, run: str = "", labels: Mapping[str, str] | None = None
) -> BaselineEntry:
    """It depends on the samples alone, however the claims about them were worded."""
    origin, subject = result.origin, result.subject
    columns = [[taken[x] for taken in result.rounds if x in taken] for x in result.points]
    against = f" against {subject.against.label}" if subject.against else ""
    entry = BaselineEntry(
        result.key,
        ": ".join(filter(None, [result.test, result.headline(None) + against])),
        run,
        dict(labels or {}),
        origin.device,
        origin.unit,
        origin.fingerprint,
        "linear" if result.fit else result.kind,
        tuple(result.points),
        tuple(result.counts),
        _noise(columns),
        all(map(is_exact, columns)),
        reference=median(result.reference) if result.reference else None,
        runtime=origin.versions.get("onnxruntime"),
        threshold=result.threshold,
        **_operators(result),
    )
    if result.fit is None:
        on_cpu = entry.drift.follows_cpu_speed
        return replace(entry, counts=_steadied(columns, result.reference)) if on_cpu else entry
    line = result.estimates
    if result.fit.shape not in ("linear", "constant"):
        line = estimates_of(fit_rounds(r for r in result.rounds if len(r) == len(columns)))
    # Only a slope that stands clear of zero has a share that means anything.
    growth = (line["slope"].value - line["slope"].error) * (entry.points[-1] - entry.points[0])
    if growth <= entry.drift.least_growth * entry.counts[0]:
        return entry
    overhead = None if entry.drift.follows_cpu_speed else line["overhead"]
    return replace(entry, slope=line["slope"], overhead=overhead)


def entries_of(run: Run) -> list[BaselineEntry]:
    return [entry_of(result, run.folder.resolve().name, run.info.labels) for result in run.results]


def dump_entry(entry: BaselineEntry) -> dict[str, Any]:
    stored = {name: value for name, value in vars(entry).items() if value is not None}
    return {k: (v.value, v.error) if k in _LINE else v for k, v in stored.items()}


def load_entry(stored: Mapping[str, Any]) -> BaselineEntry:
    """Checked in full, because people edit these files."""
    line = {name: _spelt_out(stored[name]) for name in _LINE if stored.get(name)}
    if isinstance(stored.get("inventory"), list):  # as a baseline file lists it
        stored = {**stored, "inventory": pack(convert(stored["inventory"], List[Operator]))}
    entry = convert({**stored, **line}, BaselineEntry)
    if entry.inventory:
        rows_of(entry.inventory)
    positive = [*entry.counts, entry.slope.value if entry.slope else 1, entry.reference or 1]
    largest = max(map(abs, [*positive, *entry.points]))
    if min(positive) <= 0 or min(entry.noise, entry.threshold or 0) < 0 or largest > LARGEST:
        raise ValueError("holds a value that no run gives")
    if not len(entry.counts) == len(set(entry.points)) > bool(entry.slope):
        raise ValueError("lacks a count for each of its points")
    if entry.slope is None or entry.shape == "linear":
        return entry
    # Format 1 also has slopes of the shape that was claimed.
    slope, overhead = line_through(entry.points, entry.counts).values()
    rising = entry.slope.times(slope.value / entry.slope.value) if slope.value > 0 else None
    return replace(entry, shape="linear", slope=rising, overhead=entry.overhead and overhead)


def _operators(result: Result) -> dict[str, Any]:
    origin = result.origin
    # The digest of a module leaves out its code, so it cannot show that a graph is the same.
    whole = origin.inventory and result.subject.framework != "poptorch"
    digest = origin.graph_digest[:16] if whole and origin.graph_digest else None
    total, table = None, origin.inventory
    if result.profiles and bounded(result.profiles[-1].table):
        total, table = result.profiles[-1].total, result.profiles[-1].table
    return {"graph_digest": digest, "profiled_batch": total, "inventory": table}


def _spelt_out(stored: object) -> dict[str, Any]:
    """An entry keeps an estimate as its value and its error."""
    value, error = convert(stored, Tuple[float, float])  # type: ignore[arg-type, var-annotated]
    return {"value": value, "interval": (value - error, value + error)}


def _steadied(columns: Sequence[Sequence[float]], reference: Sequence[float]) -> tuple[float, ...]:
    """A single count on a CPU has few samples and short ones, so its lowest is heard as well."""
    slowness = [count / median(reference) for count in reference] or [1] * len(columns[0])
    paced = (median(count / slow for count, slow in zip(each, slowness)) for each in columns)
    lowest = (min(each) / min(slowness) for each in columns)
    return tuple(map(geometric_mean, zip(paced, lowest)))


def _noise(columns: Sequence[Sequence[float]]) -> float:
    """With rare spikes cut down, as one among exact counts would otherwise hide any regression."""
    levels = map(median, columns)
    strays = [abs(count / level - 1) for column, level in zip(columns, levels) for count in column]
    most = _SPIKE * sorted(strays)[-1 - len(strays) // _SAMPLES_A_SPIKE]
    squares = sum(min(stray, most) ** 2 for stray in strays)
    return math.sqrt(squares / max(len(strays) - len(columns), 1))
