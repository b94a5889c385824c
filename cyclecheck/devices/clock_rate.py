"""The rate of the IPU's clock, which turns cycles into time."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from importlib import import_module

from cyclecheck.results.origin import Origin


def with_clock_rate(origin: Origin) -> Origin:
    """With the rate of the IPUs that have just run, if it is an IPU's and has none yet."""
    if origin.on_host or "clock_mhz" in origin.machine or not (mhz := attached_mhz()):
        return origin
    return replace(origin, machine={**origin.machine, "clock_mhz": mhz})


def attached_mhz() -> float | None:
    """The rate of the IPUs that this process holds, if the SDK reports exactly one.

    Ask while attached: an idle IPU slows its clock, to 20 MHz on a C600.
    """
    try:
        devices = [dict(each) for each in import_module("gcipuinfo").gcipuinfo().getDevices()]
    except Exception:  # it is optional, and its errors are not documented
        return None
    ours = [each for each in devices if each.get("user process id") == str(os.getpid())]
    clocks = {each.get("clock", "") for each in ours}
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?MHz", clocks.pop()) if len(clocks) == 1 else None
    return (float(match[1]) or None) if match else None
