"""How long three profiled sweeps take on the instructions clock, against an earlier checkout.

    python benchmarks/instruction_speed.py EARLIER_CHECKOUT [TURNS]

The sweeps are of the built-in encoder with 1 to 3 layers. The two checkouts take turns, and the
medians are compared. The goal is half of the CPU time of 0b1b135. On a shared machine, the wall
also shows what else was running.

On a shared 2-core AMD EPYC, with Valgrind 3.27, the seconds of CPU are:

    Starting Valgrind, up to a graph's first count            6
    The three profiled sweeps                                 31
    all-MiniLM-L6-v2, at 1, 2 and 3 batches of 128 tokens     57
    The bundled suites                                        73
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

GOAL = 0.5
TESTS = """
from functools import partial
import pytest
from cyclecheck import workloads

@pytest.mark.parametrize("layers", [1, 2, 3])
def test_encoder(cycle_sweep, layers):
    sweep = cycle_sweep(partial(workloads.encoder, layers=layers), batches_per_step=[1, 4, 16])
    sweep.measure()
    assert sweep.results()[0].profiles
"""


class Seconds(NamedTuple):
    cpu: float
    wall: float

    def __str__(self) -> str:
        return f"{self.cpu:.1f} s of CPU in {self.wall:.1f} s"


def run_sweeps(checkout: Path, scratch: Path, clock: str) -> Seconds:
    environment = {
        **os.environ,
        "PYTHONPATH": str(checkout),
        # Each has its bytecode cached, as an installed copy does.
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
    }
    command = [sys.executable, "-m", "pytest", "--cycle-device=host", "--cycle-profile"]
    before, started = os.times(), time.monotonic()
    subprocess.run(
        [*command, f"--cycle-clock={clock}"],
        cwd=scratch,
        env=environment,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return Seconds(sum(os.times()[2:4]) - sum(before[2:4]), time.monotonic() - started)


def main(earlier: str, turns: str = "3") -> int:
    checkouts = {"before": Path(earlier).resolve(), "now": Path(__file__).resolve().parent.parent}
    taken: dict[str, list[Seconds]] = {name: [] for name in checkouts}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "test_encoder.py").write_text(TESTS)
        for checkout in checkouts.values():
            run_sweeps(checkout, scratch, "cpu-time")  # to write the bytecode
        for _ in range(int(turns)):
            for name, checkout in checkouts.items():
                taken[name].append(run_sweeps(checkout, scratch, "instructions"))
                print(f"{name}: {taken[name][-1]}", flush=True)
    before, now = (Seconds(*map(statistics.median, zip(*each))) for each in taken.values())
    print(f"medians: {before} before, and {now} now")
    cpu, wall = now.cpu / before.cpu, now.wall / before.wall
    print(f"that is {cpu:.0%} of the CPU time, and {wall:.0%} of the wall")
    return int(cpu > GOAL)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
