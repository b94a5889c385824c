"""Judge measurements made elsewhere: a table, a benchmark tool's JSON, or a PopART log."""

from __future__ import annotations

import argparse
from pathlib import Path

from cyclecheck.cli.arguments import EXIT_CODES, add_judging_arguments
from cyclecheck.errors import InputError
from cyclecheck.numbers import MARKS

_SHOWN_REFUSALS = 5
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a text file of up to 128 MB")
    add("--x", metavar="COLUMN", help="the parameter that was swept")
    add("--y", metavar="COLUMN", help="the count, or any other cost")
    add("--by", metavar="COLUMN", action="append", default=[], help="judge each value on its own")
    add("--decimal", choices=MARKS, help="the decimal mark, where 1,234 could be read two ways")
    add("--plot", metavar="FILE", type=_plot_file, help="draw each series, as .png, .svg or .pdf")
    add_judging_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from cyclecheck.importers.reader import read_series
    from cyclecheck.importers.verdicts import judge_reading
    from cyclecheck.report.terminal.verdicts import print_verdicts, save_plots, worst_outcome

    decimal = MARKS.get(args.decimal)
    reading = read_series(args.file, x=args.x, y=args.y, by=args.by, decimal=decimal)
    results, refusals = judge_reading(reading, args.expect, args.tolerance)
    # JSON has one outcome for the whole file, which must not say "pass" of a part.
    shown = bool(results) and not (refusals and args.json)
    if shown:
        plots = save_plots(results, args.plot, numbered=bool(args.by)) if args.plot else []
        print_verdicts(results, plots, reading.notes, as_json=args.json)
    if refusals:
        total = len(results) + len(refusals)
        counted = [f"{len(refusals)} of {total} series cannot be judged."] if total > 1 else []
        notes = [] if shown else [f"Note: {note}" for note in reading.notes]
        raise InputError(" ".join([f"{args.file}:", *counted, *refusals[:_SHOWN_REFUSALS], *notes]))
    return EXIT_CODES[worst_outcome(results)]


def _plot_file(name: str) -> Path:
    if Path(name).suffix.lower() not in _PLOT_SUFFIXES:
        raise argparse.ArgumentTypeError(f"{name!r} must end in {' or '.join(_PLOT_SUFFIXES)}")
    return Path(name)
