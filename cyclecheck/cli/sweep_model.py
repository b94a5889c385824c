"""The part of `cyclecheck sweep` that measures an ONNX model."""

from __future__ import annotations

import argparse
import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Sequence

from cyclecheck.cli import arguments
from cyclecheck.errors import InputError

if TYPE_CHECKING:
    from cyclecheck.frameworks.config import Config
    from cyclecheck.measure.request import SweepRequest
    from cyclecheck.results.result import Result

_FIELDS = ("replicas", "io_tiles", "items_per_batch")
FLAGS = ("batches_per_step", "over", "vary", *_FIELDS, "shape", "inputs", "cycle_profile")

_BATCHES_PER_STEP = (1, 2, 4, 8)
_WORDS = {"true": True, "false": False}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for a model").add_argument
    add(
        "--batches-per-step",
        metavar="N,N,N",
        type=arguments.points,
        help="the points (default: 1,2,4,8); with --over, one number",
    )
    add(
        "--over",
        metavar="NAME=A,B,C",
        type=_over,
        action="append",
        help="a Config field or a symbolic dimension to sweep, in place of batches per step",
    )
    add(
        "--vary",
        metavar="NAME=A,B",
        type=_vary,
        action="append",
        help="a sweep for each value of a Config field or a dimension; may be repeated",
    )
    add("--replicas", metavar="N", type=int, help="copies of the model, each on its own IPUs")
    add("--io-tiles", metavar="N", type=int, help="tiles of each IPU to set aside for IO")
    add("--items-per-batch", metavar="N", type=int, help="samples, images or tokens in a batch")
    arguments.add_model_arguments(add)
    add("--cycle-profile", action="store_true", default=None, help="store each operator's cost")


def points(args: argparse.Namespace) -> Sequence[float]:
    swept: Sequence[float] = args.over[0][1] if args.over else args.batches_per_step
    return swept or _BATCHES_PER_STEP


def usual_shape(args: argparse.Namespace) -> str:
    """Each replica does its own share, so a step should take no longer with more of them."""
    return "constant" if args.over and args.over[0][0] == "replicas" else "linear"


def measure(args: argparse.Namespace, config: Config, request: SweepRequest) -> list[Result]:
    from cyclecheck.devices.choice import choose_device
    from cyclecheck.measure.request import sweep_model
    from cyclecheck.measure.variants import Grid
    from cyclecheck.workloads import Model

    fixed = {name: getattr(args, name) for name in _FIELDS if getattr(args, name) is not None}
    if args.over and args.batches_per_step:
        fixed["batches_per_step"], *more = args.batches_per_step
        if more:
            raise InputError(
                "With --over, --batches-per-step takes one number. Use --vary for more."
            )
    over, *others = [name for name, _ in args.over or ()] or ["batches_per_step"]
    if others:
        raise InputError(f"A sweep is over one thing. Give {others[0]} to --vary.")
    shapes, vary = dict(args.shape or ()), args.vary or ()
    _refuse_repeats([over, *(name for name, _ in vary), *fixed, *shapes])
    model = Model(args.model, inputs=args.inputs, shapes=shapes)
    grid = Grid(model, replace(config, **fixed), over, dict(vary))
    device = choose_device(args.cycle_device, args.cycle_clock, args.cycle_wait)
    return sweep_model(grid, device, request, profile=bool(args.cycle_profile))


def _refuse_repeats(names: Sequence[str]) -> None:
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(
            f"{name} is given more than once: it can be swept, varied or fixed. Keep one of them. "
            "Without --over, the sweep is over batches_per_step."
        )


def _over(text: str) -> tuple[str, list[float]]:
    name, values = _named(text, "sequence=32,64,128")
    return name, arguments.points(values)


def _vary(text: str) -> tuple[str, list[Any]]:
    name, values = _named(text, "replicas=1,2")
    return name, [_value(word.strip()) for word in values.split(",")]


def _named(text: str, example: str) -> tuple[str, str]:
    name, _, values = text.rpartition("=")
    if not (name and all(map(str.strip, values.split(",")))):
        raise argparse.ArgumentTypeError(f"{text!r} is not a name and values, such as {example}")
    return name, values


def _value(word: str) -> Any:
    """A number, a switch, a shape, or else text."""
    for number in (int, float):
        with suppress(ValueError):
            return number(word)
    if re.fullmatch(r"\d+([xX]\d+)+", word):
        return arguments.sizes(word)
    return _WORDS.get(word.lower(), word)
