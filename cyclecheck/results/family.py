"""Family: the series of one test function or command that differ only in their settings."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Hashable, Iterable, Mapping, Sequence

from cyclecheck.results.differences import Role, differences, role_of
from cyclecheck.results.footprint import Footprint
from cyclecheck.results.point import Point, points_of
from cyclecheck.results.result import Result
from cyclecheck.results.settings import function_and_case, short_name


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


@dataclass(frozen=True)
class Absentee:
    """A case that would have been a member, had it been measured."""

    test: str | None  # None for a setting of a command, which all its families lack
    settings: Mapping[str, Any]
    status: str  # failed or skipped, or else the fault of a setting
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Family:
    function: str
    members: Sequence[Member]  # in the order of their settings
    is_inner: bool  # its series are shown with those of the outer counter
    absentees: Sequence[Absentee]

    @property
    def first(self) -> Result:
        """For what all the members share: counter, kind, device, unit and swept parameter."""
        return self.members[0].result

    @property
    def columns(self) -> list[str]:
        return list(self.members[0].settings)

    @property
    def parameter(self) -> str:
        """The swept one. Empty for single counts."""
        return self.first.subject.parameter or ""

    @cached_property
    def roles(self) -> dict[str, Role]:
        """Of each column, and of the swept parameter, whose points a lone sweep is ranked by."""
        results = [member.result for member in self.members]
        unfelt = self.parameter == "replicas" and self.first.origin.on_host
        swept = {self.parameter: Role.UNFELT if unfelt else Role.WAY}
        return {**swept, **{column: role_of(column, results) for column in self.columns}}

    @property
    def felt_columns(self) -> list[str]:
        return [column for column in self.columns if self.roles[column] is not Role.UNFELT]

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
        """Whether there is anything to rank. A lone sweep counts if its points differ in items."""
        several = len(self.members) > 1 or self.parameter == "replicas"
        sizes = {point.items for point in self.members[0].points}
        is_a_cost = not (self.is_inner or self.first.is_memory)
        return (several or len(sizes) > 1) and is_a_cost and self.first.kind != "comparison"

    @property
    def is_one_sweep_of_batches(self) -> bool:
        return len(self.members) == 1 and self.parameter == "batches_per_step"

    @cached_property
    def counts_items(self) -> bool:
        """Unless every member says what a batch holds, all of them are compared by the batch."""
        return all(member.result.subject.items_per_batch for member in self.members)

    def items(self, point: Point) -> float:
        return point.items if self.counts_items else point.items / point.items_per_batch

    def cost(self, point: Point) -> float:
        """The count for each of those."""
        return point.count / self.items(point)

    @cached_property
    def replicas(self) -> list[float]:
        """Each number of them that a count stands for, the fewest first."""
        return sorted({point.replicas for member in self.members for point in member.points})

    @cached_property
    def efficiencies(self) -> dict[Point, float]:
        """Items per count and replica, over the same for the fewest replicas that are alike."""
        alike: dict[Hashable, list[Point]] = {}
        for member in () if self.first.origin.on_host else self.members:
            others = [v for k, v in member.settings.items() if short_name(k) != "replicas"]
            for point in filter(lambda point: point.is_step, member.points):
                x = None if self.parameter == "replicas" else point.x
                alike.setdefault((x, *others), []).append(point)
        # Where replicas differ, a point with no peer is not perfect but unknown.
        varied = len(self.replicas) > 1
        groups = (points for points in alike.values() if len(points) > 1 or not varied)
        shares = {}
        for points in groups:
            base = min(points, key=lambda point: point.replicas)
            for point in points:
                shares[point] = (self.cost(base) * base.replicas) / (
                    self.cost(point) * point.replicas
                )
        return shares


def families_of(results: Iterable[Result], absentees: Iterable[Absentee] = ()) -> list[Family]:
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
    absent: dict[str | None, list[Absentee]] = {}  # by their function
    for each in absentees:
        absent.setdefault(each.test and function_and_case(each.test)[0], []).append(each)

    def family(group: Sequence[Result]) -> Family:
        members = [
            Member(
                result,
                settings,
                points_of(result),
                inner.get(result.key, ()),
                memory.get(_outer_key(result)),
            )
            for result, settings in zip(group, differences(group))
        ]
        members.sort(key=lambda member: list(map(natural_order, member.settings.values())))
        is_inner = all(r.counter != "outer" and _outer_key(r) in keys for r in group)
        function = function_and_case(group[0].test)[0]
        measured = {result.test for result in group}
        cases = [each for each in absent.get(function, ()) if each.test not in measured]
        return Family(function, members, is_inner, [*absent.get(None, ()), *cases])

    return list(map(family, groups.values()))


def natural_order(value: object) -> tuple[int, float, str]:
    """Unset first, then numbers, then text."""
    if isinstance(value, (int, float)):
        return 1, value, ""
    return 0 if value is None else 2, 0, str(value)


def _kinship(result: Result) -> Hashable:
    if result.tuning:  # the winner of a search, which has ranked it already
        return result.key
    counted = result.counter, result.origin.device, result.origin.unit
    return function_and_case(result.test)[0], *counted, result.kind, result.subject.parameter


def _outer_key(result: Result) -> str:
    return result.subject.key(result.test, "outer")
