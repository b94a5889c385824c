"""How one profile differs from another that was counted in the same rounds, and what is noise."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Callable, Iterable, List, Mapping, NamedTuple, Optional, Sequence

import numpy as np

from cyclecheck.results.cause import Cause, cause_of
from cyclecheck.results.inventory import Operator, Pair
from cyclecheck.results.profile import (
    UNATTRIBUTED,
    Profile,
    changes,
    cost,
    is_counted,
    record,
    rise,
)
from cyclecheck.scaling import Interval
from cyclecheck.scaling.estimators import median_bounds
from cyclecheck.scaling.samples import Floats

_SMALLEST_PART = 0.1  # of the batch; a smaller one is allowed as much noise as this

RollUp = Callable[[List[Operator]], List[Operator]]


class Slack(NamedTuple):
    """How far two builds of one graph may differ in every round."""

    share: float
    each: float = 0  # and by this much in any one count, however small


class _Tally(NamedTuple):
    """A type or a scope, on one side."""

    row: Optional[Operator]
    members: int
    rounds: Floats


@dataclass(frozen=True)
class Side:
    """One of the two profiles, with the rounds behind it."""

    profile: Profile
    rounds: Floats  # a column for each of the profile's rows

    @cached_property
    def _columns(self) -> Mapping[str, int]:
        return {row.name: at for at, row in enumerate(self.profile.rows())}

    def counts(self, rows: Iterable[Optional[Operator]]) -> Floats:
        """Of those rows together, in each round."""
        summed: Floats = self.rounds[:, [self._columns[row.name] for row in rows if row]].sum(1)
        return summed

    def rolled_up(self, roll_up: RollUp) -> dict[str, _Tally]:
        """Each group by its name."""
        rows = self.profile.counted_rows()

        def sums(values: Iterable[int]) -> list[int]:
            groups = roll_up([row._replace(cost=n) for row, n in zip(rows, values)])
            return list(map(cost, groups))

        columns = [self._columns[row.name] for row in rows]
        rounds = np.transpose([sums(counts) for counts in self.rounds[:, columns].tolist()])
        groups = zip(roll_up(rows), sums([1] * len(rows)), rounds)
        return {row.name: _Tally(row, members, counts) for row, members, counts in groups}


class Move(NamedTuple):
    """An operator, a type or a scope, then and now."""

    pair: Pair
    changed: bool  # by more than noise could explain

    def record(self) -> dict[str, Any]:
        """A row as every table and JSON has it. What was removed has the count 0."""
        latest = self.pair.new or Operator(*self.pair.latest[:3], cost=0)
        return {**record(latest), "change": rise(self.pair), "changed": self.changed}


@dataclass(frozen=True)
class ProfileChange:
    old: Side
    new: Side
    slack: Slack

    @property
    def rise(self) -> float:
        return self.new.profile.total - self.old.profile.total

    @property
    def size(self) -> float:
        return self.rise / (self.old.profile.total or 1)

    @cached_property
    def interval(self) -> Interval:
        """Of `size`."""
        before = self.old.profile.total or 1
        rises = self.new.rounds.sum(axis=1) - self.old.rounds.sum(axis=1)
        low, high = self._bounds(self.rise, rises, before, counts=1)
        return max(low / before, -1), high / before

    @property
    def changed(self) -> bool:
        return _leaves_out_zero(self.interval)

    @cached_property
    def pairs(self) -> Sequence[Pair]:
        """The largest change first."""
        return changes(self.old.profile, self.new.profile)

    def of_operators(self) -> list[Move]:
        counted = (pair for pair in self.pairs if any(map(is_counted, filter(None, pair))))
        return [Move(pair, self.is_real([pair])) for pair in counted]

    def of_groups(self, roll_up: RollUp) -> list[Move]:
        """The net change of each type or scope, the largest first."""
        old, new = self.old.rolled_up(roll_up), self.new.rolled_up(roll_up)
        absent = _Tally(None, 0, np.zeros(len(self.new.rounds)))
        moves = []
        for name in {**new, **old}:
            then, now = old.get(name, absent), new.get(name, absent)
            pair, counts = Pair(then.row, now.row), max(then.members, now.members)
            moves.append(Move(pair, self._is_clear([pair], now.rounds - then.rounds, counts)))
        return sorted(moves, key=lambda m: (m.pair.latest.name == UNATTRIBUTED, -abs(rise(m.pair))))

    def cause(self, most: int) -> Cause:
        cause = cause_of(self.pairs, "same operators", costs=True, most=most, is_real=self.is_real)
        parts = sorted(cause.parts, key=lambda part: part.name == UNATTRIBUTED)
        return replace(cause, parts=tuple(parts))

    def is_real(self, pairs: Sequence[Pair]) -> bool:
        """Whether the net change of these operators is more than noise could explain."""
        then = self.old.counts(pair.old for pair in pairs)
        now = self.new.counts(pair.new for pair in pairs)
        return self._is_clear(pairs, now - then, len(pairs))

    def _is_clear(self, pairs: Sequence[Pair], rises: Floats, counts: int) -> bool:
        # Among hundreds of noisy counts some would stand out by chance, so each needs a reason.
        is_steady = len(rises) > 1 and np.ptp(rises) == 0  # as an operator's are on an IPU
        if not (is_steady or self.changed or any(pair.change for pair in pairs)):
            return False
        batch = self.old.profile.total
        if any(pair.latest.name == UNATTRIBUTED for pair in pairs):
            # It has the noise of the batch, and of all the operators.
            size, counts = batch, len(self.pairs)
        else:
            size = max(sum(cost(pair.old) for pair in pairs), _SMALLEST_PART * batch)
        return _leaves_out_zero(self._bounds(sum(map(rise, pairs)), rises, size, counts))

    def _bounds(self, typical: float, rises: Floats, size: float, counts: int) -> Interval:
        """Of the rise in a sum of counts. A single round is from an exact clock."""
        low = high = typical
        if len(rises) > 1:
            (low,), (high,) = median_bounds(rises[:, np.newaxis])
        slack = self.slack.share * size + self.slack.each * counts
        return float(min(low, typical) - slack), float(max(high, typical) + slack)


def _leaves_out_zero(interval: Interval) -> bool:
    low, high = interval
    return low > 0 or high < 0
