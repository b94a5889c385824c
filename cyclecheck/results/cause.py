"""Cause: the few scopes or operators that account for a change, and how the graph differs."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Callable, Literal, Mapping, Optional, Sequence, Tuple

from cyclecheck.results.inventory import Pair
from cyclecheck.results.profile import cost, rise

MOST_PARTS = 3

_MATTERS = 0.1  # of the largest change beside it
_MOVED = 0.01  # of an operator's own cost
_DEEPEST = 100  # scopes within scopes

Graph = Literal[
    "identical",
    "edited",  # operators are new, removed or reshaped
    "same operators",  # and nothing more is known
    "other weights",  # the same operators, and another digest
    "same submodules",  # of a PyTorch module, whose code is not compared
    "not listed",  # one side kept no list of its operators
    "other point",  # the lists are of different points of a sweep
    "other winner",  # of a search
]
_Weigh = Callable[[Pair], int]


@dataclass(frozen=True)
class Part:
    """An operator, or a scope with all that lies within it."""

    name: str
    type: str  # empty for a scope
    operators: int
    edits: Mapping[str, int]  # how many of them are new, removed and reshaped
    rise: Optional[int]  # of one batch's count; None without profiles
    shapes: Tuple[str, ...] = ()  # of a reshaped operator, then and now


@dataclass(frozen=True)
class Cause:
    graph: Graph
    parts: Tuple[Part, ...] = ()  # the largest first
    other_edits: int = 0  # operators outside the parts that are new, removed or reshaped
    other_rise: Optional[int] = None  # of all outside the parts; None without profiles
    weights: Tuple[Part, ...] = ()  # behind a change of memory, each with its rise in bytes
    winners: Tuple[Mapping[str, Any], ...] = ()  # then and now, if another setting has won


@dataclass(frozen=True)
class _Group:
    """The operators whose names begin with `path`."""

    path: Tuple[str, ...]
    pairs: Sequence[Pair]

    @property
    def edit(self) -> str:
        """What happened to all of them, if one thing did."""
        edits = {pair.change for pair in self.pairs}
        return edits.pop() if len(edits) == 1 else ""

    @property
    def is_operator(self) -> bool:
        return all(_path(pair) == self.path for pair in self.pairs)


def cause_of(pairs: Sequence[Pair], graph: Graph, *, costs: bool, most: int = MOST_PARTS) -> Cause:
    """`graph` holds if no operator is edited. With `costs`, the pairs are those of two profiles."""
    weigh: _Weigh = rise if costs else lambda pair: bool(pair.change)
    groups = _explaining(_Group((), pairs), weigh, most)
    if not costs:  # a new shape is mostly the consequence of a new operator
        groups.sort(key=lambda group: all(pair.old and pair.new for pair in group.pairs))
    parts = tuple(_part(group, costs) for group in groups[:most])
    edits = sum(bool(pair.change) for pair in pairs)
    return Cause(
        "edited" if edits else graph,
        parts,
        edits - sum(sum(part.edits.values()) for part in parts),
        sum(map(rise, pairs)) - sum(part.rise or 0 for part in parts) if costs else None,
    )


def _explaining(whole: _Group, weigh: _Weigh, most: int) -> list[_Group]:
    """Each scope gives way to its parts, if they say more and there is room for them."""
    pending = _parts_that_matter(whole, weigh)
    found: list[_Group] = []
    while pending:
        group = pending.pop(0)
        parts = [] if group.is_operator else _parts_that_matter(group, weigh)
        room = max(most - len(found) - len(pending), 1)
        if 0 < len(parts) <= room and not _moved_as_one(group, parts):
            pending = [*parts, *pending]
        else:
            found.append(group)
    return sorted(found, key=lambda group: -abs(sum(map(weigh, group.pairs))))


def _parts_that_matter(group: _Group, weigh: _Weigh) -> list[_Group]:
    """The largest first."""
    within = defaultdict(list)
    for pair in group.pairs:
        within[_path(pair)[: len(group.path) + 1]].append(pair)
    weights = {path: abs(sum(map(weigh, pairs))) for path, pairs in within.items()}
    least = _MATTERS * max(weights.values(), default=0)
    paths = sorted((path for path in within if weights[path] > least), key=lambda p: -weights[p])
    return [_Group(path, within[path]) for path in paths]


def _moved_as_one(group: _Group, parts: Sequence[_Group]) -> bool:
    if group.edit:
        return len(group.pairs) > 1
    if len(parts) == 1 or any(part.edit in ("new", "removed") for part in parts):
        return False
    moved = [
        pair for pair in group.pairs if pair.change or abs(rise(pair)) > _MOVED * cost(pair.old)
    ]
    return len(moved) > len(group.pairs) / 2


def _part(group: _Group, costs: bool) -> Part:
    first = group.pairs[0]
    alone = len(group.pairs) == 1
    return Part(
        first.latest.name if alone else "/".join(group.path),
        first.latest.type if alone else "",
        len(group.pairs),
        dict(Counter(pair.change for pair in group.pairs if pair.change)),
        sum(map(rise, group.pairs)) if costs else None,
        tuple(each.shapes for each in first if each) if alone and group.edit == "reshaped" else (),
    )


def _path(pair: Pair) -> tuple[str, ...]:
    return tuple(pair.latest.name.split("/", _DEEPEST))
