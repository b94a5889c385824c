"""Which of a family's lines lie on one another, so that a figure seems to have fewer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Mapping, Sequence

from cyclecheck.results.choice import SHARP
from cyclecheck.results.family import Member
from cyclecheck.results.point import Point


@dataclass(frozen=True)
class Coincidence:
    groups: Sequence[Sequence[Mapping[str, Any]]]  # the settings of two or more lines in each
    columns: Sequence[str]  # if the lines that coincide are all those that differ only in these


def coincidence(
    members: Sequence[Member], columns: Sequence[str], height: Callable[[Point], float]
) -> Coincidence | None:
    """Lines coincide if they have the same points, and are within 1% at each."""
    lines = {member: {p.x: height(p) for p in member.points} for member in members}

    def coincide(one: Member, other: Member) -> bool:
        a, b = lines[one], lines[other]
        return a.keys() == b.keys() and all(1 / SHARP < a[x] / b[x] < SHARP for x in a)

    groups: list[list[Member]] = []
    for member in members:
        if near := next((group for group in groups if coincide(group[0], member)), None):
            near.append(member)
        else:
            groups.append([member])
    if len(groups) == len(members):
        return None
    idle = [c for c in columns if any(len({m.settings[c] for m in each}) > 1 for each in groups)]
    rest = {tuple(m.settings[c] for c in columns if c not in idle) for m in members}
    shared = [
        [{c: m.settings[c] for c in columns} for m in group] for group in groups if len(group) > 1
    ]
    return Coincidence(shared, idle if len(rest) == len(groups) else [])
