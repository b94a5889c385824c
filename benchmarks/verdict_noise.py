"""Counters with known noise, for the trials in verdict_trials.py.

traces.npz holds four recordings, each of one fixed piece of work of about a millisecond, run back
to back for about a minute and scaled so that the median is 1000. They come from a 2-core AMD EPYC
virtual machine on a shared server, on the time-stamp counter, with one ONNX Runtime thread.
`sin_*` is ten `Sin` on 200x200 and `matmul_*` two 256x256 `MatMul`; `*_loaded` ran beside three
processes that swept memory in random bursts.
"""

from __future__ import annotations

import itertools
import math
from pathlib import Path
from typing import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Counter = Callable[[float], float]
"""The count for one sample of some work, which is 1 at a sweep's largest point."""
Noise = Callable[[Generator], Counter]

MEDIAN_ENTRY = 1000


def replayed(trace: NDArray[np.uint16], longest: int) -> Noise:
    """Work costs the next entries of a trace, so bursts and drift disturb it as they do live."""
    totals = np.append(0.0, trace.cumsum(dtype=float))

    def total(position: float) -> float:
        laps, rest = divmod(position, len(trace))
        return float(laps * totals[-1] + totals[int(rest)] + rest % 1 * trace[int(rest)])

    def start(rng: Generator) -> Counter:
        position = rng.uniform(0, len(trace))

        def count(work: float) -> float:
            nonlocal position
            before, position = position, position + work * longest
            return (total(position) - total(before)) / (longest * MEDIAN_ENTRY)

        return count

    return start


def recorded(*longest: int) -> list[Noise]:
    """Every trace, with the longest sample of a sweep lasting each of these many entries."""
    with np.load(Path(__file__).with_name("traces.npz")) as traces:
        return [replayed(trace, size) for size in longest for trace in traces.values()]


def gaussian(spread: float) -> Noise:
    return lambda rng: lambda work: work * math.exp(rng.normal(0, spread))


def heavy_tails(rng: Generator) -> Counter:
    return lambda work: work * math.exp(0.015 * rng.standard_t(2))


def bursts(rng: Generator) -> Counter:
    """Three samples in ten take half as long again."""
    return lambda work: work * rng.normal(1, 0.01) * (1.5 if rng.random() < 0.3 else 1)


def interrupts(rng: Generator) -> Counter:
    """Stalls of a fixed length, which most long samples suffer and most short ones escape."""
    return lambda work: work * rng.normal(1, 0.005) + 0.15 * rng.poisson(work)


def drift(rng: Generator) -> Counter:
    """The machine's speed wanders by 2% a sample."""
    levels = itertools.accumulate(iter(lambda: rng.normal(0, 0.02), None))
    return lambda work: work * math.exp(next(levels))


def ticks(rng: Generator) -> Counter:
    """A clock that ticks only about 50 times in the longest sample."""
    rate = rng.uniform(40, 60)
    return lambda work: math.floor(work * rate + rng.random())
