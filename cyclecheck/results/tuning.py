"""A finished search as it is stored, and what follows from it.

It rides on one series, as `Result.tuning`: the winner's, or if nothing met the limits, that of the
nearest miss. If nothing ran at all there is no series, and the record serves only for its words.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Mapping, NamedTuple, Optional, Tuple

from cyclecheck.scaling import Interval
from cyclecheck.search import Answer, Limits, Place, Space, cheapest, places, values_at
from cyclecheck.search.space import is_numeric

NOT_TRIED = "not tried"
COLUMNS = (
    *("status", "count_per_item", "seconds", "memory"),
    *("count_per_item_low", "count_per_item_high", "items", "compile_seconds", "reason"),
)


@dataclass(frozen=True)
class Trial(Answer):
    """One setting that was tried. It is an Answer, so the search can be handed it as it is."""

    place: Place = ()
    reason: str = ""  # why it is invalid or does not fit, in the words of whatever refused it
    interval: Optional[Interval] = None  # of the count per item
    items: Optional[float] = None  # in one step
    compile_seconds: Optional[float] = None


class Excess(NamedTuple):
    """A figure that is above what it may be."""

    limit: Literal["latency", "memory", "capacity"]
    figure: float
    allowed: float

    @property
    def share(self) -> float:
        return self.figure / self.allowed - 1


class Stop(NamedTuple):
    """Why the winner goes no further in one numeric setting."""

    name: str
    upward: bool
    beyond: Optional[Trial]  # the next value that way. None at the end of the user's list.


@dataclass(frozen=True)
class TuningRecord:
    space: Mapping[str, Tuple[Any, ...]]  # as `storable` gives it
    limits: Limits
    trials: Tuple[Trial, ...]  # in the order in which they were tried
    unit: str  # of the counts, as in Origin
    on_host: bool
    winner: Optional[Place] = None  # None if nothing met the limits
    ties: Tuple[Place, ...] = ()  # the others that measuring could not tell from the winner
    ruled_out: Tuple[Place, ...] = ()  # not tried, since an earlier failure spoke for them
    unsearched: Tuple[str, ...] = ()  # names that kept one value, having no effect on the host

    @cached_property
    def tried(self) -> dict[Place, Trial]:
        return {trial.place: trial for trial in self.trials}

    @property
    def best(self) -> Trial | None:
        return None if self.winner is None else self.tried[self.winner]

    def values(self, place: Place) -> dict[str, Any]:
        return values_at(self.space, place)

    def table(self) -> list[dict[str, Any]]:
        """A row for each setting of the space, in the user's order: its values, then COLUMNS."""
        ruled_out = set(self.ruled_out)
        rows = []
        for place in places(self.space):
            cells: dict[str, Any] = dict.fromkeys(COLUMNS)
            if trial := self.tried.get(place):
                low, high = trial.interval or (None, None)
                figures = {**vars(trial), "count_per_item_low": low, "count_per_item_high": high}
                cells.update({column: figures[column] for column in COLUMNS})
            else:
                cells.update(status=NOT_TRIED, reason="ruled out" if place in ruled_out else "")
            rows.append({**self.values(place), **cells})
        return rows

    def excesses(self, trial: Trial) -> list[Excess]:
        """Each limit that it is known to break, the worst first."""
        bounds: list[tuple[Any, float | None, float | None]] = [
            ("latency", trial.seconds, self.limits.seconds),
            ("memory", trial.memory, self.limits.memory),
            ("capacity", trial.memory, trial.capacity),
        ]
        broken = [Excess(name, a, b) for name, a, b in bounds if a and b and a > b]
        return sorted(broken, key=lambda excess: -excess.share)

    def nearest_miss(self) -> Trial | None:
        """Of those that break a limit by a known share, the one whose worst share is least."""
        missed = [trial for trial in self.trials if self.excesses(trial)]
        return min(missed, key=lambda trial: self.excesses(trial)[0].share, default=None)

    def ranked(self) -> list[Trial]:
        """Those that meet the limits, the cheapest first."""
        return [self.tried[place] for place in cheapest(self.tried)]

    def stops(self) -> list[Stop]:
        return []


def storable(space: Space) -> dict[str, tuple[Any, ...]]:
    """The space in JSON's types. A value that has none, such as a dtype, becomes its text."""
    return {name: tuple(map(_plain, values)) for name, values in space.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [_plain(each) for each in value]
    if is_numeric([value]):
        return value.item() if hasattr(value, "item") else value
    return value if value is None or isinstance(value, bool) else str(value)
