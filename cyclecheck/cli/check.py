"""Judge measurements made elsewhere: a CSV or TSV, a run's samples.csv, or a PopART log."""

from __future__ import annotations

import argparse
from pathlib import Path

from cyclecheck.cli.arguments import EXIT_CODES, add_judging_arguments

_MARKS = {"point": ".", "comma": ","}
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a text file of up to 128 MB")
    add("--x", metavar="COLUMN", help="the parameter that was swept")
    add("--y", metavar="COLUMN", help="the count, or any other cost")
    add("--by", metavar="COLUMN", action="append", default=[], help="judge each value on its own")
    add("--decimal", choices=_MARKS, help="the decimal mark, where 1,234 could be read two ways")
    add("--plot", metavar="FILE", type=_plot_file, help="draw each series, as .png, .svg or .pdf")
    add_judging_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from cyclecheck.report.verdicts import print_verdicts, save_plots, worst_outcome
    from cyclecheck.runs.outside.reader import read_series
    from cyclecheck.runs.outside.verdicts import judge_reading

    decimal = _MARKS.get(args.decimal)
    reading = read_series(args.file, x=args.x, y=args.y, by=args.by, decimal=decimal)
    results = judge_reading(reading, args.expect, args.tolerance)
    plots = save_plots(results, args.plot, numbered=bool(args.by)) if args.plot else []
    print_verdicts(results, plots, reading.notes, as_json=args.json)
    return EXIT_CODES[worst_outcome(results)]


def _plot_file(name: str) -> Path:
    if Path(name).suffix.lower() not in _PLOT_SUFFIXES:
        raise argparse.ArgumentTypeError(f"{name!r} must end in {' or '.join(_PLOT_SUFFIXES)}")
    return Path(name)
