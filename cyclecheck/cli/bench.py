"""Measure what one repeat of each PyTorch operator in a list of cases costs."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Mapping, Sequence

from cyclecheck.cli import arguments

if TYPE_CHECKING:
    from cyclecheck.results.result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="cases in TOML (default: shipped ones)")
    add_rate_argument(parser)
    add("--tolerance", metavar="T", type=float, default=0.15, help="bend allowed (default: 0.15)")
    add("--budget", metavar="SECONDS", type=arguments.seconds, help="the longest to sample a case")
    arguments.add_measuring_arguments(parser)


def add_rate_argument(parser: argparse.ArgumentParser) -> None:
    text = "the clock's rate (default: ask the IPU)"
    parser.add_argument("--clock-mhz", metavar="MHZ", type=_rate, help=text)


def main(args: argparse.Namespace) -> int:
    from cyclecheck.devices.choice import choose_device
    from cyclecheck.operators.cases import read_cases
    from cyclecheck.operators.costs import measure_case
    from cyclecheck.report.run.publish import check_writable
    from cyclecheck.report.terminal.progress import progress_bar
    from cyclecheck.report.terminal.verdicts import worst_outcome
    from cyclecheck.runs.folder import parse_labels
    from cyclecheck.scaling import Budget
    from cyclecheck.scaling.decision import check_tolerance

    labels = parse_labels(args.cycle_label)
    check_tolerance(args.tolerance)
    check_writable(args.cycle_dir)
    # Before the cases: popart must be loaded before a user's operator imports onnx.
    device = choose_device(args.cycle_device, args.cycle_clock, args.cycle_wait)
    cases = read_cases(args.files)
    budget = Budget() if args.budget is None else Budget(seconds=args.budget)
    results = []
    try:
        with progress_bar():
            for case in cases:
                results.append(measure_case(case, device, args.tolerance, budget, args.clock_mhz))
    finally:  # a case that cannot run does not cost those before it
        if results:
            _report(results, args.cycle_dir, labels)
    return arguments.EXIT_CODES[worst_outcome(results)]


def _report(results: Sequence[Result], parent: Path, labels: Mapping[str, str]) -> None:
    from cyclecheck.operators.table import print_table, write_table
    from cyclecheck.report.run.publish import publish

    page = publish(results, parent, ["cyclecheck", *sys.argv[1:]], labels)
    write_table(results, page.parent)
    print_table(results, page)


def _rate(text: str) -> float:
    try:
        if 1 <= float(text) < 100_000:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a rate in MHz, such as 1850")
