"""Which lines a family's figure has, and how they are shared among its panels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Mapping, Sequence

from cyclecheck.report.words.titles import label
from cyclecheck.results.family import Family
from cyclecheck.results.point import Point, points_of
from cyclecheck.results.ranking import MOST_DRAWN, Ranking
from cyclecheck.results.settings import short_name

MOST_LINES = 6
MOST_PANELS = MOST_DRAWN // MOST_LINES


@dataclass(frozen=True)
class Curve:
    settings: Mapping[str, Any]
    xs: Sequence[float]
    points: Sequence[Point]
    inner: Sequence[Sequence[Point]]  # for each inner counter, at the same xs


Panels = Mapping[str, Sequence[Curve]]
"""By title."""


def axis_of(family: Family) -> str | None:
    """The swept parameter, or the one number in which single counts differ. None for bars."""
    columns = family.felt_columns
    if family.parameter or len(columns) != 1:
        return family.parameter or None
    numbers = all(type(member.settings[columns[0]]) in (int, float) for member in family.members)
    return short_name(columns[0]) if numbers else None


def panels_of(ranking: Ranking) -> Panels:
    members, felt = ranking.drawn, ranking.family.felt_columns
    if ranking.family.first.kind == "count":
        members = sorted(members, key=lambda member: member.settings[felt[0]])
        xs = [member.settings[felt[0]] for member in members]
        inner = zip(*([points_of(each)[0] for each in member.inner] for member in members))
        return {"": [Curve({}, xs, [member.points[0] for member in members], list(inner))]}
    lines = [
        Curve(
            {column: member.settings[column] for column in felt},
            [point.x or 0 for point in member.points],
            member.points,
            list(map(points_of, member.inner)),
        )
        for member in members
    ]
    # The fewest panels in which a colour means the same throughout.
    splits = (
        _split(lines, columns)
        for size in range(min(len(felt), 3) + 1)
        for columns in combinations(felt, size)
    )
    fitting = [p for p in splits if len(p) <= MOST_PANELS and len(labels_of(p)) <= MOST_LINES]
    starts = range(0, len(lines), MOST_LINES)
    chunks = {str(n): lines[n : n + MOST_LINES] for n in starts}
    return min([*fitting, chunks], key=len)


def labels_of(panels: Panels) -> list[str]:
    return list(dict.fromkeys(label(line.settings) for lines in panels.values() for line in lines))


def _split(lines: Sequence[Curve], columns: Sequence[str]) -> Panels:
    panels: dict[str, list[Curve]] = {}
    for line in lines:
        title = label({column: line.settings[column] for column in columns})
        rest = {column: value for column, value in line.settings.items() if column not in columns}
        panels.setdefault(title, []).append(replace(line, settings=rest))
    return panels
