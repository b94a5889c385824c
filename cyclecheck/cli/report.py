"""Draw the history of a folder of runs: what changed last night, and each series' trend."""

from __future__ import annotations

import argparse
import os
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = "a folder of runs, or one run (default: reports)"
    parser.add_argument("dir", type=Path, nargs="?", default="reports", metavar="DIR", help=meaning)


def main(args: argparse.Namespace) -> int:
    from cyclecheck.report.site.pages import report_on
    from cyclecheck.report.terminal.text import print_lines

    step_summary = os.environ.get("GITHUB_STEP_SUMMARY")
    print_lines(report_on(args.dir, Path(step_summary) if step_summary else None))
    return 0
