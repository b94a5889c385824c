"""Score `find_changes` on made-up histories, and list what it finds in recorded ones.

python benchmarks/change_trials.py [--trials N] [--seed N] [FILE.csv ...]

A file holds a run on each row, with the value in its last column. A `series` column splits it.

With 1,000 made-up histories of 60 runs for each kind of noise:

    Noise of 1%               Quiet, but flagged  A 2% step found  5% found on its first night
    Normal                    0.7%                95%              97%
    Heavy tails               3.6%                95%              96%
    In spells                 5.6%                47%              86%
    Growing from 0.5% to 2%   6.4%                76%              59%
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any, Callable

import numpy as np
import pandas as pd

from cyclecheck.scaling.changes import find_changes

Noise = Callable[[np.random.Generator, int], Any]


def spells(rng: np.random.Generator, runs: int) -> Any:
    """Each night keeps 0.6 of the last one's deviation."""
    return 0.8 * np.convolve(rng.standard_normal(runs + 19), 0.6 ** np.arange(20), "valid")


NOISES: dict[str, Noise] = {  # in percent
    "normal, 1%": lambda rng, runs: rng.standard_normal(runs),
    "one 20% spike": lambda rng, runs: rng.standard_normal(runs) + 20 * (np.arange(runs) == 9),
    "skewed": lambda rng, runs: rng.exponential(1, runs),
    "heavy tails": lambda rng, runs: rng.standard_t(3, runs) / np.sqrt(3),
    "growing, 0.5% to 2%": lambda rng, runs: rng.normal(0, np.linspace(0.5, 2, runs)),
    "in spells": spells,
    "coarse clock": lambda rng, runs: rng.normal(0, 0.4, runs).round(),
    "a fifth up to 1.9x": lambda rng, runs: (
        rng.standard_normal(runs) + rng.uniform(50, 90, runs) * (rng.random(runs) < 0.2)
    ),
}


def scores(noise: Noise, rng: np.random.Generator, trials: int) -> Any:
    night, hits = np.arange(60), np.zeros(5)
    for _ in range(trials):
        quiet, at = 100 + noise(rng, 60), rng.integers(15, 45)
        steps = [find_changes(quiet * (1 + size * (night >= at))) for size in (0.02, 0.05)]
        verdicts = [
            bool(find_changes(quiet)),
            bool(find_changes(100 + noise(rng, 365))),
            *(len(found) == 1 and abs(found[0] - at) <= 3 for found in steps),
            find_changes(quiet * (1 + 0.05 * (night == 59))) == [59],
        ]
        hits += np.array(verdicts)
    return hits / trials


def list_changes(path: Path) -> None:
    table = pd.read_csv(path)
    groups = table.groupby("series") if "series" in table else [(path.stem, table)]
    for name, rows in groups:
        print(f"{name}, {len(rows)} runs: {find_changes(rows.iloc[:, -1])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for path in args.files:
        list_changes(path)
    if not args.files:
        rng = np.random.default_rng(args.seed)
        columns = ("false, 60", "false, 365", "2% step", "5% step", "5% last")
        print(f"{'noise':22}", *(f"{name:>11}" for name in columns))
        for name, noise in NOISES.items():
            print(f"{name:22}", *(f"{share:11.1%}" for share in scores(noise, rng, args.trials)))


if __name__ == "__main__":
    main()
