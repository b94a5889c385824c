"""Quantity: what a counter counts, which decides how its counts may be compared and divided."""

from __future__ import annotations

from typing import Literal, NamedTuple, Optional

from cyclecheck.clocks import CPU, HOST_DRIFTS, IPU, Drift
from cyclecheck.numbers import known_unit

MEMORY = "memory"  # the counter
CYCLES = ("ipu-cycles", "cycles")

# A size ignores the CPU's speed. As on an IPU, only noise that was seen is allowed for.
_SIZE = IPU


class Quantity(NamedTuple):
    unit: str
    drift: Drift
    # What a count adds up over. Memory is a level, which no number of batches divides.
    span: Optional[Literal["step", "batch", "item"]]


def quantity_of(device: str, unit: str, counter: str) -> Quantity:
    drift = drift_of(device, unit)
    if counter == MEMORY:
        return Quantity(unit, drift, None)
    return Quantity(unit, drift, "batch" if counter.startswith("inner") else "step")


def drift_of(device: str, unit: str, *, noisy: bool = False) -> Drift:
    """Another program's noisy counts are most likely timings, unless their unit says otherwise."""
    if is_size(unit):
        return _SIZE
    if device == "host":
        return HOST_DRIFTS.get(unit, CPU)
    return CPU if noisy and unit not in CYCLES else IPU


def is_size(unit: str) -> bool:
    known = known_unit(unit)
    return known is not None and known.base == "B"
