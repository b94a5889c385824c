"""Judge measurements made elsewhere: a CSV or TSV, a run's samples.csv, or a PopART log."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Iterator

from cyclecheck.errors import InputError

if TYPE_CHECKING:
    from cyclecheck.runs.result import Result

_SHAPES = ("constant", "linear", "nlogn", "quadratic", "cubic")
_MARKS = {"point": ".", "comma": ","}
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a text file of up to 128 MB")
    add("--x", metavar="COLUMN", help="the parameter that was swept")
    add("--y", metavar="COLUMN", help="the count, or any other cost")
    add("--by", metavar="COLUMN", action="append", default=[], help="judge each value on its own")
    add("--expect", choices=_SHAPES, type=str.lower, help="the shape (default: linear)")
    add("--tolerance", metavar="T", type=float, default=0.15, help="bend allowed (default: 0.15)")
    add("--decimal", choices=_MARKS, help="the decimal mark, where 1,234 could be read two ways")
    add("--plot", metavar="FILE", type=_plot_file, help="draw each series, as .png, .svg or .pdf")
    add("--json", action="store_true", help="print JSON in place of text")


def main(args: argparse.Namespace) -> int:
    from cyclecheck.runs.outside import read_series
    from cyclecheck.runs.outside_verdicts import judge_reading, summary, worst_outcome

    decimal = _MARKS.get(args.decimal)
    reading = read_series(args.file, x=args.x, y=args.y, by=args.by, decimal=decimal)
    results = judge_reading(reading, args.expect, args.tolerance)
    outcome = worst_outcome(results)
    plots = _save_plots(results, args.plot, bool(args.by)) if args.plot else [None] * len(results)

    if args.json:
        series = [{**summary(result), "plot": plot} for result, plot in zip(results, plots)]
        document = {"outcome": outcome, "series": series, "notes": reading.notes}
        print(json.dumps(document, indent=2, allow_nan=False))
    else:
        for result, plot in zip(results, plots):
            _say(*_description(result, plot))
        _say(*(f"note: {note}" for note in reading.notes))
        if len(results) > 1:
            passed = sum(result.outcome == "pass" for result in results)
            _say(f"{outcome}: {passed} of {len(results)} series pass")
    return _EXIT_CODES[outcome]


def _plot_file(name: str) -> Path:
    if Path(name).suffix.lower() not in _PLOT_SUFFIXES:
        raise argparse.ArgumentTypeError(f"{name!r} must end in {' or '.join(_PLOT_SUFFIXES)}")
    return Path(name)


def _save_plots(results: list[Result], path: Path, grouped: bool) -> list[str]:
    from cyclecheck.report.plots import save_plot

    paths = [path]
    if grouped or len(results) > 1:
        names = (f"{n}-{each.slug.rpartition('-')[0]}" for n, each in enumerate(results, start=1))
        paths = [path.with_name(f"{path.stem}-{name}{path.suffix}") for name in names]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for result, each in zip(results, paths):
            save_plot(result, each)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Change --plot.") from None
    return list(map(str, paths))


def _description(result: Result, plot: str | None) -> Iterator[str]:
    from cyclecheck.report import wording

    (claim,) = result.claims
    yield f"{result.outcome}: {result.headline(claim)} ({result.origin})"
    if claim.fit and claim.fit.shape != "constant":
        slope, overhead = map(wording.with_interval, result.estimates.values())
        yield f"  fit: {slope} per {wording.per(result, claim.fit)}, overhead {overhead}"
    yield from (f"  {line}" for line in claim.evidence)
    if plot:
        yield f"  plot: {plot}"


def _say(*lines: str) -> None:
    """Labels come from the file, and may hold what the terminal cannot show or would act on."""
    from cyclecheck.report.wording import printable

    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(printable(line).encode(encoding, "backslashreplace").decode(encoding))
