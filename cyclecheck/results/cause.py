"""Cause: the few scopes or operators that account for a change, and how the graph differs."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Callable, Literal, Mapping, NamedTuple, Optional, Sequence, Tuple

from cyclecheck.results.inventory import Pair
from cyclecheck.results.profile import cost, rise
from cyclecheck.results.repeats import pattern, shared_name

MOST_PARTS = 3

_MATTERS = 0.1  # of the largest change beside it
_MOVED = 0.01  # of an operator's own cost
_ALIKE = 1 / 3  # of the largest change among repeated layers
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
_IsReal = Callable[[Sequence[Pair]], bool]


@dataclass(frozen=True)
class Part:
    """An operator, or a scope with all that lies within it."""

    name: str
    type: str  # empty for a scope
    operators: int
    edits: Mapping[str, int]  # how many of them are new, removed and reshaped
    rise: Optional[int]  # of one batch's count; None without profiles
    shapes: Tuple[str, ...] = ()  # of a reshaped operator, then and now
    repeats: int = 1  # the layers that it stands for, whose numbers are stars in its name


@dataclass(frozen=True)
class Cause:
    graph: Graph
    parts: Tuple[Part, ...] = ()  # the largest first
    other_edits: int = 0  # operators outside the parts that are new, removed or reshaped
    other_rise: Optional[int] = None  # of all outside the parts; None without profiles
    weights: Tuple[Part, ...] = ()  # behind a change of memory, each with its rise in bytes
    winners: Tuple[Mapping[str, Any], ...] = ()  # then and now, if another setting has won
    rest_is_noise: bool = False  # which could explain `other_rise`


@dataclass(frozen=True)
class _Group:
    """The operators whose names agree so far, or differ only in the numbers of repeated layers."""

    depth: int
    pairs: Sequence[Pair]

    @property
    def edit(self) -> str:
        """What happened to all of them, if one thing did."""
        edits = {pair.change for pair in self.pairs}
        return edits.pop() if len(edits) == 1 else ""

    @property
    def is_operator(self) -> bool:
        return all(len(_path(pair)) <= self.depth for pair in self.pairs)

    @property
    def is_one_kind(self) -> bool:
        """Whether all have the same type and shapes, and had the same before."""
        kinds = {tuple(each and (each.type, each.shapes) for each in pair) for pair in self.pairs}
        return len(kinds) == 1

    @property
    def names(self) -> list[str]:
        return list({"/".join(_path(pair)[: self.depth]): None for pair in self.pairs})


class _Scale(NamedTuple):
    weigh: Callable[[Pair], int]
    is_real: _IsReal

    def net(self, pairs: Sequence[Pair]) -> int:
        return sum(map(self.weigh, pairs))


def cause_of(
    pairs: Sequence[Pair],
    graph: Graph,
    *,
    costs: bool,
    most: int = MOST_PARTS,
    is_real: _IsReal = lambda pairs: True,
) -> Cause:
    """`graph` holds if no operator is edited. With `costs`, the pairs are those of two profiles.

    `is_real` says whether some operators changed by more than noise, where the noise is known.
    """
    scale = _Scale(rise if costs else lambda pair: bool(pair.change), is_real)
    groups = _explaining(_Group(0, pairs), scale, most)
    if not costs:  # a new shape is mostly the consequence of a new operator
        groups.sort(key=lambda group: all(pair.old and pair.new for pair in group.pairs))
    parts = tuple(_part(group, costs) for group in groups[:most])
    told = {pair for group in groups[:most] for pair in group.pairs}
    rest = [pair for pair in pairs if pair not in told]
    return Cause(
        "edited" if any(pair.change for pair in pairs) else graph,
        parts,
        sum(bool(pair.change) for pair in rest),
        sum(map(rise, rest)) if costs else None,
        rest_is_noise=not is_real(rest),
    )


def _explaining(whole: _Group, scale: _Scale, most: int) -> list[_Group]:
    """Each scope gives way to its parts, if they say more and there is room for them."""
    pending = _parts_that_matter(whole, scale)
    found: list[_Group] = []
    while pending:
        group = pending.pop(0)
        parts = [] if group.is_operator else _parts_that_matter(group, scale)
        room = max(most - len(found) - len(pending), 1)
        if 0 < len(parts) <= room and _say_more(parts, group, scale):
            pending = [*parts, *pending]
        else:
            found.append(group)
    return sorted(found, key=lambda group: -abs(scale.net(group.pairs)))


def _parts_that_matter(group: _Group, scale: _Scale) -> list[_Group]:
    """The largest first."""
    within = defaultdict(list)
    for pair in group.pairs:
        within[_path(pair)[group.depth : group.depth + 1]].append(pair)
    families = defaultdict(list)
    for name, pairs in within.items():
        member = _Group(group.depth + 1, pairs)
        families[tuple(map(pattern, name)), member.edit].append(member)
    parts = [part for family in families.values() for part in _joined_if_alike(family, scale)]
    places = {pair: place for place, pair in enumerate(group.pairs)}
    parts.sort(key=lambda part: (-abs(scale.net(part.pairs)), places[part.pairs[0]]))
    least = _MATTERS * abs(scale.net(parts[0].pairs)) if parts else 0
    found = []
    for part in (each for each in parts if abs(scale.net(each.pairs)) > least):
        if scale.is_real(part.pairs):
            found.append(part)
        elif not part.is_operator and (part is parts[0] or any(p.change for p in part.pairs)):
            # Its noise may hide a part that has changed. To search every scope would find flukes.
            found += _parts_that_matter(part, scale)
    return found


def _joined_if_alike(family: list[_Group], scale: _Scale) -> list[_Group]:
    """Numbered layers, or copies of an operator, are one part if every one of them moved alike."""
    joined = _Group(family[0].depth, [pair for each in family for pair in each.pairs])
    if joined.edit in ("new", "removed") and len(family) <= MOST_PARTS:
        return family  # their numbers say where they are
    shows_shapes = any(each.is_operator or len(each.pairs) == 1 for each in family)
    if shows_shapes and not joined.is_one_kind:
        return family
    nets = [scale.net(each.pairs) for each in family]
    largest = max(nets, key=abs)
    return [joined] if largest and all(net / largest > _ALIKE for net in nets) else family


def _say_more(parts: Sequence[_Group], group: _Group, scale: _Scale) -> bool:
    if group.edit:
        return len(group.pairs) == len(group.names)
    if abs(sum(scale.net(part.pairs) for part in parts)) < abs(scale.net(group.pairs)) / 2:
        return False
    if {"new", "removed"} <= {part.edit for part in parts if part.is_operator}:
        # One swapped for another is best told by their names, and more by the net change.
        swapped = [pair for pair in group.pairs if not (pair.old and pair.new)]
        return len(swapped) == 2 * len(group.names)
    if len(parts) == 1 or any(part.edit in ("new", "removed") for part in parts):
        return True
    moved = [pair for pair in group.pairs if pair.change or _has_moved(pair, scale)]
    return len(moved) <= len(group.pairs) / 2


def _has_moved(pair: Pair, scale: _Scale) -> bool:
    return abs(rise(pair)) > _MOVED * cost(pair.old) and scale.is_real([pair])


def _part(group: _Group, costs: bool) -> Part:
    first, names = group.pairs[0], group.names
    alone = group.is_operator and group.is_one_kind
    return Part(
        shared_name(names),
        first.latest.type if alone else "",
        len(group.pairs),
        dict(Counter(pair.change for pair in group.pairs if pair.change)),
        sum(map(rise, group.pairs)) if costs else None,
        tuple(each.shapes for each in first if each) if alone and group.edit == "reshaped" else (),
        len(names),
    )


def _path(pair: Pair) -> tuple[str, ...]:
    return tuple(pair.latest.name.split("/", _DEEPEST))
