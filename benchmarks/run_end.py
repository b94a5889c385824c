"""Time the end of a run of 2,000 gated sweeps, and weigh its page.

python benchmarks/run_end.py [SWEEPS]

The counts are made up. They are tried as one family and as many, and with all of them regressed.

On a shared 2-core AMD EPYC, each ends in under a minute, with a page of under 10 MB.
"""

from __future__ import annotations

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from cyclecheck import check_scaling
from cyclecheck.gate.baseline import Baseline
from cyclecheck.gate.entry import entry_of
from cyclecheck.report.run.page import write_report
from cyclecheck.report.terminal.closing import closing_lines
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.origin import Origin
from cyclecheck.results.result import Result
from cyclecheck.runs.writer import RunWriter

MOST_SECONDS, MOST_MEGABYTES = 60, 10
IPU = Origin("ipu", "ipu", "ipu-cycles", {"architecture": "ipu2", "tiles": 1472, "ipus": 1})


def sweep(number: int, families: int, rise: float) -> Result:
    width = 64 + number // families
    verdict = check_scaling(lambda x: (5000 + 100 * width * x) * (1 + rise), [1, 4, 16], seed=0)
    subject = SeriesId("model", arguments={"width": width}, parameter="batches_per_step")
    test = f"tests/test_models.py::test_model_{number % families}[width={width}]"
    return Result.of_rounds(subject, IPU, verdict.rounds, [verdict.require()], test=test)


def end_of_a_run(sweeps: int, families: int, rise: float) -> tuple[float, float]:
    """Seconds, and the megabytes of the page."""
    baseline = Baseline([entry_of(sweep(n, families, 0), "before") for n in range(sweeps)], {})
    results = [sweep(number, families, rise) for number in range(sweeps)]
    outcome = "failed" if rise else "passed"
    with tempfile.TemporaryDirectory() as scratch:
        writer = RunWriter.create(Path(scratch), ["pytest"])
        writer.append([replace(r, gate=baseline.gate(r), test_outcome=outcome) for r in results])
        start = time.perf_counter()
        run = writer.close()
        page = write_report(run)
        closing_lines(run.results, [], [], verbose=False)
        return time.perf_counter() - start, page.stat().st_size / 1e6


def main(sweeps: int = 2000) -> int:
    met = True
    for families, rise in ((1, 0), (sweeps // 4, 0), (sweeps // 4, 0.05)):
        seconds, megabytes = end_of_a_run(sweeps, families, rise)
        state = "all regressed" if rise else "all ok"
        print(
            f"{sweeps} sweeps in {families} test(s), {state}: {seconds:.1f} s, {megabytes:.1f} MB"
        )
        met = met and seconds < MOST_SECONDS and megabytes < MOST_MEGABYTES
    print("the goals are", "met" if met else "missed")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
