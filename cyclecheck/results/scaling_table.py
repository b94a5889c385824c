"""The table with a row for each series and point: scaling.csv, and what `measure` returns."""

from __future__ import annotations

from typing import Sequence

from cyclecheck.results.family import Family, Member, families_of
from cyclecheck.results.point import Point
from cyclecheck.results.result import Result
from cyclecheck.results.settings import setting_cells, table_columns

FIGURES = (
    *("count", "count_low", "count_high", "items", "count_per_item"),
    *("seconds", "items_per_second", "efficiency"),
)
ALONGSIDE = ("memory", "headroom", "compile_seconds")  # figures of the point, whatever its counter
_COLUMNS = ("family", "series", "test", "name", "counter", "parameter", "x", *FIGURES)


def scaling_table(results: Sequence[Result]) -> tuple[list[str], list[list[object]]]:
    """Its header and its rows."""
    settings = table_columns(results)
    rows = [
        [
            *_cells(family, point),
            *_alongside(member, point),
            *setting_cells(member.result, settings, point.x),
        ]
        for family in families_of(results)
        for member in family.members
        for point in member.points
    ]
    return [*_COLUMNS, "unit", "device", *ALONGSIDE, *settings], rows


def _cells(family: Family, point: Point) -> Sequence[object]:
    result, subject = point.result, point.result.subject
    work = (point.items, point.cost) if result.quantity.span else (None, None)
    return (
        *(family.slug, result.slug, result.test, subject.label, result.counter, subject.parameter),
        *(point.x, point.count, *(point.estimate.interval or (None, None))),
        *(*work, point.seconds, point.items_per_second),
        *(family.efficiencies.get(point), result.origin.unit, result.origin.device),
    )


def _alongside(member: Member, point: Point) -> Sequence[object]:
    footprint = member.footprint_at(point)
    memory = (footprint.peak, footprint.headroom) if footprint else (None, None)
    return (*memory, point.compile_seconds)
