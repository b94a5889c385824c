"""The arguments that several commands share."""

from __future__ import annotations

import argparse
import math
import re
from pathlib import Path
from typing import Callable

from cyclecheck.clocks import NAMES
from cyclecheck.errors import InputError

EXIT_CODES = {"pass": 0, "measured": 0, "fail": 1, "inconclusive": 3}


def add_device_arguments(parser: argparse.ArgumentParser) -> None:
    """The plugin's options, here and below, under the same names."""
    add = parser.add_argument
    add(
        "--cycle-device",
        choices=("auto", "ipu", "host"),
        default="auto",
        help="auto takes the host only with no sign of an IPU (default: auto)",
    )
    add(
        "--cycle-clock",
        choices=("auto", *NAMES),
        default="auto",
        help="what counts on the host; auto takes the best that opens (default: auto)",
    )


def add_folder_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cycle-dir",
        metavar="DIR",
        type=lambda name: Path(name).expanduser(),
        default="reports",
        help="where run folders are kept (default: reports)",
    )


def add_measuring_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_arguments(parser)
    add_folder_argument(parser)
    add_wait_argument(parser)
    add_label_argument(parser, "a label to store with the run")


def add_wait_argument(parser: argparse.ArgumentParser) -> None:
    text = "how long to wait for a busy IPU (default: 600)"
    parser.add_argument("--cycle-wait", metavar="SECONDS", type=seconds, default=600.0, help=text)


def add_model_arguments(add: Callable[..., object]) -> None:
    add(
        "--shape",
        metavar="NAME=1x128",
        type=_named_sizes,
        action="append",
        help="the shape of an input, or the size of a symbolic dimension; may be repeated",
    )
    add("--inputs", metavar="FILE", type=Path, help="an .npz with one batch for any of the inputs")


def add_label_argument(parser: argparse.ArgumentParser, meaning: str) -> None:
    text = f"{meaning}; may be repeated"
    parser.add_argument(
        "--cycle-label", metavar="KEY=VALUE", action="append", default=[], help=text
    )


def add_judging_arguments(parser: argparse.ArgumentParser) -> None:
    """What is claimed, and how the verdict is printed. `expect` is None unless it is given."""
    add = parser.add_argument
    add(
        "--expect",
        metavar="SHAPE",
        type=shape,
        help="constant, linear, nlogn, quadratic, cubic, or a sum such as linear+quadratic "
        "(default: linear)",
    )
    add("--tolerance", metavar="T", type=float, default=0.15, help="bend allowed (default: 0.15)")
    add("--json", action="store_true", help="print JSON in place of text")


def shape(text: str) -> str:
    from cyclecheck.scaling.shapes import shape_of  # numpy is slow to load, and --help needs none

    try:
        return shape_of(text).name
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def seconds(text: str) -> float:
    value = float(text)
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number of seconds")
    return value


def points(text: str) -> list[float]:
    words = text.replace(",", " ").split()
    try:
        # A word such as 000 is the rest of a number that was written with a separator.
        if words and not any(re.match(r"0\d", word) for word in words):
            return [int(x) if x.is_integer() else x for x in map(float, words)]
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers, such as 1,2,4")


def _named_sizes(text: str) -> tuple[str, list[int]]:
    match = re.fullmatch(r"(.+)=(\d+(?:[xX,]\d+)*)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a name and sizes, such as ids=1x128")
    return match[1], sizes(match[2])


def sizes(text: str) -> list[int]:
    return [int(size) for size in re.findall(r"\d+", text)]
