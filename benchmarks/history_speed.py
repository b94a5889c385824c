"""Time `cyclecheck report` on a year of nightly runs of 200 series, and on ten times as many.

python benchmarks/history_speed.py [--runs N ...] [--series N] [--keep DIR]

The histories are made up. Each series is a sweep of 3 points and 8 rounds, with a claim and a
gate. Half are exact and half have 1% noise, and each steps about once in 100 nights.

On a shared 2-core AMD EPYC, a year of 200 series takes 6 to 9 s and 161 MB to report.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np

from cyclecheck.gate.entry import entry_of
from cyclecheck.gate.rule import judge
from cyclecheck.results.format import FORMAT, encode
from cyclecheck.results.origin import Origin
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import INFO, RESULTS, RunInfo, TestReport
from cyclecheck.scaling import check_scaling

FIRST_NIGHT = datetime(2026, 1, 1, 2, tzinfo=timezone.utc)
MOST_SECONDS, MOST_MEGABYTES, MOST_GROWTH = 15, 1000, 1.2
ORIGIN = Origin(
    "ipu",
    "ipu",
    "ipu-cycles",
    fingerprint={"architecture": "ipu2", "tiles": 1472, "ipus": 1},
    machine={"host": "pod-1", "device_id": 0, "driver": "1.2.1"},
    versions={"cyclecheck": "0.1.0", "python": "3.8.10", "popart": "3.3.0"},
    graph_digest="7b3e" * 16,
)


def first_lines(series: int, rng: np.random.Generator) -> list[dict[str, Any]]:
    verdict = check_scaling(lambda x: round(9e4 + 2e4 * x * rng.normal(1, 0.01)), [100, 200, 300])
    result = Result.of_verdict(verdict, name="model", parameter="batches_per_step", unit="")
    result = replace(result, origin=ORIGIN, rounds=(result.rounds * 8)[:8])
    result = replace(result, gate=judge(entry_of(result, "the run before"), entry_of(result)))
    tests = (f"suites/test_models.py::test_cycles_grow_linearly[{n}]" for n in range(series))
    return [json.loads(encode(replace(result, test=test, test_outcome="passed"))) for test in tests]


def write_history(parent: Path, runs: int, series: int) -> None:
    rng = np.random.default_rng(0)
    lines = first_lines(series, rng)
    tests = [TestReport(line["test"], "passed") for line in lines]
    levels, noise = np.tile([2e4, 9e4], (series, 1)), 0.01 * (np.arange(series)[:, None] % 2)
    for night in range(runs):
        started = FIRST_NIGHT + timedelta(days=night)
        folder = parent / f"{started:%Y%m%dT%H%M%SZ}-0000"
        folder.mkdir(parents=True)
        (folder / "index.html").touch()  # so that every dot of a trend has a page to link to
        commit = rng.bytes(20).hex()
        info = RunInfo(started.isoformat(), ["pytest"], commit, finished=True, tests=tests)
        (folder / INFO).write_text(json.dumps({"format": FORMAT, **asdict(info)}))
        levels *= np.where(rng.random((series, 1)) < 0.01, rng.normal(1, 0.04, (series, 2)), 1)
        for line, values in zip(lines, (levels * rng.normal(1, noise, levels.shape)).tolist()):
            for name, value in zip(("slope", "overhead"), values):
                interval = [value * 0.999, value * 1.001]
                line["estimates"][name] = {"value": value, "interval": interval}
                line["fit"][name] = value
            line["fit"]["counts"] = [values[1] + values[0] * x for x in line["fit"]["points"]]
        (folder / RESULTS).write_text("".join(json.dumps(line) + "\n" for line in lines))


def time_report(parent: Path) -> tuple[float, float, float]:
    """Seconds on the wall, seconds on a CPU, and peak megabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "cyclecheck", "report", str(parent)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as report:
        _, status, usage = os.wait4(report.pid, 0)
    if status:
        raise SystemExit("cyclecheck report failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs="+", default=[365, 3650])
    parser.add_argument("--series", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="leave the histories and their sites here")
    args = parser.parse_args()
    figures = []
    for runs in args.runs:
        with tempfile.TemporaryDirectory() as scratch:
            parent = (args.keep or Path(scratch)) / str(runs)
            write_history(parent, runs, args.series)
            wall, cpu, megabytes = time_report(parent)
        print(f"{runs} runs: {wall:.1f} s ({cpu:.1f} s of CPU), {megabytes:.0f} MB", flush=True)
        figures.append((wall, megabytes))
    seconds, megabytes = figures[0]
    growth = figures[-1][0] / seconds / (args.runs[-1] / args.runs[0])
    met = seconds <= MOST_SECONDS and megabytes <= MOST_MEGABYTES and growth <= MOST_GROWTH
    print("the goals are", "met" if met else "missed")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
