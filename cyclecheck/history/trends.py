"""The figures of a timeline that are worth following, and the changes in them."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import fmean, median
from typing import Any, Iterator, Sequence

from cyclecheck.clocks import Drift, drift_of
from cyclecheck.history.reader import Observation, Timeline
from cyclecheck.runs.folder import NIGHT
from cyclecheck.scaling.changes import find_changes
from cyclecheck.scaling.samples import EXACT_SPREAD

_NEAR = 10  # runs beside a change that give its size, and that a level on the host must last
_PLACED_WITHIN = 3  # runs by which one more night may move a change
_LEAST_GROWTH = 0.01  # under it the slope of any sweep is noise about zero


@dataclass(frozen=True)
class Change:
    metric: str
    index: int  # of the first entry at the new level
    before: float
    after: float
    size: float  # relative; for overhead, to the count at the smallest point
    is_new: bool  # it could not be seen before the latest night


@dataclass(frozen=True)
class Trend:
    metric: str
    values: Sequence[float]
    changes: Sequence[Change]
    overall: float | None  # from the first runs to the latest, so that small steps add up


def trends_of(timeline: Timeline) -> list[Trend]:
    """The first is the one to quote."""
    drift = drift_of(timeline.latest.origin.device, timeline.latest.origin.unit)
    return [_trend(timeline, metric, drift) for metric in _metrics(timeline, drift)]


def differences(before: Observation, after: Observation) -> list[tuple[str, Any, Any]]:
    """What was recorded differently for the two, as (name, old, new)."""
    old, new = dict(_facts(before)), dict(_facts(after))
    return [(n, old.get(n), new.get(n)) for n in {**old, **new} if old.get(n) != new.get(n)]


def _facts(entry: Observation) -> Iterator[tuple[str, Any]]:
    origin = entry.origin
    yield "commit", entry.run.info.commit
    yield from ((f"{name} version", value) for name, value in origin.versions.items())
    yield "graph digest", origin.graph_digest
    yield from ((f"engine option {name}", value) for name, value in origin.engine_options.items())
    yield from ((f"machine {name}", value) for name, value in origin.machine.items())


def _metrics(timeline: Timeline, drift: Drift) -> list[str]:
    result, fit = timeline.latest, timeline.latest.fit
    if fit is None:
        return ["count", "against"][: len(result.counts)]
    span, least = abs(fit.scaled[-1] - fit.scaled[0]), max(drift.least_growth, _LEAST_GROWTH)
    growth = (abs(e.estimates["slope"].value) * span / e.counts[0] for e in timeline.entries)
    if median(growth) <= least:
        return ["count"]
    return ["slope"] if drift.follows_cpu_speed else ["slope", "overhead"]


def _trend(timeline: Timeline, metric: str, drift: Drift) -> Trend:
    entries = timeline.entries
    values = [
        e.estimates[metric].value if metric in e.estimates else fmean(e.counts) for e in entries
    ]
    scales = [entry.counts[0] for entry in entries] if metric == "overhead" else values
    steps = list(_steps(values, scales, drift))
    dusk = entries[-1].run.started - NIGHT
    tonight = sum(entry.run.started < dusk for entry in entries)  # the index of its first entry
    recent = bool(steps) and steps[-1][0] > tonight - 3 * _NEAR
    known = [at for at, *_ in (_steps(values[:tonight], scales, drift) if recent else steps)]
    unknown = [at for at, *_ in steps if all(abs(at - old) > _PLACED_WITHIN for old in known)]
    # A step on the heels of another is news too, where the other has not merely moved.
    if len(steps) > len(known):
        unknown += [at for at, *_ in steps if at >= tonight]
    changes = [Change(metric, *step, is_new=step[0] in unknown) for step in steps]

    starts = [change.index for change in changes]
    first = slice(min([_NEAR, len(values) // 2, *starts[:1]]))
    last = slice(max([len(values) - _NEAR, len(values) // 2, *starts[-1:]]), None)
    overall = _size(values, scales, first, last) if len(values) > 1 else None
    return Trend(metric, values, changes, overall)


def _steps(
    values: Sequence[float], scales: Sequence[float], drift: Drift
) -> Iterator[tuple[int, float, float, float]]:
    """The change points that are large enough to mean something, with their levels and size."""
    found = find_changes(values)
    for start, at, end in zip([0, *found], found, [*found[1:], len(values)]):
        before, after = slice(max(start, at - _NEAR), at), slice(at, min(end, at + _NEAR))
        size = _size(values, scales, before, after)
        lasting = min(at - start, end - at) >= _NEAR
        # A CPU has slow nights, even after weeks of steady ones.
        excused = not lasting and 1 / drift.factor < 1 + size < drift.factor
        if round(abs(size), 9) >= EXACT_SPREAD and not excused:
            yield at, median(values[before]), median(values[after]), size


def _size(values: Sequence[float], scales: Sequence[float], before: slice, after: slice) -> float:
    old, new = median(values[before]), median(values[after])
    return (new - old) / (abs(median(scales[before])) or abs(new) or 1)
