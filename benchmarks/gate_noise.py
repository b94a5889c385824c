"""Score the gate on made-up noise, as a series with streamed data might have it.

    python benchmarks/gate_noise.py [RUNS]

Each series is sampled as a test would sample it, and each run is the baseline of every other.

With 40 runs of 9 series, unchanged code never failed at any of these levels of noise:

    Noise of a sample                       3% more was caught  The stated rise was caught
    0.2%                                    see docs/method.md  95%
    0.2%, and as much from night to night   99%                 79%
    1%                                      1%                  95%
"""

from __future__ import annotations

import random
import sys
from collections import Counter
from itertools import permutations
from statistics import median
from typing import Callable, Iterable, Sequence

from cyclecheck import check_scaling
from cyclecheck.gate.entry import BaselineEntry, entry_of
from cyclecheck.gate.rule import judge
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.origin import Origin
from cyclecheck.results.result import Result

IPU = Origin("ipu", "ipu", "ipu-cycles")
POINTS: Sequence[Sequence[float]] = ([], [1, 2, 4], [100, 200, 300])  # with none, a single count
OVERHEADS = (0, 1, 10)  # in batches
NOISES = {  # of a sample, and from night to night
    "0.2%": (0.002, 0.0),
    "0.2%, and as much from night to night": (0.002, 0.002),
    "1%": (0.01, 0.0),
}
Run = Sequence[BaselineEntry]


def measured(cost: Callable[[float], float], points: Sequence[float]) -> BaselineEntry:
    if not points:
        return entry_of(Result.of_rounds(SeriesId("model"), IPU, [{0: cost(1)} for _ in range(9)]))
    verdict = check_scaling(cost, points, seed=0)
    return entry_of(Result.of_rounds(SeriesId("model", parameter="x"), IPU, verdict.rounds))


def one_run(rng: random.Random, noise: float, drift: float, rises: Iterable[float]) -> Run:
    def cost(overhead: float, rise: float) -> Callable[[float], float]:
        level = 1e5 * (1 + rise) * rng.gauss(1, drift)
        return lambda x: level * (overhead + x) * rng.gauss(1, noise)

    cases = [(overhead, points) for overhead in OVERHEADS for points in POINTS]
    return [
        measured(cost(overhead, rise), points) for (overhead, points), rise in zip(cases, rises)
    ]


def outcomes(baselines: Sequence[Run], runs: Sequence[Run]) -> Counter[str]:
    pairs = permutations(range(len(runs)), 2)
    return Counter(judge(*pair).outcome for i, j in pairs for pair in zip(baselines[i], runs[j]))


def caught(tally: Counter[str]) -> str:
    return f"{tally['regressed'] / sum(tally.values()):.1%} caught"


def main(runs: int = 40) -> None:
    rng, series = random.Random(0), len(POINTS) * len(OVERHEADS)
    for name, (noise, drift) in NOISES.items():
        same = [one_run(rng, noise, drift, [0] * series) for _ in range(runs)]
        dearer = [one_run(rng, noise, drift, [0.03] * series) for _ in range(runs)]
        # Each baseline meets the rise that its gate has said it would catch.
        stated = [[judge(*p).least_seen or 0 for p in zip(a, b)] for a, b in zip(same, same[1:])]
        at_that: Counter[str] = Counter(
            judge(*pair).outcome
            for baseline, rises in zip(same, stated)
            for _ in range(5)
            for pair in zip(baseline, one_run(rng, noise, drift, rises))
        )
        figures = [rise for rises in stated for rise in rises]
        print(f"noise of {name}")
        print(f"  unchanged: {dict(outcomes(same, same))}")
        print(f"  3% dearer: {caught(outcomes(same, dearer))}")
        print(f"  the stated rise, {median(figures):.1%} to {max(figures):.1%}: {caught(at_that)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
