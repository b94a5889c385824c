"""Score check_scaling, and three other rules, on curves of known shape under known noise.

Usage: python -m benchmarks.verdict_trials [rules|others|coverage] [--trials N] [--only TEXT]

`rules` needs `pip install big-O`, and docs/method.md has its results and the worst of `others`.
`others --trials 280` also gave these. They are rough, as one wrong verdict is nearly 1%.

    Setting                              False alarms  Misses  Undecided  Mean samples
    Recorded, bends of 10% and 20%       0%            0%      0%         54
    Recorded, 8 points                   0%            0%      0%         129
    Gaussian 2%                          0.8%          0%      0%         22
    Gaussian 5%                          0%            0%      0%         97
    Gaussian 5%, a concave bend of 24%   0%            1.4%    0%         218

The worst case, long stalls, takes 177 samples on average. In `coverage --trials 500`, the bend's
interval holds the truth 96% to 98% of the time. Under recorded noise the overhead's holds it 90%.
"""

from __future__ import annotations

import argparse
import itertools
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Callable, Iterator, Sequence

import numpy as np

from benchmarks import verdict_noise as noise
from cyclecheck import check_scaling

Measure = Callable[[float], float]
Rule = Callable[["Sampler"], str]

GOALS = {"false alarms": 0.002, "misses": 0.002, "undecided": 0.02, "samples": 40}
SWEEPS = ((100, 200, 300), (16, 32, 48, 64))
# Cost as a function of u, the point divided by the sweep's largest.
CURVES: Sequence[Measure] = (
    lambda u: u,
    lambda u: u + 0.3,
    lambda u: u + 0.05 * max(0.0, u - 0.7),
    lambda u: u + 0.4 * max(0.0, u - 0.7),
    lambda u: u - 0.35 * max(0.0, u - 0.7),
    lambda u: u**1.5,
    lambda u: u * u + 0.1,
)


@dataclass
class Sampler:
    work: dict[float, float]  # at each point, free of noise
    counter: noise.Counter
    tolerance: float
    seed: int
    samples: int = 0

    @property
    def points(self) -> list[float]:
        return list(self.work)

    def measure(self, x: float) -> float:
        self.samples += 1
        return self.counter(self.work[x])


@dataclass(frozen=True)
class Setting:
    noises: Sequence[noise.Noise] = field(default_factory=lambda: noise.recorded(30, 300))
    sweeps: Sequence[Sequence[int]] = SWEEPS
    curves: Sequence[Measure] = CURVES
    tolerance: float = 0.15

    def trials(self, about: int) -> Iterator[Sampler]:
        rng = np.random.default_rng(0)
        cases = list(itertools.product(self.sweeps, self.curves, self.noises))
        for points, curve, start in cases * math.ceil(about / len(cases)):
            work = {float(x): curve(x / points[-1]) / curve(1.0) for x in points}
            yield Sampler(work, start(rng), self.tolerance, int(rng.integers(2**31)))


def bend(points: Sequence[float], counts: Sequence[float]) -> float:
    """The definition, written apart from the code on trial."""
    x, y = np.array(points), np.array(counts)
    below = (y[1:-1] - y[0]) / (x[1:-1] - x[0])
    above = (y[-1] - y[1:-1]) / (x[-1] - x[1:-1])
    inside = np.minimum(x[1:-1] - x[0], x[-1] - x[1:-1]) >= (x[-1] - x[0]) / 10
    return float(np.max((np.abs(below - above) / np.maximum(np.abs(above), 1e-12))[inside]))


def one_sample_rule(trial: Sampler) -> str:
    """PopART's own check: the first point twice, the others once, the tolerance on both."""
    repeat = trial.measure(trial.points[0])
    counts = [trial.measure(x) for x in trial.points]
    worst = max(abs(repeat - counts[0]) / counts[0], bend(trial.points, counts))
    return "pass" if worst < trial.tolerance else "fail"


def median_rule(trial: Sampler) -> str:
    """The same tolerance on the medians of 60 samples, taken point after point."""
    repeats = range(60 // len(trial.points))
    counts = [float(np.median([trial.measure(x) for _ in repeats])) for x in trial.points]
    return "pass" if bend(trial.points, counts) < trial.tolerance else "fail"


def big_o_rule(trial: Sampler) -> str:
    """Whether big-O's best class is linear, on the lowest of 60 samples taken point after point."""
    import big_o

    repeats = range(60 // len(trial.points))
    counts = [min(trial.measure(x) for _ in repeats) for x in trial.points]
    best, _ = big_o.infer_big_o_class(np.array(trial.points), np.array(counts))
    return "pass" if isinstance(best, big_o.complexities.Linear) else "fail"


def cyclecheck_rule(trial: Sampler) -> str:
    points, tolerance = trial.points, trial.tolerance
    return check_scaling(trial.measure, points, tolerance=tolerance, seed=trial.seed).outcome


def score(rule: Rule, setting: Setting, trials: int) -> dict[str, float]:
    outcomes: Counter[tuple[bool, str]] = Counter()
    samples = []
    for trial in setting.trials(trials):
        linear = bend(trial.points, list(trial.work.values())) < setting.tolerance
        outcomes[linear, rule(trial)] += 1
        samples.append(trial.samples)
    straight = sum(count for (linear, _), count in outcomes.items() if linear)
    undecided = outcomes[True, "inconclusive"] + outcomes[False, "inconclusive"]
    return {
        "false alarms": outcomes[True, "fail"] / straight,
        "misses": outcomes[False, "pass"] / (len(samples) - straight),
        "undecided": undecided / len(samples),
        "samples": float(np.mean(samples)),
    }


def coverage(sources: Sequence[noise.Noise], trials: int) -> dict[str, float]:
    """How often each interval holds the truth, at the moment when sampling stops.

    Last comes how often a failure shows a bend interval that reaches inside the tolerance.
    """
    held: Counter[str] = Counter()
    setting = Setting(sources, SWEEPS[:1])
    cases = list(setting.trials(trials))
    for trial in cases:
        work = list(trial.work.values())
        slope, overhead = np.polyfit(trial.points, work, 1)
        verdict = check_scaling(trial.measure, trial.points, seed=trial.seed)
        assert verdict.bend
        for name, truth, interval in (
            ("slope", slope, verdict.slope_interval),
            ("overhead", overhead, verdict.overhead_interval),
            ("bend", bend(trial.points, work), verdict.bend.interval),
        ):
            held[name] += interval is None or interval[0] <= truth <= interval[1]
        least = verdict.bend.interval[0] if verdict.bend.interval else math.inf
        held["contradicted"] += verdict.outcome == "fail" and least < setting.tolerance
    return {name: count / len(cases) for name, count in held.items()}


def knee(size: float) -> Measure:
    """A curve whose cost per unit bends by this much at two thirds; concave if negative."""
    return lambda u: u + size / (1 - size) * max(0.0, u - 2 / 3)


def other_settings() -> dict[str, Setting]:
    traces = noise.recorded(100)
    return {
        "recorded, 8 points": Setting(traces, [range(10, 90, 10)]),
        "recorded, doubling points": Setting(traces, [(1, 2, 4, 8, 16, 32)]),
        "recorded, half is overhead": Setting(
            traces, curves=[lambda u: u + 1, lambda u: u * u + 1]
        ),
        "recorded, bends of 10% and 20%": Setting(traces, SWEEPS[:1], [knee(0.1), knee(0.2)]),
        "Gaussian 2%": Setting([noise.gaussian(0.02)]),
        "Gaussian 5%": Setting([noise.gaussian(0.05)]),
        "Gaussian 5%, a concave bend of 24%": Setting(
            [noise.gaussian(0.05)], SWEEPS[:1], [knee(0), knee(-0.24)]
        ),
        "Gaussian 1%, nine tenths is overhead": Setting(
            [noise.gaussian(0.01)], SWEEPS[:1], [lambda u: u + 10, lambda u: knee(0.3)(u) + 10]
        ),
        "Gaussian 15%": Setting([noise.gaussian(0.15)]),
        "Gaussian 0.3%, tolerance 2%": Setting(
            [noise.gaussian(0.003)], curves=[knee(0), knee(0.04)], tolerance=0.02
        ),
        "heavy tails": Setting([noise.heavy_tails]),
        "bursts": Setting([noise.bursts]),
        "interrupts": Setting([noise.interrupts]),
        "drift": Setting([noise.drift]),
        "coarse clock": Setting([noise.ticks]),
    }


def show(name: str, figures: dict[str, float]) -> None:
    cells = (f"{k} {v:.0f}" if k == "samples" else f"{k} {v:.2%}" for k, v in figures.items())
    print(f"{name}: {', '.join(cells)}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", default="rules", choices=["rules", "others", "coverage"])
    parser.add_argument("--trials", type=int, default=2800, help="for each line printed")
    parser.add_argument("--only", default="", help="of the others, those with this in their name")
    args = parser.parse_args()
    if args.part == "others":
        for name, setting in other_settings().items():
            if args.only in name:
                show(name, score(cyclecheck_rule, setting, args.trials))
        return 0
    if args.part == "coverage":
        for name, sources in (
            ("Gaussian 0.01%", [noise.gaussian(0.0001)]),
            ("Gaussian 1%", [noise.gaussian(0.01)]),
            ("Gaussian 5%", [noise.gaussian(0.05)]),
            ("heavy tails", [noise.heavy_tails]),
            ("recorded", noise.recorded(30, 300)),
        ):
            show(name, coverage(sources, args.trials))
        return 0
    show("goal", GOALS)
    peers = {"one sample": one_sample_rule, "median": median_rule, "big-O": big_o_rule}
    for name, rule in peers.items():
        show(name, score(rule, Setting(), args.trials))
    ours = score(cyclecheck_rule, Setting(), args.trials)
    show("cyclecheck", ours)
    return int(any(ours[key] > goal for key, goal in GOALS.items()))


if __name__ == "__main__":
    raise SystemExit(main())
