"""Measure how an ONNX model, or the count that a command prints, scales."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Sequence

from cyclecheck.cli import arguments, bench, sweep_command, sweep_model
from cyclecheck.errors import InputError

if TYPE_CHECKING:
    from cyclecheck.results.failure import Failure
    from cyclecheck.results.result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("model", nargs="?", type=Path, metavar="MODEL", help="an ONNX file")
    add("--command", dest="line", metavar="COMMAND", help="run with no shell; {x} is the point")

    add = parser.add_argument
    add("--config", metavar="FILE", type=Path, help="a Config in TOML, which the flags override")
    add("--name", help="what to call the series (default: the file's name, or the command)")
    add("--budget", metavar="SECONDS", type=arguments.seconds, help="the longest to sample for")
    arguments.add_judging_arguments(parser)
    bench.add_rate_argument(parser)
    sweep_model.add_arguments(parser)
    sweep_command.add_arguments(parser)
    arguments.add_measuring_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from cyclecheck.frameworks.config import Config
    from cyclecheck.measure.request import SweepRequest
    from cyclecheck.report.run.publish import check_writable, publish
    from cyclecheck.report.terminal.progress import progress_bar
    from cyclecheck.report.terminal.verdicts import worst_outcome
    from cyclecheck.report.words.failures import failure_lines
    from cyclecheck.runs.folder import parse_labels

    _refuse_strays(args)
    labels = parse_labels(args.cycle_label)
    config = Config.load(args.config) if args.config else Config()
    points = args.points or sweep_model.points(args)
    expect = args.expect or sweep_model.usual_shape(args)
    request = SweepRequest(points, expect, args.tolerance, args.budget, args.name)
    check_writable(args.cycle_dir)
    with progress_bar():
        swept = (sweep_model if args.model else sweep_command).measure(args, config, request)

    results = [each.at_rate(args.clock_mhz) for each in swept.results]
    problems = failure_lines(swept.failures)
    if not results:
        reasons = {failure.reason for failure in swept.failures}
        raise InputError("\n".join(problems if len(reasons) > 1 else reasons))
    command = ["cyclecheck", *sys.argv[1:]]
    page = publish(results, args.cycle_dir, command, labels, problems, swept.failures)
    _print(results, swept.failures, page, args)
    if problems:
        raise InputError("\n  ".join(["not every setting was measured.", *problems]))
    return arguments.EXIT_CODES[worst_outcome(each for each in results if each.claims)]


def _print(
    results: Sequence[Result], failures: Sequence[Failure], page: Path, args: argparse.Namespace
) -> None:
    from cyclecheck.report.terminal.sweep import print_sweep

    notes = list(dict.fromkeys(note for result in results for note in result.origin.notes))
    if any(result.outcome == "inconclusive" for result in results):
        notes.append("--budget SECONDS samples for longer")
    if args.clock_mhz and "clock_mhz" not in results[0].origin.machine:
        notes.append(f"--clock-mhz is an IPU's rate, and is not used for {results[0].origin.unit}")
    print_sweep(results, failures, notes, page, as_json=args.json)


def _refuse_strays(args: argparse.Namespace) -> None:
    """A flag that would do nothing is a mistake."""
    strays, owner = (
        (sweep_command.FLAGS, "--command") if args.model else (sweep_model.FLAGS, "an ONNX model")
    )
    for name in strays:
        if getattr(args, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} is for {owner}. Leave it out.")
    if not args.model and not args.points:
        raise InputError("--command needs the values for {x}, as in --points 1,2,4.")
