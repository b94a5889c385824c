"""Time a run's use of `last` as its history grows, with a regression that is never accepted.

python benchmarks/gate_history.py
"""

from __future__ import annotations

import os
import tempfile
import time
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from cyclecheck import check_scaling
from cyclecheck.gate.baseline import open_baseline
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import INFO, RESULTS
from cyclecheck.runs.writer import RunWriter

SERIES = 200


def night(slope: float) -> list[Result]:
    verdict = check_scaling(lambda x: 5000 + slope * x, [100, 200, 300], seed=0)
    result = Result.of_verdict(verdict, name="model", parameter="steps", unit="cycles")
    return [replace(result, test=f"test_{number}") for number in range(SERIES)]


def written(parent: Path, results: list[Result]) -> Path:
    writer = RunWriter.create(parent, ["pytest"])
    writer.append(results)
    return writer.close().folder


def add_copy(run: Path, history: Path, day: int) -> None:
    folder = history / f"{datetime(2010, 1, 1) + timedelta(day):%Y%m%dT%H%M%SZ}-0000"
    folder.mkdir(parents=True)
    for name in (INFO, RESULTS):
        os.link(run / name, folder / name)


def seconds_to_gate(history: Path, results: list[Result]) -> float:
    start = time.process_time()
    tonight = max(history.iterdir())
    baseline = open_baseline("last", history, {}, exclude=tonight)
    assert all(baseline.gate(result).outcome == "regressed" for result in results)
    baseline.note_in(tonight)
    return time.process_time() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        history, slow = Path(scratch, "history"), night(1050)
        good, bad = (written(Path(scratch), results) for results in (night(1000), slow))
        for day in range(3650):
            add_copy(bad if day else good, history, day)
            if day + 1 in (4, 35, 364, 3649):
                print(f"catching up on nights with no gate: {seconds_to_gate(history, slow):.2f} s")
            elif day + 1 in (5, 36, 365, 3650):
                print(f"{day + 1} runs of {SERIES} series: {seconds_to_gate(history, slow):.2f} s")


if __name__ == "__main__":
    main()
