"""The rate of the IPU's clock, which turns cycles into time."""

from __future__ import annotations

import os
import re
from importlib import import_module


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
