"""What inventories add to a run without --cycle-profile.

    python benchmarks/profile_overhead.py EARLIER_CHECKOUT

The same gated tests, with fixed numbers of samples, run in turns from this checkout and from one
that keeps no inventory. The lowest CPU time of each is compared.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS, GOAL = 7, 0.03
TESTS = """
import pathlib, onnx, pytest
from cyclecheck import workloads

LIGHT = pathlib.Path(onnx.__file__).parent / "backend/test/data/light"

@pytest.mark.parametrize("model", [workloads.encoder, LIGHT / "light_squeezenet.onnx"])
def test_sweep(cycle_sweep, model):
    cycle_sweep(model, batches_per_step=[1, 2, 4]).measure()

def test_session(cycle_session):
    cycle_session(LIGHT / "light_resnet50.onnx").run()
"""


def cpu_seconds(checkout: Path, folder: Path) -> float:
    folder.mkdir(exist_ok=True)
    (folder / "test_models.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "--cycle-device=host", "--cycle-baseline=last"]
    environment, before = {**os.environ, "PYTHONPATH": str(checkout)}, os.times()
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def main(earlier: str) -> int:
    checkouts = {"before": Path(earlier).resolve(), "now": Path(__file__).resolve().parent.parent}
    with tempfile.TemporaryDirectory() as scratch:
        turns = [
            [cpu_seconds(path, Path(scratch, name)) for name, path in checkouts.items()]
            for _ in range(RUNS)
        ]
    before, now = map(min, zip(*turns))
    print(f"{before:.2f} s before and {now:.2f} s now: {now / before - 1:+.1%}")
    return int(now > (1 + GOAL) * before)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
