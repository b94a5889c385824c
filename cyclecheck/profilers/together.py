"""Two workloads counted in shared rounds, so that a slow spell hits them alike."""

from __future__ import annotations

import time
from contextlib import ExitStack
from itertools import count, islice
from typing import Callable, ContextManager, NamedTuple, Sequence

import numpy as np

from cyclecheck.devices.device import Device
from cyclecheck.profilers.exports import as_modules
from cyclecheck.profilers.probe import Counts, Probe
from cyclecheck.progress import progress
from cyclecheck.results.profile_change import ProfileChange, Side, Slack
from cyclecheck.scaling import shuffled_rounds
from cyclecheck.scaling.samples import Floats

_CPU_SLACK = Slack(0.03)  # benchmarks/profile_against.py tries it
_EXACT_SLACK = Slack(0.001, each=500)  # the state of malloc moves a count, and one round hides that
_IPU_SLACK = Slack(0.001)
_IPU_ROUNDS = 10  # for the noise of streamed data

# Where its tensors lie in memory changes a build's speed on a CPU, so no one build decides.
_FEWEST_BUILDS, _MOST_BUILDS, _SECONDS = 3, 12, 20
_FEWEST_ROUNDS, _MOST_ROUNDS, _SECONDS_A_BUILD = 5, 20, 0.5
_CLOSE_ENOUGH = 0.1  # an interval within this much of no change needs no more builds


class Contender(NamedTuple):
    open: Callable[[], ContextManager[Probe]]
    is_module: bool


def count_together(old: Contender, new: Contender, device: Device) -> ProfileChange:
    if not device.drift.follows_cpu_speed:
        rounds, slack = (_IPU_ROUNDS, _IPU_SLACK) if device.kind == "ipu" else (1, _EXACT_SLACK)
        then, now = _build([old, new], 0, rounds, rounds)
        return ProfileChange(_side(then, then.net()), _side(now, now.net()), slack)
    builds, deadline = [], time.monotonic() + _SECONDS
    for number in count():
        builds.append(_build([old, new], number, _FEWEST_ROUNDS, _MOST_ROUNDS))
        if len(builds) >= _FEWEST_BUILDS:
            change = _change_on_a_cpu(builds)
            is_settled = change.changed or max(map(abs, change.interval)) < _CLOSE_ENOUGH
            if is_settled or len(builds) == _MOST_BUILDS or time.monotonic() > deadline:
                break
    return change


def _build(sides: Sequence[Contender], number: int, fewest: int, most: int) -> list[Counts]:
    """The counts of each side. They take turns at being built first."""
    progress.debug("profiling both, build %d", number + 1)
    with ExitStack() as held:
        order = (1, 0) if number % 2 else (0, 1)
        probes = {at: held.enter_context(sides[at].open()) for at in order}
        deadline = time.monotonic() + _SECONDS_A_BUILD
        rounds = shuffled_rounds(lambda at: probes[at].sample(), probes, seed=number)
        for taken, _ in enumerate(islice(rounds, most), start=1):
            if taken >= fewest and time.monotonic() > deadline:
                break
        old, new = probes[0].finish(), probes[1].finish()
    if sides[0].is_module == sides[1].is_module:
        return [old, new]
    if sides[0].is_module:
        return [old, as_modules(new, old.operators)]
    return [as_modules(old, new.operators), new]


def _change_on_a_cpu(builds: Sequence[Sequence[Counts]]) -> ProfileChange:
    old, new = (np.vstack([counts.net() for counts in side]) for side in zip(*builds))
    old, new = _at_one_speed(old, new)
    return ProfileChange(_side(builds[0][0], old), _side(builds[0][1], new), _CPU_SLACK)


def _at_one_speed(old: Floats, new: Floats) -> tuple[Floats, Floats]:
    """As if the CPU had run every round at its typical speed."""
    spent = np.maximum(np.hstack([old, new]).sum(axis=1, keepdims=True), 1)
    paces = spent / np.median(spent)
    return old / paces, new / paces


def _side(counts: Counts, rounds: Floats) -> Side:
    totals, operators = rounds[:, 0], rounds[:, 1:]
    rows = np.column_stack([operators, totals - operators.sum(axis=1)])
    return Side(counts.profile(np.median(rounds, axis=0)), rows)
