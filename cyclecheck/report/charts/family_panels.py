"""Which lines a family's figure has, and how they are shared among its panels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Mapping, Sequence

from cyclecheck.report.words.titles import label
from cyclecheck.results.family import Family, Member
from cyclecheck.results.point import Point, points_of
from cyclecheck.results.ranking import Ranking
from cyclecheck.results.settings import short_name

MOST_LINES, MOST_PANELS = 6, 8
MOST_DRAWN = MOST_LINES * MOST_PANELS


@dataclass(frozen=True)
class Curve:
    settings: Mapping[str, Any]
    xs: Sequence[float]
    points: Sequence[Point]
    inner: Sequence[Sequence[Point]]  # for each inner counter, at the same xs


Panels = Mapping[str, Sequence[Curve]]
"""By title."""


def drawn_members(ranking: Ranking) -> list[Member]:
    """The best, if there are too many."""
    best = list(dict.fromkeys(choice.member for choice in ranking.choices))[:MOST_DRAWN]
    return [member for member in ranking.family.members if member in best]


def axis_of(family: Family) -> str | None:
    """The swept parameter, or the one number in which single counts differ. None for bars."""
    if family.first.subject.parameter or len(family.columns) != 1:
        return family.first.subject.parameter
    values = [value for member in family.members for value in member.settings.values()]
    numbers = all(type(value) in (int, float) for value in values)
    return short_name(family.columns[0]) if numbers else None


def panels_of(ranking: Ranking) -> Panels:
    family = ranking.family
    if family.first.kind == "count":
        members = family.members
        xs = [value for member in members for value in member.settings.values()]
        inner = zip(*([points_of(each)[0] for each in member.inner] for member in members))
        return {"": [Curve({}, xs, [member.points[0] for member in members], list(inner))]}
    lines = [
        Curve(m.settings, [p.x or 0 for p in m.points], m.points, list(map(points_of, m.inner)))
        for m in drawn_members(ranking)
    ]
    # The fewest panels in which a colour means the same throughout.
    splits = (
        _split(lines, columns)
        for size in range(min(len(family.columns), 3) + 1)
        for columns in combinations(family.columns, size)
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
