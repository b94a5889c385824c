"""How often the parts of a batch are counted."""

from __future__ import annotations

import time

from cyclecheck.devices.device import Device
from cyclecheck.profilers.probe import Counts, Probe

_FEWEST, _MOST, _SECONDS = 3, 100, 2


def count_alone(probe: Probe, device: Device) -> Counts:
    """Once, unless the counts follow a CPU's speed."""
    probe.sample()
    rounds, deadline = 1, time.monotonic() + _SECONDS
    noisy = device.drift.follows_cpu_speed
    while noisy and rounds < (_MOST if time.monotonic() < deadline else _FEWEST):
        probe.sample()
        rounds += 1
    return probe.finish()
