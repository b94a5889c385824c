"""Profile: what each operator costs in one batch, and which of them account for a change."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Callable, Iterable, Optional, Sequence, Union

from cyclecheck.results.inventory import Operator, Pair, label, pack, paired, rows_of, unpack
from cyclecheck.results.text import aligned
from cyclecheck.scaling.wording import format_count, format_point

UNATTRIBUTED, NO_SCOPE = "(unattributed)", "(no scope)"

_FIELDS_IN_A_BASELINE = Operator._fields.index("multiply_adds")
_LISTED = 5
_WORTH_A_LINE = 0.02  # of the largest excess


@dataclass(frozen=True)
class Profile:
    total: float  # measured by itself, so the parts need not add up to it
    table: str = field(repr=False)  # a packed inventory, with costs
    point: Union[int, float, None] = None  # of a sweep
    step: Optional[int] = None  # the batches that shared the total's overhead, on an IPU

    @classmethod
    def of(cls, total: float, operators: Iterable[Operator], step: int | None = None) -> Profile:
        return cls(round(total), pack(operators), step=step)

    def rows(self) -> list[Operator]:
        """In the graph's order, and last what no operator accounts for, which may be negative."""
        parts = unpack(self.table)
        rest = round(self.total) - sum(map(cost, parts))
        return [*parts, Operator(UNATTRIBUTED, "", "", rest)]

    def counted_rows(self) -> list[Operator]:
        """Those that a table shows. The others are kept only to be paired with an inventory."""
        return [row for row in self.rows() if is_counted(row)]

    def costs_table(self) -> str:
        """The table as a baseline keeps it, with nothing that follows from shapes or placement."""
        return pack(row[:_FIELDS_IN_A_BASELINE] for row in rows_of(self.table))


def cost(operator: Optional[Operator]) -> int:
    return (operator and operator.cost) or 0


def is_counted(operator: Operator) -> bool:
    """A layer of a TorchScript module is counted only if Python calls it."""
    return bool(operator.cost) or not operator.scripted


def rise(pair: Pair) -> int:
    return cost(pair.new) - cost(pair.old)


def record(row: Operator) -> dict[str, Any]:
    """A row as every table and JSON has it."""
    parts = (
        {}
        if row.exchange is None
        else {"compute": cost(row) - row.exchange, "exchange": row.exchange}
    )
    work = {"multiply_adds": row.multiply_adds, "bytes": row.bytes, "stage": row.stage}
    return {"name": row.name, "type": row.type, "count": cost(row), **parts, **work}


def known_sum(values: Iterable[int | None]) -> int | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def summed(name: str, kind: str, rows: Sequence[Operator]) -> Operator:
    """One row for several, with as much of their work as is known."""
    return Operator(
        name,
        kind,
        "",
        sum(map(cost, rows)),
        known_sum(row.exchange for row in rows),
        known_sum(row.multiply_adds for row in rows),
        known_sum(row.bytes for row in rows),
    )


def dearest_first(rows: Iterable[Operator]) -> list[Operator]:
    return sorted(rows, key=lambda row: (row.name == UNATTRIBUTED, -cost(row)))


def by_type(rows: Iterable[Operator]) -> list[Operator]:
    return _rolled_up(rows, lambda row: [(row.type or row.name, row.type)])


def by_scope(rows: Iterable[Operator]) -> list[Operator]:
    """A row for each scope at every depth, with all that lies within it.

    A PyTorch module that has submodules is a scope, and its own cost lies within that.
    """
    rows = list(rows)
    known = {scope for row in rows for scope in paths_of(row.name)[:-1]}

    def scopes(row: Operator) -> list[tuple[str, str]]:
        names = [path for path in paths_of(row.name) if path in known]
        return [(name, "") for name in names or [NO_SCOPE if row.is_operator else row.name]]

    return _rolled_up(rows, scopes)


def by_stage(rows: Iterable[Operator]) -> list[Operator]:
    members = list(rows)
    stages = {f"stage {row.stage}": row.stage for row in members}

    def stage(row: Operator) -> list[tuple[str, str]]:
        unplaced = "(no stage)" if row.is_operator else row.name
        return [(unplaced if row.stage is None else f"stage {row.stage}", "")]

    return [row._replace(stage=stages.get(row.name)) for row in _rolled_up(members, stage)]


ROLL_UPS: dict[str, Callable[[list[Operator]], list[Operator]]] = {
    "operator": list,
    "type": by_type,
    "scope": by_scope,
    "stage": by_stage,
}


def against_baseline(old: Profile, new: Profile) -> list[Pair]:
    """What is no operator's compares only between equal steps. Older profiles noted none."""
    pairs = paired(old.rows(), new.rows())
    if old.step == new.step:
        return pairs
    operators = [pair for pair in pairs if pair.latest.is_operator]
    return [*operators, *(Pair(row, row) for row in new.rows() if not row.is_operator)]


def changes(old: Profile, new: Profile) -> list[Pair]:
    """The largest first."""
    pairs = paired(old.rows(), new.rows())
    return sorted(pairs, key=lambda pair: (pair.latest.name == UNATTRIBUTED, -abs(rise(pair))))


def growth_lines(first: Profile, last: Profile, *, allowed: float, tolerance: float) -> list[str]:
    """The operators that cost more than `allowed` times as much at a sweep's last point."""
    if not math.isfinite(allowed):  # the shape starts from nothing
        return []
    before, after = first.rows()[:-1], last.rows()[:-1]
    pairs = paired(before, after)
    # A sweep over depth, say, adds operators by design.
    if any(pair.change in ("new", "removed") for pair in pairs):
        pairs = paired(by_type(before), by_type(after))

    def excess(pair: Pair) -> float:
        return cost(pair.new) - allowed * cost(pair.old)

    faster = [p for p in pairs if excess(p) > tolerance * allowed * cost(p.old)]
    faster.sort(key=excess, reverse=True)
    span = f"from {format_point(first.point or 0)} to {format_point(last.point or 0)}"
    if not faster:
        return [f"{span}, no operator's cost per batch grew faster than claimed"]
    rows = [
        (
            signed(excess(pair)),
            label(pair.latest),
            f"{cost(pair.new) / cost(pair.old):.3g}x" if cost(pair.old) else "from nothing",
        )
        for pair in faster[:_LISTED]
        if excess(pair) > _WORTH_A_LINE * excess(faster[0])
    ]
    heading = f"{span} the claim allows {allowed:.3g}x; these grew faster, by this much a batch:"
    return [heading, *(f"  {line}" for line in aligned(rows, gap=3))]


def signed(count: float, form: Callable[[float], str] = format_count) -> str:
    return f"+{form(count)}" if count > 0 else form(count)


def paths_of(name: str) -> list[str]:
    """Of "a/b/c": "a", "a/b" and itself."""
    return list(accumulate(name.split("/"), "{}/{}".format))


def _rolled_up(
    rows: Iterable[Operator], groups: Callable[[Operator], Iterable[tuple[str, str]]]
) -> list[Operator]:
    members: dict[tuple[str, str], list[Operator]] = defaultdict(list)
    for row in rows:
        for group in groups(row):
            members[group].append(row)
    return [summed(*group, each) for group, each in members.items()]
