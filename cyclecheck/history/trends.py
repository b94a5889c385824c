"""The figures of a timeline that are worth following, and the changes in them."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import fmean, median
from typing import Any, Iterator, Sequence

from cyclecheck.clocks import Drift
from cyclecheck.history.reader import Observation, Timeline
from cyclecheck.results.quantity import drift_of
from cyclecheck.results.ranking import is_off_its_fit
from cyclecheck.runs.folder import NIGHT
from cyclecheck.scaling.changes import find_changes
from cyclecheck.scaling.samples import EXACT_SPREAD

NEAR = 10  # runs beside a change that give its size, and that a level on the host must last
PLACED_WITHIN = 3  # runs by which one more night may move a change
_LEAST_GROWTH = 0.01  # under it the slope of any sweep is noise about zero
_MOST_POINTS = 6  # whose counts are all shown, where a sweep is no line


@dataclass(frozen=True)
class Change:
    index: int  # of the first entry at the new level
    is_new: bool  # it could not be seen before the latest night


@dataclass(frozen=True)
class Trend:
    metric: str
    x: float | None  # the point, if it follows one count of a sweep
    values: Sequence[float]
    changes: Sequence[Change]
    overall: float | None  # from the first runs to the latest, so that small steps add up


def trends_of(timeline: Timeline) -> list[Trend]:
    """The first is the one to quote."""
    drift = drift_of(timeline.latest.origin.device, timeline.latest.origin.unit)
    trends = [_trend(timeline, metric, at, drift) for metric, at in _followed(timeline, drift)]
    if len(trends) <= _MOST_POINTS:
        return trends
    # Of a long sweep: its ends, and each point that shows a change which none before it has.
    kept = []
    seen: set[int] = set()
    for trend in trends:
        changes = {change.index for change in trend.changes}
        if trend is trends[0] or trend is trends[-1] or changes - seen:
            kept.append(trend)
            seen |= changes
    return kept


def ends(runs: int, changes: Sequence[int]) -> tuple[slice, slice]:
    """The first few runs and the latest few, neither of which reaches across a change."""
    first = slice(min([NEAR, runs // 2, *changes[:1]]))
    return first, slice(max([runs - NEAR, runs // 2, *changes[-1:]]), None)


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


def _followed(timeline: Timeline, drift: Drift) -> list[tuple[str, int | None]]:
    """Each metric, with the index of its point if it is one count of a sweep."""
    result, fit = timeline.latest, timeline.latest.fit
    if fit is None:
        return [(metric, None) for metric in ("count", "against")[: len(result.counts)]]
    span, least = abs(fit.scaled[-1] - fit.scaled[0]), max(drift.least_growth, _LEAST_GROWTH)
    growth = (abs(e.estimates["slope"].value) * span / e.counts[0] for e in timeline.entries)
    is_flat = median(growth) <= least
    # A line through a curve has a slope and an overhead that are the cost of nothing.
    is_curved = is_off_its_fit(result) or (not is_flat and any(e.is_bent for e in timeline.entries))
    if is_curved or (result.is_memory and not is_flat):  # it is a point that must fit
        return [("count", at) for at in reversed(range(len(fit.points)))]
    if is_flat:
        return [("count", len(fit.points) - 1 if result.is_memory else None)]
    return [("slope", None)] if drift.follows_cpu_speed else [("slope", None), ("overhead", None)]


def _trend(timeline: Timeline, metric: str, point: int | None, drift: Drift) -> Trend:
    entries = timeline.entries
    if point is not None:
        values = [entry.counts[point] for entry in entries]
    elif metric in timeline.latest.estimates:
        values = [entry.estimates[metric].value for entry in entries]
    else:
        values = [fmean(entry.counts) for entry in entries]
    scales = [entry.counts[0] for entry in entries] if metric == "overhead" else values
    steps = list(_steps(values, scales, drift))
    dusk = entries[-1].run.started - NIGHT
    tonight = sum(entry.run.started < dusk for entry in entries)  # the index of its first entry
    recent = bool(steps) and steps[-1] > tonight - 3 * NEAR
    known = list(_steps(values[:tonight], scales, drift)) if recent else steps
    unknown = [at for at in steps if all(abs(at - old) > PLACED_WITHIN for old in known)]
    # A step on the heels of another is news too, where the other has not merely moved.
    if len(steps) > len(known):
        unknown += [at for at in steps if at >= tonight]
    changes = [Change(at, is_new=at in unknown) for at in steps]

    overall = _size(values, scales, *ends(len(values), steps)) if len(values) > 1 else None
    x = None if point is None else entries[-1].points[point]
    return Trend(metric, x, values, changes, overall)


def _steps(values: Sequence[float], scales: Sequence[float], drift: Drift) -> Iterator[int]:
    """The change points that are large enough to mean something."""
    found = find_changes(values)
    for start, at, end in zip([0, *found], found, [*found[1:], len(values)]):
        before, after = slice(max(start, at - NEAR), at), slice(at, min(end, at + NEAR))
        size = _size(values, scales, before, after)
        lasting = min(at - start, end - at) >= NEAR
        # A CPU has slow nights, even after weeks of steady ones.
        excused = not lasting and 1 / drift.factor < 1 + size < drift.factor
        if round(abs(size), 9) >= EXACT_SPREAD and not excused:
            yield at


def _size(values: Sequence[float], scales: Sequence[float], before: slice, after: slice) -> float:
    old, new = median(values[before]), median(values[after])
    return (new - old) / (abs(median(scales[before])) or abs(new) or 1)
