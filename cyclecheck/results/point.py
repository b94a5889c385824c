"""One point of a series, and the time and throughput that its count stands for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Mapping

from cyclecheck.results.result import Estimate, Result
from cyclecheck.results.settings import settings_of, short_name
from cyclecheck.scaling import typical
from cyclecheck.scaling.samples import Samples


@dataclass(frozen=True, eq=False)
class Point:
    result: Result
    x: float | None  # None for a single count
    count: float
    items_per_batch: int
    settings: Mapping[str, Any]  # by their short names, with the swept one

    @property
    def samples(self) -> list[float]:
        return [taken[self.x or 0] for taken in self.result.rounds if (self.x or 0) in taken]

    @cached_property
    def estimate(self) -> Estimate:
        samples = self.samples
        interval = typical(samples)[1] if len(samples) > 2 else None
        held = interval and (min(interval[0], self.count), max(interval[1], self.count))
        return Estimate(self.count, held)

    @property
    def is_step(self) -> bool:
        """An inner counter sees one batch of the step, and memory is no count of either."""
        return self.result.quantity.span == "step"

    @property
    def compile_seconds(self) -> float | None:
        return dict(zip(self.result.points, self.result.compile_seconds)).get(self.x or 0)

    @property
    def replicas(self) -> float:
        """That the count stands for. The host counts one, so more would look like a gain."""
        return 1 if self.result.origin.on_host else self._factor("replicas")

    @property
    def items(self) -> float:
        """How many the count paid for."""
        if self.result.quantity.span == "item":
            return 1
        batches = self._factor("batches_per_step") if self.is_step else 1
        accumulation = self._factor("gradient_accumulation")
        return batches * accumulation * self.replicas * self.items_per_batch

    @property
    def cost(self) -> float:
        """The count for each item."""
        return self.count / self.items

    @property
    def seconds(self) -> float | None:
        """Of one step."""
        rate = self.result.origin.counts_per_second
        return self.count / rate if rate and self.is_step else None

    @property
    def items_per_second(self) -> float | None:
        return self.seconds and self.items / self.seconds

    def _factor(self, name: str) -> float:
        """A workload's own parameter of this name may hold anything."""
        value = self.settings.get(name)
        return value if isinstance(value, (int, float)) and value > 0 else 1


def points_of(result: Result) -> list[Point]:
    """A comparison has one, for its own side."""
    settings = {short_name(column): value for column, value in settings_of(result).items()}
    items, parameter = result.subject.items_per_batch or (1,), result.subject.parameter
    if not (result.fit and parameter):
        return [Point(result, None, result.counts[0], items[0], settings)]
    xs = [int(x) if x.is_integer() else x for x in result.fit.points]
    # A claim may have settled early, and by the later rounds a CPU may have changed its speed.
    counts = Samples.by_round(result.rounds).typical.tolist() if result.reference else result.counts
    return [
        Point(result, x, count, each, {**settings, parameter: x})
        for x, count, each in zip(xs, counts, items if len(items) > 1 else items * len(xs))
    ]
