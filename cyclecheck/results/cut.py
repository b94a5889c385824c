"""A proposal for where to cut a graph into the stages of a pipeline, from its profile."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Iterable, Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.results.inventory import Operator
from cyclecheck.results.partition import even_cut, fewest_runs, tidied
from cyclecheck.results.profile import Profile, cost, paths_of

SLACK = 0.03
"""What a tidier cut may add to the dearest stage."""

_LIGHTEST = 0.88  # of an equal share


class Links(NamedTuple):
    """What one operator reads and makes."""

    reads: Sequence[str]  # the tensors whose values it needs, other than weights
    makes: Sequence[str]
    weights: Mapping[int, int]  # the bytes of each, under a number of its own


class Crossing(NamedTuple):
    name: str
    bytes: int | None
    source: int  # the stage that makes it, or that first reads an input


@dataclass(frozen=True)
class Stage:
    first: Operator
    operators: Sequence[tuple[Operator, Links]]
    sends: Sequence[Crossing]  # to the next stage, or through it; the largest first

    @property
    def count(self) -> int:
        return sum(cost(operator) for operator, _ in self.operators)

    @property
    def weight_bytes(self) -> int:
        held = {key: size for _, links in self.operators for key, size in links.weights.items()}
        return sum(held.values())

    def record(self) -> dict[str, Any]:
        return {
            "first": self.first.name,
            "count": self.count,
            "weight_bytes": self.weight_bytes,
            "sends": [each._asdict() for each in self.sends],
            "operators": [
                {"name": operator.name, "outputs": links.makes}
                for operator, links in self.operators
            ],
        }


@dataclass(frozen=True)
class Cut:
    stages: Sequence[Stage]
    enough: int  # stages, for a pipeline that is as fast

    @property
    def total(self) -> int:
        return sum(stage.count for stage in self.stages)

    @property
    def too_dear(self) -> Operator | None:
        """The dearest operator, if it costs clearly more than a whole stage should."""
        dearest = max((each for stage in self.stages for each, _ in stage.operators), key=cost)
        return dearest if cost(dearest) > (1 + SLACK) * self.total / len(self.stages) else None


class _Life(NamedTuple):
    """Of a tensor or a scope: the first and the last unit, or stage, that has to do with it."""

    first: int
    last: int


def check_stages(links: Sequence[Links], stages: int) -> None:
    if stages > (most := len(_units(links))):
        raise InputError(
            f"The model cannot fill {stages} stages, as it has only {most} operator(s) to work on "
            f"its inputs. Ask for {most} or fewer."
        )


def propose(profile: Profile, links: Sequence[Links], sizes: Mapping[str, int], stages: int) -> Cut:
    """The cut with the cheapest dearest stage, moved within SLACK to where it splits the fewest
    scopes, and then to where the fewest bytes cross.

    `links` are in the profile's order. `sizes` has the bytes of each tensor whose shape is known.
    """
    check_stages(links, stages)
    operators, units = profile.rows(), _units(links)
    counts = [sum(cost(operators[at]) for at in unit) for unit in units]
    scopes = _lives(paths_of(operators[unit[-1]].name)[:-1] for unit in units)
    tensors = _lives(_tensors(links[at] for at in unit) for unit in units)
    largest = max(sizes.values(), default=1)  # which a tensor of unknown size may be
    split = _spanning(((life, 1) for life in scopes.values()), len(units))
    sized = ((life, sizes.get(name, largest)) for name, life in tensors.items())
    flaws = list(zip(split, _spanning(sized, len(units))))

    even = even_cut(counts, stages)
    loads = [sum(counts[start:end]) for start, end in zip(even, even[1:])]
    lightest, dearest = _LIGHTEST * sum(counts) / stages, max(loads)
    least = lightest if min(loads) >= lightest else 0  # stages that can be equal stay so
    edges = tidied(even, counts, flaws, least, (1 + SLACK) * dearest)
    runs = [units[start:end] for start, end in zip(edges, edges[1:])]
    return Cut(_stages(runs, operators, links, sizes), fewest_runs(counts, dearest))


def _units(links: Sequence[Links]) -> list[list[int]]:
    """The operators that stay together, in the graph's order.

    One that works on weights and shapes alone goes with its first reader, which ends the unit.
    Exporters put such operators anywhere, and often all of them first.
    """
    read = {name for each in links for name in each.reads}
    makers: dict[str, int] = {}  # of the tensors that no input's values affect
    taken: set[int] = set()
    units = []
    for at, each in enumerate(links):
        if all(name in makers for name in each.reads) and not read.isdisjoint(each.makes):
            makers.update(dict.fromkeys(each.makes, at))
            continue
        unit, pending = set(), [at]
        while pending:
            if (member := pending.pop()) not in taken:
                taken.add(member)
                unit.add(member)
                pending.extend(makers[name] for name in links[member].reads if name in makers)
        units.append(sorted(unit))
    return units


def _stages(
    runs: Sequence[Sequence[Sequence[int]]],
    operators: Sequence[Operator],
    links: Sequence[Links],
    sizes: Mapping[str, int],
) -> list[Stage]:
    members = [{at for unit in run for at in unit} for run in runs]
    sent = defaultdict(list)
    for name, life in _lives(_tensors(links[at] for at in each) for each in members).items():
        for stage in range(life.first, life.last):
            sent[stage].append(Crossing(name, sizes.get(name), life.first))
    stages = []
    for number, (run, own) in enumerate(zip(runs, members)):
        first = run[0][-1]  # the rest of its unit may lie far back in the graph
        while first - 1 in own:
            first -= 1
        listed = [(operators[at], links[at]) for at in sorted(own)]
        crossing = sorted(sent[number], key=lambda each: (-(each.bytes or 0), each.name))
        stages.append(Stage(operators[first], listed, crossing))
    return stages


def _tensors(links: Iterable[Links]) -> set[str]:
    return {name for each in links for name in (*each.reads, *each.makes) if name}


def _lives(names: Iterable[Iterable[str]]) -> dict[str, _Life]:
    lives: dict[str, _Life] = {}
    for at, present in enumerate(names):
        for name in present:
            lives[name] = _Life(lives[name].first if name in lives else at, at)
    return lives


def _spanning(amounts: Iterable[tuple[_Life, int]], length: int) -> list[int]:
    """For the place before each unit, and for the end, the sum of those that live across it."""
    steps = [0] * (length + 1)
    for life, amount in amounts:
        steps[life.first + 1] += amount
        steps[life.last + 1] -= amount
    return list(accumulate(steps))
