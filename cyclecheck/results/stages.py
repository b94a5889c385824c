"""The stages of a placed model: what each costs, and which of them set a pipeline's pace."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Sequence

from cyclecheck.results.profile import Profile, cost
from cyclecheck.results.result import Result
from cyclecheck.results.settings import setting_cells

EVEN = 0.05
"""IPUs that are within this much of the busiest are taken to be as busy."""


class Place(NamedTuple):
    """Where a model asks for an operator to run."""

    stage: int | None = None
    ipu: int | None = None


class Load(NamedTuple):
    stage: int
    ipu: int | None  # None if the model leaves that to PopART
    cost: int


@dataclass(frozen=True)
class Placement:
    loads: Sequence[Load]  # of two or more stages, in order
    unplaced: int  # the count of the operators that are in no one stage
    pipelined: bool

    @property
    def total(self) -> int:
        return sum(load.cost for load in self.loads)

    @property
    def by_ipu(self) -> list[list[Load]]:
        """The busiest first. Stages that share an IPU take turns on it, even in a pipeline."""
        shared = defaultdict(list)
        for load in self.loads:
            shared[load if load.ipu is None else load.ipu].append(load)
        return sorted(shared.values(), key=_together, reverse=True)

    @property
    def excess(self) -> float:
        """How far the busiest IPU is above the mean."""
        ipus = self.by_ipu
        return _together(ipus[0]) * len(ipus) / self.total - 1 if self.total else 0

    @property
    def holding_up(self) -> list[Load]:
        """The stages of the busiest IPUs, or none if all are as busy."""
        ipus = self.by_ipu
        busiest = [each for each in ipus if _together(each) >= (1 - EVEN) * _together(ipus[0])]
        return [] if busiest == ipus else sorted(load for each in busiest for load in each)


def placement_of(profile: Profile, *, pipelined: bool) -> Placement | None:
    """None unless it has several stages."""
    counts: Counter[int] = Counter()
    ipus: dict[int, set[int | None]] = defaultdict(set)
    unplaced = 0
    for row in profile.rows()[:-1]:
        if row.stage is None:
            unplaced += cost(row)
        else:
            counts[row.stage] += cost(row)
            ipus[row.stage].add(row.ipu)
    loads = [
        # Only a pipeline has to keep each stage on one IPU.
        Load(stage, ipus[stage].pop() if len(ipus[stage]) == 1 else None, count)
        for stage, count in sorted(counts.items())
    ]
    return Placement(loads, unplaced, pipelined) if len(loads) > 1 else None


def placement_in(result: Result) -> Placement | None:
    profile = result.profiles[-1]
    (pipelined,) = setting_cells(result, ["config.pipelining"], profile.point)
    return placement_of(profile, pipelined=bool(pipelined))


def _together(loads: Sequence[Load]) -> int:
    return sum(load.cost for load in loads)
