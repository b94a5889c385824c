"""The operators of a graph: what they are called, how they are stored, and which have changed."""

from __future__ import annotations

import base64
import json
import re
import zlib
from collections import defaultdict
from operator import attrgetter
from typing import Any, Callable, Hashable, Iterable, Iterator, List, NamedTuple, Optional, Sequence

import msgspec
import numpy as np

from cyclecheck.results.text import printable

MOST_BYTES = 2**16
"""Of an inventory that comes unasked with a result. A profile has no such limit."""

_MOST_UNPACKED_BYTES = 2**26
_MOST_COMPARISONS = 10**8  # each takes a byte
_OLD, _NEW, _BOTH = range(3)  # which of two lists an alignment steps through


class Operator(NamedTuple):
    name: str  # within its name scopes, each of which ends in "/"
    type: str
    shapes: str
    cost: Optional[int] = None  # for one batch, in a profile
    exchange: Optional[int] = None  # the part of that in which an IPU's tiles exchange data
    multiply_adds: Optional[int] = None  # work that its shapes imply, which is never a count
    bytes: Optional[int] = None  # that it reads and writes, likewise
    stage: Optional[int] = None  # of a placed model
    ipu: Optional[int] = None  # likewise
    precision: Optional[str] = None  # of the numbers that it multiplies, such as "float32"
    shapes_met: Optional[str] = None  # in a batch, where `shapes` has only what can be inferred
    scripted: Optional[bool] = None  # a layer within TorchScript, whose cost its caller has

    @property
    def scope(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def is_operator(self) -> bool:
        """A profile has rows for other costs too, such as `(optimizer)`. They have no type."""
        return bool(self.type)


class Pair(NamedTuple):
    """One operator in two versions of a graph, at least one of which has it."""

    old: Optional[Operator]
    new: Optional[Operator]

    @property
    def latest(self) -> Operator:
        return next(filter(None, (self.new, self.old)))

    @property
    def change(self) -> str:
        """Of the graph."""
        if not self.latest.is_operator:
            return ""
        if not (self.old and self.new):
            return "new" if self.new else "removed"
        return "" if self.old.shapes == self.new.shapes else "reshaped"


def format_shapes(shapes: Iterable[Iterable[int]]) -> str:
    return ", ".join("x".join(map(str, shape)) or "scalar" for shape in shapes)


def weight(name: str, shape: Iterable[int], element: str, size: int) -> Operator:
    """A weight is listed as an operator that costs its bytes."""
    sizes = format_shapes([shape])
    return Operator(name, "weight", sizes if element == "float32" else f"{sizes} {element}", size)


def pack(operators: Iterable[Sequence[object]]) -> str:
    """One short string, which costs a reader of very many results next to nothing to pass over."""
    rows = list(map(_without_empty_end, operators))
    return base64.b64encode(zlib.compress(json.dumps(rows).encode())).decode()


def bounded(packed: str) -> str | None:
    return packed if len(packed) <= MOST_BYTES else None


def rows_of(packed: str, kind: Any = Operator, noun: str = "operators") -> Any:
    """As they were packed. A ValueError reads on from the name of what was stored."""
    try:
        text = zlib.decompressobj().decompress(base64.b64decode(packed), _MOST_UNPACKED_BYTES)
        rows = json.loads(text)
        msgspec.convert(rows, List[kind])
    except (ValueError, zlib.error, msgspec.ValidationError):
        raise ValueError(f"has a damaged list of {noun}") from None
    return rows


def unpack(packed: str) -> list[Operator]:
    """With names that differ: the second operator called "Add" becomes "Add#2".

    The numbers are not stored, or one new operator would change the line of every later one.
    """
    operators = [Operator(*row) for row in rows_of(packed)]
    seen = {operator.name: 0 for operator in operators}
    for index, operator in enumerate(operators):
        name = operator.name
        seen[name] += 1
        while seen[name] > 1 and f"{name}#{seen[name]}" in seen:
            seen[name] += 1
        if seen[name] > 1:
            operators[index] = operator._replace(name=f"{name}#{seen[name]}")
    return operators


def paired(old: Sequence[Operator], new: Sequence[Operator]) -> list[Pair]:
    """Each operator with its earlier self, found by type, shapes and order.

    Scopes and names only help, since people rename them and exporters number them. A row that is
    no operator has nothing but its name.
    """
    aligned = dict(_aligned(old, new)) if len(old) * len(new) <= _MOST_COMPARISONS else {}
    aligned = {j: i for j, i in aligned.items() if new[j].is_operator}
    matches = {j: i for j, i in aligned.items() if old[i].shapes == new[j].shapes}

    def match(old_keys: Iterable[Hashable], new_keys: Iterable[Hashable]) -> None:
        taken, left = set(matches.values()), defaultdict(list)
        for i, key in reversed(list(enumerate(old_keys))):
            if i not in taken:
                left[key].append(i)
        for j, key in enumerate(new_keys):
            if j not in matches and left[key]:
                matches[j] = left[key].pop()

    def match_by(*fields: str) -> None:
        def key(row: Operator) -> Hashable:
            return attrgetter(*fields)(row) if row.is_operator else row.name

        match(map(key, old), map(key, new))

    # The surest first. An operator may have moved, as a graph can be written in many orders.
    match_by("type", "shapes", "name")
    match(range(len(old)), map(aligned.get, range(len(new))))  # reshaped where it stood
    match_by("type", "shapes", "scope")
    match_by("type", "shapes")
    match_by("type", "name")
    kept = set(matches.values())
    return [
        *(Pair(old[matches[j]] if j in matches else None, each) for j, each in enumerate(new)),
        *(Pair(each, None) for i, each in enumerate(old) if i not in kept),
    ]


def label(operator: Operator) -> str:
    """Its name, on one line, and its type unless the name has said that."""
    name = operator.name
    text = name if operator.type in name.rpartition("/")[2] else f"{name} ({operator.type})"
    return printable(text)


def _without_empty_end(row: Sequence[object]) -> list[object]:
    fields = list(row)
    while fields and fields[-1] is None:
        fields.pop()
    return fields


def _aligned(old: Sequence[Operator], new: Sequence[Operator]) -> Iterator[tuple[int, int]]:
    """Indexes into `new` and `old` of the heaviest common subsequence."""

    def equal(key: Callable[[Operator], str]) -> Iterator[Any]:
        codes = {value: code for code, value in enumerate(map(key, new))}
        columns = np.array([codes[key(each)] for each in new])
        return (columns == codes.get(key(each), -1) for each in old)

    unit = 2 * len(new) + 1  # more than all the scopes and names together, which settle ties
    best = np.zeros(len(new) + 1, np.int64)
    moves = np.empty((len(old), len(new)), np.int8)
    fields = (equal(attrgetter(field)) for field in ("type", "shapes", "scope", "name"))
    for i, (kind, shapes, scope, name, role) in enumerate(zip(*fields, equal(_role))):
        weight = unit * (1 + shapes) * (1 + role) + scope + name
        matched = np.where(kind, best[:-1] + weight, -1)
        above, best[1:] = best[1:].copy(), np.maximum.accumulate(np.maximum(best[1:], matched))
        moves[i] = np.where(best[1:] == above, _OLD, np.where(best[1:] == best[:-1], _NEW, _BOTH))
    i, j = len(old) - 1, len(new) - 1
    while min(i, j) >= 0:
        move = int(moves[i, j])
        if move == _BOTH:
            yield j, i
        i, j = i - (move != _NEW), j - (move != _OLD)


def _role(operator: Operator) -> str:
    """Its scope without the numbers, which one inserted layer changes."""
    return re.sub(r"\d+", "", operator.scope)
