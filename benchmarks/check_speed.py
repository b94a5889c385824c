"""Time `cyclecheck check`, start to finish, on a million rows and on files it must refuse.

python benchmarks/check_speed.py

On a shared 2-core AMD EPYC with Python 3.11, a million rows take 5 to 14 CPU seconds.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 1_000_000
SLOPE = 1200


def sweep(points: int) -> pd.DataFrame:
    x = 100 * (1 + np.arange(ROWS) % points)
    noise = np.random.default_rng(0).lognormal(0, 0.002, ROWS)
    return pd.DataFrame({"n": x, "cycles": ((9000 + SLOPE * x) * noise).round(1)})


def report(name: str, path: Path, *options: str) -> None:
    command = [sys.executable, "-m", "cyclecheck", "check", str(path), "--json", *options]
    start = os.times()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = sum(os.times()[2:4]) - sum(start[2:4])  # of CPU, which a busy machine distorts less
    answer = done.stderr.strip().replace(str(path), "FILE")
    if done.stdout:
        document = json.loads(done.stdout)
        answer = f"{document['outcome']}, slope {document['series'][0]['slope']:.1f} of {SLOPE}"
    print(f"{name:26}{path.stat().st_size / 1e6:5.0f} MB{seconds:6.1f} s  {answer}", flush=True)


def main(path: Path) -> None:
    rows = sweep(points=10)
    rows.to_csv(path, index=False)
    report("10 points", path)

    sweep(points=ROWS).to_csv(path, index=False)
    report("a million points", path)

    rows.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16")
    report("UTF-16, decimal commas", path)

    rounds = np.arange(ROWS) // 10
    rows.assign(kernel=rounds % 100).to_csv(path, index=False)
    report("100 series", path, "--by", "kernel")

    names = [f"sort{n // 10 % 100}/{x}" for n, x in enumerate(rows.n)]
    rows.assign(name=names, cycles=rows.cycles.astype(str) + " ns").to_csv(path, index=False)
    report("points in labels, units", path)

    labels = {"series": "sin_chain-8c21", "parameter": "size", "counter": "outer"}
    ours = rows.rename(columns={"n": "x", "cycles": "value"})
    ours.assign(**labels, round=rounds, unit="ns", device="host").to_csv(path, index=False)
    report("samples.csv", path)

    path.write_text("".join(f"BPS:  {n}  Cycles:  {y:.0f}\n" for n, y in zip(rows.n, rows.cycles)))
    report("PopART log", path)

    path.write_text("[" * 100_000_000)
    report("nested too deep", path)

    path.write_bytes(np.random.default_rng(0).bytes(100_000_000))
    report("not text", path)

    with path.open("wb") as file:
        file.truncate(2_000_000_000)
    report("too large", path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "sweep.csv")
