"""Measure how an ONNX model, or the count that a command prints, scales."""

from __future__ import annotations

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cyclecheck.cli import arguments
from cyclecheck.errors import InputError

if TYPE_CHECKING:
    from cyclecheck.config import Config
    from cyclecheck.measure.standalone import Question
    from cyclecheck.measure.trial import Series

_BATCHES_PER_STEP = (1, 2, 4, 8)
_TIMEOUT_SECONDS = 3600
_MODEL_ONLY = ("batches_per_step", "replicas", "io_tiles", "shape", "inputs")
_COMMAND_ONLY = ("points", "pattern", "unit", "take", "timeout")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("model", nargs="?", type=Path, metavar="MODEL", help="an ONNX file")
    add("--command", dest="line", metavar="COMMAND", help="run with no shell; {x} is the point")

    add = parser.add_argument
    add("--config", metavar="FILE", type=Path, help="a Config in TOML, which the flags override")
    add("--name", help="what to call the series (default: the file's name, or the command)")
    add("--budget", metavar="SECONDS", type=arguments.seconds, help="the longest to sample for")
    arguments.add_judging_arguments(parser)

    add = parser.add_argument_group("for a model").add_argument
    add("--batches-per-step", metavar="N,N,N", type=_points, help="the points (default: 1,2,4,8)")
    add("--replicas", metavar="N", type=int, help="copies of the model, each on its own IPUs")
    add("--io-tiles", metavar="N", type=int, help="tiles of each IPU to set aside for IO")
    add(
        "--shape",
        metavar="NAME=1x128",
        type=_shape,
        action="append",
        help="the shape of an input, or the size of a symbolic dimension; may be repeated",
    )
    add("--inputs", metavar="FILE", type=Path, help="an .npz with one batch for any of the inputs")

    add = parser.add_argument_group("for a command").add_argument
    add("--points", metavar="X,X,X", type=_points, help="three or more values for {x}")
    add("--pattern", metavar="REGEX", help="its group is the count (default: the SDK's lines)")
    add("--unit", help="of the count (default: cycles, or count with --pattern)")
    add("--take", choices=("last", "sum"), help="what to do with several counts from one run")
    add("--timeout", metavar="SECONDS", type=arguments.seconds, help="for a run (default: 3600)")
    arguments.add_measuring_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from cyclecheck.config import Config
    from cyclecheck.measure.standalone import Question
    from cyclecheck.report.progress import progress_bar
    from cyclecheck.report.publish import check_writable, publish
    from cyclecheck.report.verdicts import print_verdicts
    from cyclecheck.runs.folder import parse_labels
    from cyclecheck.runs.result import Result

    _refuse_strays(args)
    labels = parse_labels(args.cycle_label)
    config = Config.load(args.config) if args.config else Config()
    points = args.points or args.batches_per_step or _BATCHES_PER_STEP
    question = Question(points, args.expect or "linear", args.tolerance, args.budget, args.name)
    check_writable(args.cycle_dir)
    with progress_bar():
        series = (_of_model if args.model else _of_command)(args, config, question)

    results = [Result.of_series(each, f"sweep {each.subject.label}") for each in series]
    page = publish(results, args.cycle_dir, ["cyclecheck", *sys.argv[1:]], labels)
    (judged,) = (result for result in results if result.claims)
    plot = page.parent / judged.plot_path
    advice = ["--budget SECONDS samples for longer"] if judged.outcome == "inconclusive" else []
    print_verdicts([judged], [plot], [*judged.origin.notes, *advice], page=page, as_json=args.json)
    return arguments.EXIT_CODES[judged.outcome]


def _of_model(args: argparse.Namespace, config: Config, question: Question) -> list[Series]:
    from cyclecheck.measure.device import choose_device
    from cyclecheck.measure.standalone import sweep_model
    from cyclecheck.workloads import Model

    flags = {"replicas": args.replicas, "io_tiles": args.io_tiles}
    config = replace(config, **{name: n for name, n in flags.items() if n is not None})
    model = Model(args.model, inputs=args.inputs, shapes=dict(args.shape or ()))
    device = choose_device(args.cycle_device, args.cycle_clock, args.cycle_wait)
    return sweep_model(model, config, device, question)


def _of_command(args: argparse.Namespace, config: Config, question: Question) -> list[Series]:
    from cyclecheck.measure.command import Command
    from cyclecheck.measure.printed import CountReader
    from cyclecheck.measure.standalone import sweep_command

    unit = args.unit or ("cycles" if args.pattern is None else "count")
    timeout = _TIMEOUT_SECONDS if args.timeout is None else args.timeout
    command = Command(args.line, CountReader(unit, args.pattern, args.take), timeout, config)
    return sweep_command(command, question)


def _refuse_strays(args: argparse.Namespace) -> None:
    """A flag that would do nothing is a mistake."""
    strays, owner = (_COMMAND_ONLY, "--command") if args.model else (_MODEL_ONLY, "an ONNX model")
    for name in strays:
        if getattr(args, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} is for {owner}. Leave it out.")
    if not args.model and not args.points:
        raise InputError("--command needs the values for {x}, as in --points 1,2,4.")


def _points(text: str) -> list[float]:
    words = text.replace(",", " ").split()
    try:
        # A word such as 000 is the rest of a number that was written with a separator.
        if words and not any(re.match(r"0\d", word) for word in words):
            return [int(x) if x.is_integer() else x for x in map(float, words)]
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers, such as 1,2,4")


def _shape(text: str) -> tuple[str, list[int]]:
    match = re.fullmatch(r"(.+)=(\d+(?:[xX,]\d+)*)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a name and sizes, such as ids=1x128")
    return match[1], [int(size) for size in re.findall(r"\d+", match[2])]
