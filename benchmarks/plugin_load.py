"""What the installed plugin adds to `pytest --collect-only` in a project that does not use it."""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

MOST_MILLISECONDS = 20


def collect_ms(project: str, *options: str) -> float:
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", *options]
    started = time.perf_counter()
    subprocess.run(command, cwd=project, check=True, stdout=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - started)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=100)
    pairs = parser.parse_args().pairs
    metadata.version("cyclecheck")  # raises unless it is installed, when both sides would be alike
    with tempfile.TemporaryDirectory() as project:
        Path(project, "test_other.py").write_text("def test_other(): pass\n")
        added = [
            collect_ms(project) - collect_ms(project, "-p", "no:cyclecheck.plugin")
            for _ in range(pairs)
        ]
    median = statistics.median(added)
    print(f"adds {median:.1f} ms, the median of {pairs} pairs; the goal is {MOST_MILLISECONDS}")
    return int(median >= MOST_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main())
