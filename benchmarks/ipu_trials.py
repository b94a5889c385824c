"""Score the rules for an IPU's rounds against those for any counter, on made-up noise.

Usage: python -m benchmarks.ipu_trials [--trials N]

Time is made up too: a round takes 10 seconds, so that the default 20 give only three.
"""

from __future__ import annotations

import argparse
from functools import partial
from types import SimpleNamespace
from typing import Callable, Iterator
from unittest.mock import patch

from benchmarks import verdict_noise as noise
from benchmarks.verdict_trials import Sampler, Setting, score, show
from cyclecheck.scaling import Round, judge_scaling, sampling, shuffled_rounds

ROUND_SECONDS = 10
NOISES = {
    "exact": noise.gaussian(0),
    "Gaussian 0.05%": noise.gaussian(0.0005),
    "Gaussian 3%": noise.gaussian(0.03),
    "bursts": noise.bursts,
    "coarse clock, which an IPU's is not": noise.ticks,
}


def slow_rule(kind: Callable[[Round], Round], trial: Sampler) -> str:
    now = 0

    def rounds() -> Iterator[Round]:
        nonlocal now
        for counts in shuffled_rounds(trial.measure, trial.points, trial.seed):
            now += ROUND_SECONDS
            yield kind(counts)

    with patch.object(sampling, "time", SimpleNamespace(monotonic=lambda: now)):
        return judge_scaling(rounds(), tolerance=trial.tolerance).outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=700, help="for each line printed")
    trials = parser.parse_args().trials
    for name, source in NOISES.items():
        for rules, kind in (("any counter", dict), ("IPU", sampling.IpuRound)):
            show(f"{name}, {rules}", score(partial(slow_rule, kind), Setting([source]), trials))


if __name__ == "__main__":
    main()
