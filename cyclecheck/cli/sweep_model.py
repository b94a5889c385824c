"""The part of `cyclecheck sweep` that measures an ONNX model."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Sequence

from cyclecheck.cli import arguments, model_settings
from cyclecheck.errors import InputError

if TYPE_CHECKING:
    from cyclecheck.frameworks.config import Config
    from cyclecheck.measure.request import SweepRequest
    from cyclecheck.measure.variants import Swept

FLAGS = ("batches_per_step", "over", *model_settings.FLAGS, "cycle_profile", "cycle_memory")

_BATCHES_PER_STEP = (1, 2, 4, 8)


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
    model_settings.add_arguments(
        add, "a sweep for each value of a Config field or a dimension; may be repeated"
    )
    add("--cycle-profile", action="store_true", default=None, help="store each operator's cost")
    add("--cycle-memory", action="store_true", default=None, help="store each point's memory")


def points(args: argparse.Namespace) -> Sequence[float]:
    swept: Sequence[float] = args.over[0][1] if args.over else args.batches_per_step
    return swept or _BATCHES_PER_STEP


def usual_shape(args: argparse.Namespace) -> str:
    """Each replica does its own share, so a step should take no longer with more of them."""
    return "constant" if args.over and args.over[0][0] == "replicas" else "linear"


def measure(args: argparse.Namespace, config: Config, request: SweepRequest) -> Swept:
    from cyclecheck.measure.variants import sweep_variants

    fixed = {}
    if args.over and args.batches_per_step:
        fixed["batches_per_step"], *more = args.batches_per_step
        if more:
            raise InputError(
                "With --over, --batches-per-step takes one number. Use --vary for more."
            )
    over, *others = [name for name, _ in args.over or ()] or ["batches_per_step"]
    if others:
        raise InputError(f"A sweep is over one thing. Give {others[0]} to --vary.")
    vary = dict(args.vary or ())
    if over in vary and not args.over:
        raise InputError(
            f"{over} is given more than once: without --over, the sweep is over it. Give its "
            "points to --batches-per-step."
        )
    with model_settings.job_of(args, config, args.cycle_clock, fixed, swept=[over]) as job:
        return sweep_variants(job, over, vary, request, profile=bool(args.cycle_profile))


def _over(text: str) -> tuple[str, list[float]]:
    name, values = model_settings.named(text, "sequence=32,64,128")
    return name, arguments.points(values)
