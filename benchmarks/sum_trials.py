"""Score the claim "linear+quadratic", and the advice after a failed "linear", under recorded noise.

Usage: python -m benchmarks.sum_trials [--trials N]

The curves are sums, a cubic, a square root and two steps. The 1,024 trials give no wrong verdict
and none undecided, in 42 samples on average. After a failed `linear`, a sum is called a knee in
0.8% of 128 trials, and a real corner in 53%.
"""

from __future__ import annotations

import argparse
from collections import Counter
from typing import Sequence

import numpy as np

from benchmarks.verdict_trials import Measure, Setting, show
from cyclecheck import Verdict, check_scaling

SWEEPS = ((32, 64, 128, 256, 512), (100, 200, 300, 400, 500))
# Cost as a function of u, the point divided by the sweep's largest.
SUMS: Sequence[Measure] = (
    lambda u: 0.02 + u,
    lambda u: 0.05 + u + 0.5 * u**2,
    lambda u: 0.02 + u + 2 * u**2,
    lambda u: 0.1 + u**2,
)
OTHERS: Sequence[Measure] = (
    lambda u: 0.01 + u**3,
    lambda u: u**0.5,
    lambda u: (0.02 + u) * (1.5 if u > 0.45 else 1),
    lambda u: (0.02 + u + u**2) * (2 if u > 0.7 else 1),
)


def verdicts(setting: Setting, expect: str, trials: int) -> list[Verdict]:
    return [
        check_scaling(trial.measure, trial.points, expect=expect, seed=trial.seed)
        for trial in setting.trials(trials)
    ]


def score(trials: int) -> dict[str, float]:
    sums, others = (
        verdicts(Setting(sweeps=SWEEPS, curves=curves), "linear+quadratic", trials // 2)
        for curves in (SUMS, OTHERS)
    )
    return {
        "false alarms": _share(sums, "fail"),
        "misses": _share(others, "pass"),
        "undecided": _share(sums + others, "inconclusive"),
        "samples": float(np.mean([verdict.samples for verdict in sums + others])),
    }


def advice(curve: Measure, trials: int) -> dict[str, float]:
    """What a failed claim of "linear" says about a curve."""
    judged = verdicts(Setting(sweeps=SWEEPS[1:], curves=[curve]), "linear", trials)
    said = [verdict.evidence[-1] for verdict in judged if verdict.outcome == "fail"]
    kinds = Counter(
        "a knee" if "the knee" in line else "a shape or sum" if "within" in line else "neither"
        for line in said
    )
    return {kind: count / len(said) for kind, count in sorted(kinds.items())}


def _share(judged: Sequence[Verdict], outcome: str) -> float:
    return sum(verdict.outcome == outcome for verdict in judged) / len(judged)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1024)
    trials = parser.parse_args().trials
    show("linear+quadratic", score(trials))
    show("a sum is called", advice(SUMS[2], trials // 8))
    show("a corner is called", advice(lambda u: u + 2 * max(0.0, u - 0.6), trials // 8))


if __name__ == "__main__":
    main()
