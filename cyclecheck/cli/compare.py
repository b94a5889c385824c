"""Gate one run against another, or against a baseline file."""

from __future__ import annotations

import argparse

from cyclecheck.cli.arguments import add_folder_argument

_EXIT_CODES = {"ok": 0, "regressed": 1, "inconclusive": 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("before", metavar="A", help="a run, a baseline file, or last: B's own history")
    add("after", metavar="B", help="a run, a baseline file, or last: the newest run")
    add_folder_argument(parser)


def main(args: argparse.Namespace) -> int:
    from cyclecheck.report.gate import print_comparison
    from cyclecheck.runs.baseline.choice import compare

    comparison = compare(args.before, args.after, args.cycle_dir)
    print_comparison(comparison)
    return _EXIT_CODES[comparison.outcome]
