"""Gate one run against another, or against a baseline file."""

from __future__ import annotations

import argparse
import json
import sys

from cyclecheck.cli.arguments import add_folder_argument, add_label_argument

_EXIT_CODES = {"ok": 0, "regressed": 1, "inconclusive": 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("before", metavar="A", help="a run, a baseline file, or last: B's own history")
    add("after", metavar="B", help="a run, a baseline file, or last: the newest run")
    add("--json", action="store_true", help="print JSON in place of text")
    add_folder_argument(parser)
    add_label_argument(parser, "the newest run means the newest with this label")


def main(args: argparse.Namespace) -> int:
    from cyclecheck.gate.baseline import compare
    from cyclecheck.report.terminal.comparison import comparison_data, comparison_lines
    from cyclecheck.report.terminal.text import print_lines
    from cyclecheck.runs.folder import parse_labels

    comparison = compare(args.before, args.after, args.cycle_dir, parse_labels(args.cycle_label))
    if args.json:
        print(json.dumps(comparison_data(comparison), indent=2, allow_nan=False))
        for warning in comparison.warnings:
            print(warning, file=sys.stderr)
    else:
        print_lines(comparison_lines(comparison))
    return _EXIT_CODES[comparison.outcome]
