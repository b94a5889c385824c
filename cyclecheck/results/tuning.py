"""A finished search as it is stored, and what follows from it.

It rides on one series, as `Result.tuning`: the count of its `carrier`, or if no setting ran, the
memory of its nearest miss. With neither, it serves only for its words and its table.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Iterable, Literal, Mapping, NamedTuple, Optional, Sequence, Tuple

from cyclecheck.results.finding import Number
from cyclecheck.scaling import Interval
from cyclecheck.search import MOST_SETTINGS, Answer, Limits, Place, Space, cheapest
from cyclecheck.search.space import ascending, is_numeric, moved, places, values_at

NOT_TRIED = "not tried"
FIGURES = (
    *("count_per_item", "seconds", "memory"),
    *("count_per_item_low", "count_per_item_high", "items", "compile_seconds"),
)
_HOST_DRIFT = 1.3  # by which a shared CPU's speed often differs from one minute to the next
COLUMNS = ("status", *FIGURES, "reason")


@dataclass(frozen=True)
class Trial(Answer):
    """One setting that was tried. It is an Answer, so the search can be handed it as it is."""

    place: Place = ()
    reason: str = ""  # why it is invalid or does not fit, in the words of whatever refused it
    interval: Optional[Interval] = None  # of the count per item
    items: Optional[Number] = None  # in one step
    compile_seconds: Optional[float] = None
    counts_batches: bool = False  # as items, since nothing said how many a batch holds

    @property
    def throughput(self) -> float | None:
        """Items a second."""
        return self.items / self.seconds if self.items and self.seconds else None

    @property
    def seconds_interval(self) -> Interval | None:
        if not (self.interval and self.seconds and self.count_per_item):
            return None
        scale = self.seconds / self.count_per_item
        return self.interval[0] * scale, self.interval[1] * scale

    def straddles(self, limits: Limits, drift: float = 1) -> bool:
        """Whether noise, and a drift by that factor, could put it on either side of the limit."""
        ends = self.seconds_interval
        return bool(ends and limits.seconds and ends[0] / drift <= limits.seconds < ends[1] * drift)


class Excess(NamedTuple):
    """A figure that is above what it may be."""

    limit: Literal["latency", "memory", "capacity"]
    figure: float
    allowed: float

    @property
    def share(self) -> float:
        return self.figure / self.allowed - 1


class Step(NamedTuple):
    """From the winner to the next value of one number, past any that are invalid."""

    value: Any
    trial: Trial | None  # of that setting, or else of the failure that ruled it out
    is_ruled_out: bool
    is_last: bool  # with the rest unchanged, no value beyond it met the limits


class Stop(NamedTuple):
    """Why the winner goes no further in one number. A step is None at the end of its values."""

    name: str
    value: Any
    down: Step | None
    up: Step | None


@dataclass(frozen=True)
class TuningRecord:
    space: Mapping[str, Tuple[Any, ...]]  # as `storable` gives it
    limits: Limits
    trials: Tuple[Trial, ...]  # in the order in which they were tried
    unit: str  # of the counts, as in Origin
    on_host: bool
    winner: Optional[Place] = None  # None if nothing met the limits
    ties: Tuple[Place, ...] = ()  # the others that measuring could not tell from the winner
    ruled_out: Tuple[Tuple[Place, Place], ...] = ()  # the items of `Searched.ruled_out`
    unsearched: Tuple[str, ...] = ()  # names that kept one value, having no effect on the host
    other_models: Tuple[str, ...] = ()  # names that may change the model, and not only how it runs

    def __post_init__(self) -> None:
        """A damaged file is refused here, and not halfway through a page."""
        if self.size > MOST_SETTINGS:
            raise ValueError("The space is larger than any that is searched.")
        if not {*self.tried, *self.failure_of} <= set(places(self.space)):
            raise ValueError("A setting lies outside the space.")
        if not self.tried or not set(self.failure_of.values()) <= set(self.tried):
            raise ValueError("A trial is missing.")
        if not set(self.leaders) <= set(cheapest(self.tried)):
            raise ValueError("The winner and its ties must be trials that met the limits.")

    @property
    def size(self) -> int:
        return math.prod(map(len, self.space.values()))

    @property
    def varied(self) -> list[str]:
        """The names in which the search had a choice."""
        several = [name for name, values in self.space.items() if len(values) > 1]
        return [name for name in several if name not in self.unsearched]

    @cached_property
    def tried(self) -> dict[Place, Trial]:
        return {trial.place: trial for trial in self.trials}

    @cached_property
    def failure_of(self) -> dict[Place, Place]:
        """For each setting that was ruled out, the one whose failure spoke for it."""
        return dict(self.ruled_out)

    @property
    def best(self) -> Trial | None:
        return None if self.winner is None else self.tried[self.winner]

    @property
    def leaders(self) -> tuple[Place, ...]:
        return () if self.winner is None else (self.winner, *self.ties)

    @property
    def ran(self) -> list[Trial]:
        """Those with a count, whether or not they were in time."""
        return [trial for trial in self.trials if trial.count_per_item]

    @property
    def carrier(self) -> Trial | None:
        """Whose series stores this: the winner's, or else the nearest miss's of those that ran."""
        return self.best or self._nearest(self.ran)

    @property
    def nearest_miss(self) -> Trial | None:
        """Of those that break a limit by a known share, the one whose worst share is least."""
        return self._nearest(self.trials)

    def values(self, place: Place) -> dict[str, Any]:
        return values_at(self.space, place)

    @property
    def winning(self) -> dict[str, Any] | None:
        """The winner's value of each name that has an effect."""
        if self.winner is None:
            return None
        return {
            name: v for name, v in self.values(self.winner).items() if name not in self.unsearched
        }

    def ranked(self) -> list[Trial]:
        """Those that meet the limits: the winner, its ties, and then the cheapest first."""
        order = dict.fromkeys([*self.leaders, *cheapest(self.tried)])
        return [self.tried[place] for place in order]

    def dearer_by(self, trial: Trial) -> float:
        """The share by which its count per item exceeds the winner's. 0 if either has none."""
        if not (self.best and self.best.count_per_item and trial.count_per_item):
            return 0
        return trial.count_per_item / self.best.count_per_item - 1

    def excesses(self, trial: Trial) -> list[Excess]:
        """Each limit that it is known to break, the worst first."""
        broken = []
        if trial.seconds and self.limits.seconds:
            broken.append(Excess("latency", trial.seconds, self.limits.seconds))
        if trial.memory and self.limits.memory:
            broken.append(Excess("memory", trial.memory, self.limits.memory))
        if trial.memory and trial.capacity:
            broken.append(Excess("capacity", trial.memory, trial.capacity))
        return sorted((each for each in broken if each.share > 0), key=lambda each: -each.share)

    def borderline(self) -> list[Trial]:
        """Those that may cross the limit on latency in another run, and so change the answer."""
        drift = _HOST_DRIFT if self.on_host else 1
        near = [trial for trial in self.ran if trial.straddles(self.limits, drift)]
        return [trial for trial in near if self.dearer_by(trial) <= 0]

    def frontier(self) -> list[Trial]:
        """Those that no other beats in both latency and count per item, the quickest first."""
        frontier: list[Trial] = []
        least = math.inf
        for trial in sorted(self.ran, key=lambda each: (self.latency(each), each.count_per_item)):
            if trial.count_per_item and trial.count_per_item < least:
                frontier.append(trial)
                least = trial.count_per_item
        return frontier

    @cached_property
    def is_timed(self) -> bool:
        """Not on a clock, such as instructions, whose counts stand for no time."""
        return all(trial.throughput for trial in self.ran)

    def latency(self, trial: Trial) -> float:
        """Of a step that ran: its seconds, or on a clock that has none, its count."""
        if self.is_timed and trial.seconds:
            return trial.seconds
        return (trial.count_per_item or 0) * (trial.items or 1)

    def stops(self) -> list[Stop]:
        """One for each number that was searched. There are none without a winner."""
        stops = []
        for axis, (name, values) in enumerate(self.space.items()):
            if self.winner is not None and name in self.varied and is_numeric(values):
                line = [moved(self.winner, axis, index) for index in ascending(values)]
                at = line.index(self.winner)
                down, up = self._step(axis, line[:at][::-1]), self._step(axis, line[at + 1 :])
                stops.append(Stop(name, values[self.winner[axis]], down, up))
        return stops

    def table(self) -> list[dict[str, Any]]:
        """A row for each setting of the space, in the user's order: its values, then COLUMNS.

        A name that is also one of COLUMNS, as `seconds` may be, is called `arg.seconds`.
        """
        names = [f"arg.{name}" if name in COLUMNS else name for name in self.space]
        return [
            {**dict(zip(names, self.values(place).values())), **self.cells(place)}
            for place in places(self.space)
        ]

    def cells(self, place: Place) -> dict[str, Any]:
        """Those of COLUMNS."""
        trial = self.tried.get(place)
        if trial is None:
            reason = "ruled out" if place in self.failure_of else ""
            return {**dict.fromkeys(COLUMNS), "status": NOT_TRIED, "reason": reason}
        low, high = trial.interval or (None, None)
        cells = {**vars(trial), "count_per_item_low": low, "count_per_item_high": high}
        return {column: cells[column] for column in COLUMNS}

    def _nearest(self, trials: Iterable[Trial]) -> Trial | None:
        missed = [trial for trial in trials if self.excesses(trial)]
        return min(missed, key=lambda trial: self.excesses(trial)[0].share, default=None)

    def _step(self, axis: int, onward: Sequence[Place]) -> Step | None:
        if not onward:
            return None
        invalid = {trial.place for trial in self.trials if trial.status == "invalid"}
        place = next((place for place in onward if place not in invalid), onward[0])
        trial = self.tried.get(self.failure_of.get(place, place))
        is_last = set(onward).isdisjoint(cheapest(self.tried))
        value = list(self.values(place).values())[axis]
        return Step(value, trial, place in self.failure_of, is_last)


def storable(space: Space) -> dict[str, tuple[Any, ...]]:
    """The space in JSON's types. A value that has none, such as a dtype, becomes its text."""
    return {name: tuple(map(_plain, values)) for name, values in space.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [_plain(each) for each in value]
    if is_numeric([value]):
        return int(value) if hasattr(value, "__index__") else float(value)
    return value if value is None or isinstance(value, bool) else str(value)
