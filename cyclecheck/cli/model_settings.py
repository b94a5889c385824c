"""The flags that set up an ONNX model and vary its settings, which `sweep` and `tune` share."""

from __future__ import annotations

import argparse
import math
import re
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Callable, Iterator, Mapping, Sequence

from cyclecheck.cli import arguments
from cyclecheck.errors import DeviceError, InputError, Unsuited

if TYPE_CHECKING:
    from cyclecheck.frameworks.config import Config
    from cyclecheck.measure.driver import Job

_FIELDS = ("replicas", "io_tiles", "items_per_batch")
FLAGS = ("vary", *_FIELDS, "shape", "inputs")

_WORDS = {"true": True, "false": False}


def add_arguments(add: Callable[..., object], varying: str) -> None:
    add("--vary", metavar="NAME=A,B", type=_vary, action="append", help=varying)
    add("--replicas", metavar="N", type=int, help="copies of the model, each on its own IPUs")
    add("--io-tiles", metavar="N", type=int, help="tiles of each IPU to set aside for IO")
    add("--items-per-batch", metavar="N", type=int, help="samples, images or tokens in a batch")
    arguments.add_model_arguments(add)


@contextmanager
def job_of(
    args: argparse.Namespace,
    config: Config,
    clock: str,
    fixed: Mapping[str, Any],
    swept: Sequence[str] = (),
) -> Iterator[Job]:
    """Within it, an error that no setting is to blame for becomes one of ours."""
    from cyclecheck.devices.choice import choose_device
    from cyclecheck.measure.driver import Job
    from cyclecheck.sources.setup import Setup
    from cyclecheck.workloads import Model

    flags = {name: getattr(args, name) for name in _FIELDS if getattr(args, name) is not None}
    shapes = dict(args.shape or ())
    _refuse_repeats([*swept, *(name for name, _ in args.vary or ()), *flags, *fixed, *shapes])
    model = Model(args.model, inputs=args.inputs, shapes=shapes)
    base = Setup(model, config).given({**flags, **fixed, "counters": {*config.counters, "outer"}})
    device = choose_device(args.cycle_device, clock, args.cycle_wait)
    try:
        yield Job(base, device.with_memory() if args.cycle_memory else device, args.name)
    except Unsuited as error:
        raise InputError(f"{args.model} cannot run: {error}") from error
    except device.popart.poplar_exception as error:
        raise DeviceError(f"Poplar failed on {args.model}: {error}") from error


def named(text: str, example: str) -> tuple[str, str]:
    name, _, values = text.rpartition("=")
    if not (name and all(map(str.strip, values.split(",")))):
        raise argparse.ArgumentTypeError(f"{text!r} is not a name and values, such as {example}")
    return name, values


def _refuse_repeats(names: Sequence[str]) -> None:
    repeated = [name for name in names if names.count(name) > 1]
    if repeated:
        raise InputError(
            f"{repeated[0]} is given more than once: it can be swept, varied or fixed. Keep one."
        )


def _vary(text: str) -> tuple[str, list[Any]]:
    name, values = named(text, "replicas=1,2")
    return name, [_value(word.strip()) for word in values.split(",")]


def _value(word: str) -> Any:
    """A number, a switch, a shape, or else text."""
    with suppress(ValueError):
        return int(word)
    with suppress(ValueError):
        if math.isfinite(float(word)):
            return float(word)
    if re.fullmatch(r"\d+([xX]\d+)+", word):
        return arguments.sizes(word)
    return _WORDS.get(word.lower(), word)
