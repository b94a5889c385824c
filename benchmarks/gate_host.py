"""Gate real host runs of unchanged code, and of four times the work, against each other.

    python benchmarks/gate_host.py [RUNS]

Each run is a fresh process. Every run is tried as the baseline of every other, with the reference
work and without. Run it on a busy machine too.

docs/method.md has the result with the reference work. Without it, the same 30 runs gave no false
alarm, and four times the work was caught in 18,239 of 20,880 pairs.
"""

from __future__ import annotations

import multiprocessing
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any, Sequence

from cyclecheck import Budget, Config, Session, Sweep, workloads
from cyclecheck.devices.choice import choose_device
from cyclecheck.gate.entry import BaselineEntry, entry_of
from cyclecheck.gate.rule import judge
from cyclecheck.results.result import Result

CONFIGS = [Config(counters={"outer", "inner"}, synthetic_data=data) for data in ("zeros", None)]


def sines(builder: Any, work: int) -> str:
    return workloads.sin_chain(builder, depth=20 * work)


def products(builder: Any, work: int) -> list[str]:
    return [workloads.matmul(builder, size=192) for _ in range(work)]


def convolutions(builder: Any, work: int) -> list[str]:
    return [workloads.convolution(builder, size=24) for _ in range(work)]


def measure(work: int) -> list[Result]:
    """Sweeps and single counts of each workload, synthetic and streamed, on both counters."""
    device = choose_device("host")
    series = []
    for function in (sines, products, convolutions):
        workload = partial(function, work=work)
        for config in CONFIGS:
            with Sweep(workload, config, device=device, batches_per_step=[5, 10, 15]) as sweep:
                sweep.judge(budget=Budget(seconds=0.5))
                series += sweep.results()
            with Session(workload, config, device=device, batches_per_step=5) as session:
                session.run()
                series += session.results()
    return series


def tally(baselines: Sequence[list[BaselineEntry]], runs: Sequence[list[BaselineEntry]]) -> str:
    gates = [
        judge(old, new)
        for i, j in permutations(range(len(runs)), 2)
        for old, new in zip(baselines[i], runs[j])
    ]
    ratios = [1 + (gate.change or 0) for gate in gates]
    outcomes = ", ".join(
        f"{n} {outcome}" for outcome, n in Counter(g.outcome for g in gates).items()
    )
    return f"{outcomes}; ratios {min(ratios):.2f} to {max(ratios):.2f}"


def at_the_stated_rise(runs: Sequence[list[BaselineEntry]]) -> str:
    """Each run's counts are multiplied by the rise that its gate says it catches 9 times in 10."""
    caught, rises = [], set()
    for baseline, run in permutations(runs, 2):
        for old, new in zip(baseline, run):
            rises.add(factor := 1 + (judge(old, new).least_seen or 0))
            raised = replace(new, counts=tuple(factor * count for count in new.counts))
            caught.append(judge(old, raised).outcome == "regressed")
    return f"{sum(caught) / len(caught):.0%} caught, at {max(rises):.2f} times"


def main(runs: int = 11) -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        measured = pool.map(measure, [1, 4] * runs, chunksize=1)
    print(f"{runs} runs of {len(measured[0])} series, {measured[0][0].origin.fingerprint}")
    for paced in (True, False):
        marks = [[entry_of(r if paced else replace(r, reference=())) for r in m] for m in measured]
        print("with the reference" if paced else "without")
        print("  unchanged:      ", tally(marks[::2], marks[::2]))
        print("  4 times the work:", tally(marks[::2], marks[1::2]))
        print("  the stated rise: ", at_the_stated_rise(marks[::2]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
