"""Family: the series of one test function or command that differ only in their settings."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Hashable, Iterable, Iterator, Mapping, Sequence

from cyclecheck.results.footprint import Footprint
from cyclecheck.results.point import Point, points_of
from cyclecheck.results.result import Result
from cyclecheck.results.settings import (
    ITEMS_PER_BATCH,
    is_felt_on_the_host,
    setting_cells,
    setting_columns,
    short_name,
)

_CASE = re.compile(r"(.*?::.*?)\[(.*)\]", re.DOTALL)  # how pytest names a parametrized test


@dataclass(frozen=True, eq=False)
class Member:
    """One series of a family."""

    result: Result
    settings: Mapping[str, Any]  # those in which the members differ, by their columns
    points: Sequence[Point]
    inner: Sequence[Result]  # the counters that were read along with it
    memory: Result | None  # the series of its memory, which may be this one

    def footprint_at(self, point: Point) -> Footprint | None:
        if self.memory is None:
            return None
        return dict(zip(self.memory.points, self.memory.footprints)).get(point.x or 0)


@dataclass(frozen=True, eq=False)
class Family:
    function: str
    members: Sequence[Member]  # in the order of their settings
    is_inner: bool  # its series are shown with those of the outer counter

    @property
    def first(self) -> Result:
        """For what all the members share: counter, kind, device, unit and swept parameter."""
        return self.members[0].result

    @property
    def columns(self) -> list[str]:
        return list(self.members[0].settings)

    @cached_property
    def slug(self) -> str:
        """A name that is safe for a file, whatever the test is called."""
        words = re.findall(r"\w+", self.function.split("::", 1)[-1], re.ASCII)
        digest = hashlib.sha256(ascii(_kinship(self.first)).encode()).hexdigest()
        return f"{'-'.join(words)[:40] or 'test'}-{digest[:8]}"

    @property
    def plot_path(self) -> str:
        return f"plots/family-{self.slug}.png"

    @property
    def has_choices(self) -> bool:
        """Whether there is anything to rank. A lone sweep over replicas or batch size counts."""
        subject = self.first.subject
        sizes = set(subject.items_per_batch)
        several = len(self.members) > 1 or subject.parameter == "replicas" or len(sizes) > 1
        is_a_cost = not (self.is_inner or self.first.is_memory)
        return several and is_a_cost and self.first.kind != "comparison"

    @cached_property
    def replicas(self) -> list[float]:
        """Each number of them that a count stands for, the fewest first."""
        return sorted({point.replicas for member in self.members for point in member.points})

    def is_felt(self, column: str) -> bool:
        return not self.first.origin.on_host or is_felt_on_the_host(column)

    @cached_property
    def efficiencies(self) -> dict[Point, float]:
        """Items per count and replica, over the same for the fewest replicas that are alike."""
        alike: dict[Hashable, list[Point]] = {}
        for member in () if self.first.origin.on_host else self.members:
            others = [v for k, v in member.settings.items() if short_name(k) != "replicas"]
            for point in filter(lambda point: point.is_step, member.points):
                x = None if self.first.subject.parameter == "replicas" else point.x
                alike.setdefault((x, *others), []).append(point)
        # Where replicas differ, a point with no peer is not perfect but unknown.
        varied = len(self.replicas) > 1
        groups = (points for points in alike.values() if len(points) > 1 or not varied)
        return dict(pair for points in groups for pair in _efficiencies(points))


def families_of(results: Iterable[Result]) -> list[Family]:
    """Every result is in one, if only by itself."""
    groups: dict[Hashable, list[Result]] = {}
    inner: dict[str, list[Result]] = {}  # by the key of their outer counter
    memory: dict[str, Result] = {}  # likewise
    for result in results:
        groups.setdefault(_kinship(result), []).append(result)
        if result.is_memory:
            memory[_outer_key(result)] = result
        elif result.counter != "outer":
            inner.setdefault(_outer_key(result), []).append(result)
    keys = {result.key for group in groups.values() for result in group}

    def family(group: Sequence[Result]) -> Family:
        members = [
            Member(
                result,
                settings,
                points_of(result),
                inner.get(result.key, ()),
                memory.get(_outer_key(result)),
            )
            for result, settings in zip(group, _differences(group))
        ]
        members.sort(key=lambda member: list(map(natural_order, member.settings.values())))
        is_inner = all(r.counter != "outer" and _outer_key(r) in keys for r in group)
        return Family(_function_and_case(group[0])[0], members, is_inner)

    return list(map(family, groups.values()))


def natural_order(value: object) -> tuple[int, float, str]:
    """Unset first, then numbers, then text."""
    if isinstance(value, (int, float)):
        return 1, value, ""
    return 0 if value is None else 2, 0, str(value)


def _kinship(result: Result) -> Hashable:
    counted = result.counter, result.origin.device, result.origin.unit
    return _function_and_case(result)[0], *counted, result.kind, result.subject.parameter


def _function_and_case(result: Result) -> tuple[str, str | None]:
    match = _CASE.fullmatch(result.test)
    return (match[1], match[2]) if match else (result.test, None)


def _outer_key(result: Result) -> str:
    return result.subject.key(result.test, "outer")


def _differences(results: Sequence[Result]) -> list[dict[str, Any]]:
    """What tells each from the others. Names and test ids serve where settings do not."""
    columns = [column for column in setting_columns(results) if column != ITEMS_PER_BATCH]
    rows = [
        {
            "workload": result.subject.workload,
            **dict(zip(columns, setting_cells(result, columns))),
            "name": result.subject.name,
            "case": _function_and_case(result)[1],
        }
        for result in results
    ]

    def distinct(names: Sequence[str]) -> int:
        return len({tuple(row[name] for name in names) for row in rows})

    kept = [name for name in ("workload", *columns) if distinct([name]) > 1]
    for name in ("name", "case"):
        kept += [name] * (distinct([*kept, name]) > distinct(kept))
    return [{name: row[name] for name in kept} for row in rows]


def _efficiencies(points: Sequence[Point]) -> Iterator[tuple[Point, float]]:
    base = min(points, key=lambda point: point.replicas)
    for point in points:
        yield point, (base.cost * base.replicas) / (point.cost * point.replicas)
