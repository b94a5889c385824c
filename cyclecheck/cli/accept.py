"""Make a run the baseline, regressions and all."""

from __future__ import annotations

import argparse
from pathlib import Path

from cyclecheck.cli.arguments import add_folder_argument, add_label_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run's name or path, or last for the newest")
    add("-k", metavar="EXPR", default="", help="only the series whose names match, as in pytest")
    add("--to", metavar="FILE", type=Path, help="merge into this baseline file, and not into last")
    add_folder_argument(parser)
    add_label_argument(parser, "the newest run means the newest with this label")


def main(args: argparse.Namespace) -> int:
    from cyclecheck.gate.accept import accept
    from cyclecheck.report.terminal.gate import acceptance_lines
    from cyclecheck.report.terminal.text import print_lines
    from cyclecheck.runs.folder import parse_labels

    file = args.to and args.to.expanduser()
    accepted = accept(args.run, args.cycle_dir, args.k, file, parse_labels(args.cycle_label))
    print_lines(acceptance_lines(accepted, file))
    return 0
