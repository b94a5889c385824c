"""A change in a series, and what differed between the runs on either side of it, in words."""

from __future__ import annotations

from contextlib import suppress

from cyclecheck.errors import InputError
from cyclecheck.gate.causes import causes
from cyclecheck.gate.entry import entry_of
from cyclecheck.history.reader import Observation
from cyclecheck.history.trends import Change, Trend, differences
from cyclecheck.report.words import wording
from cyclecheck.results.result import Result
from cyclecheck.scaling.wording import format_count, format_point

_DIGESTS = ("commit", "graph digest")


def describe_change(result: Result, change: Change) -> str:
    """An overhead may be near zero, so its change is weighed against a whole count."""
    levels, size = describe_levels(result, change), wording.format_change(change.size)
    if change.metric == "overhead":
        return f"{levels}, which moves {first_count(result)} by {size}"
    return f"{levels}, {size}"


def describe_levels(result: Result, change: Change) -> str:
    side = result.subject.against and wording.sides(result).get(change.metric)
    what = f"count of {side}" if side else change.metric
    return f"{what}: {_from_to(change.before, change.after)}"


def describe_overall(trend: Trend) -> str:
    if trend.overall is None:
        return ""
    if (size := wording.format_change(trend.overall)) == "0%":
        return "unchanged since the first runs"
    if trend.metric == "overhead":
        return f"{_from_to(trend.values[0], trend.values[-1])} since the first run"
    return f"{size} since the first runs"


def first_count(result: Result) -> str:
    return f"the count at {result.subject.parameter}={format_point(result.points[0])}"


def what_differed(before: Observation, after: Observation, *, operators: bool = False) -> list[str]:
    """Operators must be read from disk, so they come only with a changed graph, or if asked for."""

    def shown(name: str, value: object) -> str:
        return "none" if value is None else str(value)[: 12 if name in _DIGESTS else None]

    found = differences(before, after)
    lines = [f"{name}: {shown(name, old)} → {shown(name, new)}" for name, old, new in found]
    lines = lines or ["same commit, versions, graph, engine options and machine"]
    if operators or before.origin.graph_digest != after.origin.graph_digest:
        with suppress(InputError):  # the run may have been deleted since it was read
            lines += causes(entry_of(before.whole()), entry_of(after.whole()))
    return lines


def in_full(before: Observation, after: Observation) -> list[str]:
    return what_differed(before, after, operators=True)


def _from_to(*levels: float) -> str:
    texts = list(map(format_count, levels))
    return " to ".join(texts if texts[0] != texts[1] else (f"{level:,.7g}" for level in levels))
