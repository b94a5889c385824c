"""The arguments that several commands share."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from cyclecheck.clocks import NAMES

EXIT_CODES = {"pass": 0, "measured": 0, "fail": 1, "inconclusive": 3}
SHAPES = ("constant", "linear", "nlogn", "quadratic", "cubic")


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
    add = parser.add_argument
    add(
        "--cycle-wait",
        metavar="SECONDS",
        type=seconds,
        default=600.0,
        help="how long to wait for a busy IPU (default: 600)",
    )
    add_label_argument(parser, "a label to store with the run")


def add_label_argument(parser: argparse.ArgumentParser, meaning: str) -> None:
    text = f"{meaning}; may be repeated"
    parser.add_argument(
        "--cycle-label", metavar="KEY=VALUE", action="append", default=[], help=text
    )


def add_judging_arguments(parser: argparse.ArgumentParser) -> None:
    """What is claimed, and how the verdict is printed. `expect` is None unless it is given."""
    add = parser.add_argument
    add("--expect", choices=SHAPES, type=str.lower, help="the shape (default: linear)")
    add("--tolerance", metavar="T", type=float, default=0.15, help="bend allowed (default: 0.15)")
    add("--json", action="store_true", help="print JSON in place of text")


def seconds(text: str) -> float:
    value = float(text)
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number of seconds")
    return value
