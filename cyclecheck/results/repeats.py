"""Repeated layers: names that differ only in their numbers, and the operators that share one."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median_low
from typing import Hashable, Iterable, Sequence

from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import cost, summed

_NUMBER = re.compile(r"(\d+)")
_ORDINAL = re.compile(r"#\d+(?=/|$)")  # that the second operator of a name is given


@dataclass(frozen=True)
class Repeated:
    """Operators that do the same thing, each in its own layer. There may be only one."""

    name: str
    members: Sequence[Operator]
    has_namesake: bool  # another group has this name and type, so only the shapes tell them apart

    @property
    def first(self) -> Operator:
        return self.members[0]

    @property
    def shapes(self) -> str:
        return self.first.shapes_met or self.first.shapes

    @property
    def row(self) -> Operator:
        """All of them together."""
        return summed(self.name, self.first.type, self.members)

    @property
    def typical_cost(self) -> int:
        """Of one. Of two it is the lower, since whatever disturbs a count adds to it."""
        return median_low(map(cost, self.members))


def folded(rows: Iterable[Operator]) -> list[Repeated]:
    """In the order of their first members."""
    alike: dict[Hashable, list[Operator]] = defaultdict(list)
    for row in rows:
        # A PyTorch module's shapes are those of its weights, so only its work tells of its inputs.
        work = row.shapes_met or row.shapes, row.multiply_adds, row.bytes
        alike[pattern(row.name), row.type, work].append(row)
    named = [(shared_name([each.name for each in members]), members) for members in alike.values()]
    uses = Counter((name, members[0].type) for name, members in named)
    return [Repeated(name, each, uses[name, each[0].type] > 1) for name, each in named]


def unnumbered(name: str) -> str:
    return _NUMBER.sub("*", name)


def pattern(name: str) -> tuple[str, ...]:
    """What lies between its numbers, which is the same for all its repeats."""
    return tuple(_split(name)[::2])


def shared_name(names: Sequence[str]) -> str:
    """Of names with one pattern. It has a star for each number that differs."""
    if len(names) == 1:
        return names[0]
    columns = zip(*map(_split, names))
    return "".join(column[0] if len(set(column)) == 1 else "*" for column in columns)


def _split(name: str) -> list[str]:
    """The odd ones are its numbers."""
    return _NUMBER.split(_ORDINAL.sub("", name))
