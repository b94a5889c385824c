"""Find the settings that give an ONNX model the most throughput within limits."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cyclecheck.cli import arguments, bench, model_settings
from cyclecheck.errors import InputError

if TYPE_CHECKING:
    from cyclecheck.measure.tuning import Tuning

_MOST_ROWS = 10  # of the best settings; the page has them all


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="an ONNX file")
    model_settings.add_arguments(
        add, "the values to try for a Config field or a dimension; may be repeated"
    )
    add("--max-latency", metavar="TIME", help="the longest that a step may take, such as 5ms")
    add("--max-memory", metavar="SIZE", help="of the fullest tile, or on the host in all")
    add("--exhaustive", action="store_true", help="try every setting")
    add("--save", metavar="FILE", type=Path, help="write the winner's Config, in TOML")
    add("--json", action="store_true", help="print JSON in place of text")
    add("--config", metavar="FILE", type=Path, help="a Config in TOML, which the flags override")
    add("--name", help="what to call the series (default: the file's name)")
    add("--cycle-memory", action="store_true", help="on the host, measure memory with no limit")
    bench.add_rate_argument(parser)
    arguments.add_measuring_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from cyclecheck.frameworks.config import Config
    from cyclecheck.measure.tuning import Tuning, clock_for, limits_of
    from cyclecheck.report.run.publish import check_writable, publish
    from cyclecheck.report.terminal.progress import progress_bar
    from cyclecheck.runs.folder import parse_labels

    if not args.vary:
        raise InputError("Give the values to try, as in --vary batch=1,2,4,8.")
    limits, labels = limits_of(args.max_latency, args.max_memory), parse_labels(args.cycle_label)
    config = Config.load(args.config) if args.config else Config()
    check_writable(args.cycle_dir)
    if args.save and (args.save.is_dir() or not args.save.parent.is_dir()):
        raise InputError(f"Cannot write {args.save}. Give --save a file in a folder that exists.")
    clock = clock_for(args.cycle_clock, limits)
    with progress_bar(), model_settings.job_of(args, config, clock, {}) as job:
        tuning = Tuning(
            job,
            dict(args.vary),
            limits,
            exhaustive=args.exhaustive,
            folder=args.cycle_dir,
            test=f"tune {job.label}",
            clock_mhz=args.clock_mhz,
        )
        tuning.close()

    results, command = tuning.results(), ["cyclecheck", *sys.argv[1:]]
    page = publish(results, args.cycle_dir, command, labels) if results else None
    _print(tuning, page, as_json=args.json)
    if tuning.record.best is None:
        return 1
    if args.save:
        _save(tuning, job.base.arguments_among(tuning.best), args.save)
    return 0


def _print(tuning: Tuning, page: Path | None, *, as_json: bool) -> None:
    from cyclecheck.report.terminal.text import print_lines
    from cyclecheck.report.words import tuning as words
    from cyclecheck.report.words.wording import caveats
    from cyclecheck.results.text import aligned

    record = tuning.record
    if as_json:
        document = {
            "best": tuning.best if record.best else None,
            "settings": record.table(),
            "ties": list(map(record.values, record.ties)),
            "answer": words.answer(record),
            "unit": record.unit,
            "device": "host" if record.on_host else "ipu",
            "report": page and str(page),
        }
        print(json.dumps(document, indent=2, allow_nan=False))
        return
    table, shown = words.table(record), min(len(record.ranked()), _MOST_ROWS)
    lines = [*aligned([table.header, *table.rows[:shown]]), ""] if shown else []
    lines += words.answer(record)
    print_lines([*lines, *caveats(tuning.results()), *([f"report: {page}"] if page else [])])


def _save(tuning: Tuning, dimensions: list[str], path: Path) -> None:
    """Comments give what a Config cannot: a dimension's size, and which values are no advice."""
    from cyclecheck.config.toml import toml_of

    notes = ""
    if dimensions:
        shapes = {name: tuning.best[name] for name in dimensions}
        notes += f"# The best with these shapes: {json.dumps(shapes)}\n"
    if unsearched := tuning.record.unsearched:
        notes += f"# Not searched, having no effect on the host: {json.dumps(unsearched)}\n"
    try:
        path.write_text(notes + toml_of(tuning.config), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Change --save.") from None
