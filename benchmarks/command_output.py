"""Time `cyclecheck sweep --command` on one run that prints a lot, and take its peak memory.

python benchmarks/command_output.py

On a shared 2-core AMD EPYC with Python 3.11, a log is read at 200 to 800 MB a CPU second, and 1 GB
of it adds under 1 MB of memory.
"""

from __future__ import annotations

import resource
import shlex
import time

from cyclecheck import Config
from cyclecheck.sources.command import Command, CommandSource
from cyclecheck.sources.parse_output import CountReader

LOG = "yes '12:00:01.123 popart:devicex [debug] step 17 of 400, loss 0.25'"
NO_NEWLINE = "cat /dev/zero"
MOST_GROWTH_MB = 20


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def report(name: str, prints: str, megabytes: int, pattern: str | None = None) -> None:
    script = f"{prints} | head -c {megabytes}000000; echo; echo Cycle count: {{x}} cycles"
    reader = CountReader(pattern=pattern, take="last")
    source = CommandSource(Command(f"sh -c {shlex.quote(script)}", reader, 600, Config()), 1234)
    start = time.process_time()
    count = source.sample()["outer"]
    speed = megabytes / (time.process_time() - start)
    assert count == 1234
    print(f"{name:34}{megabytes:5} MB{speed:6.0f} MB a CPU second, peak {peak_mb():.0f} MB")


def main() -> None:
    before = peak_mb()
    print(f"{before:.0f} MB before any output")
    report("log lines", LOG, 1000)
    report("log lines, with --pattern", LOG, 1000, r"(\S+)\s+cycles")
    report("log lines, --pattern with no word", LOG, 50, r": (\d+) \w+$")
    report("no newline", NO_NEWLINE, 1000)
    report("a count on every line", "yes 'Cycle count: 1234567'", 5)
    if peak_mb() - before > MOST_GROWTH_MB:
        raise SystemExit(f"Memory grew by more than {MOST_GROWTH_MB} MB.")


if __name__ == "__main__":
    main()
