"""The rate of the IPU's clock, which turns cycles into time."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from importlib import import_module

from cyclecheck.results.origin import Origin

# Every model of IPU works well inside this range. An idle one is far below it: 20 MHz on a C600.
_SLOWEST_MHZ, _FASTEST_MHZ = 500, 3000
_MHZ = re.compile(r"(\d+(?:\.\d+)?) ?MHz")


def with_clock_rate(origin: Origin) -> Origin:
    """With the rate of the IPUs that have just run. This queries every device, so ask once."""
    if origin.on_host or not (mhz := attached_mhz()):
        return origin
    return replace(origin, machine={**origin.machine, "clock_mhz": mhz})


def attached_mhz() -> float | None:
    """The rate of the IPUs that this process holds, if the SDK reports exactly one at work.

    An IPU can report its idle rate even while it is attached.
    """
    try:
        devices = [dict(each) for each in import_module("gcipuinfo").gcipuinfo().getDevices()]
    except Exception:  # it is optional, and its errors are not documented
        return None
    ours = [each for each in devices if each.get("user process id") == str(os.getpid())]
    clocks = [_MHZ.fullmatch(each.get("clock", "")) for each in ours]
    rates = {float(clock[1]) for clock in clocks if clock}
    working = [mhz for mhz in rates if _SLOWEST_MHZ <= mhz <= _FASTEST_MHZ]
    return working[0] if len(working) == 1 else None
