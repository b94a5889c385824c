"""What cyclecheck raises. Each message names the cause and the cure."""

from typing import Any


class InputError(ValueError):
    """A setting, workload, file or count that cannot be used as given."""


class Inconclusive(Exception):
    """The budget ran out before the samples settled a claim either way."""


class DeviceError(RuntimeError):
    """The device or clock that was asked for cannot be used."""


class TooFewIpus(DeviceError):
    """The machine has fewer IPUs than a measurement needs, busy ones included."""


class NoMemory(DeviceError):
    """Memory cannot be measured. A claim about it skips, and the cycles are judged all the same."""


class Unsuited(Exception):
    """The measurement makes no sense on this device. Its test skips, under --cycle-strict too."""


class DoesNotFit(DeviceError):
    """A model needs more memory than a tile has. It is also the framework's own error for that."""

    def __init__(self, label: str, reason: str, advice: str, footprint: Any = None) -> None:
        # Not super(): the framework's class takes other arguments.
        Exception.__init__(self, f"{label} does not fit: {reason}\n{advice}")
        self.reason, self.advice = reason, advice
        self.footprint = footprint  # a Footprint, or None if no report could be had
