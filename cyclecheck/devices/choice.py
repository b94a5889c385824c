"""Which device measures."""

from __future__ import annotations

from functools import lru_cache

from cyclecheck import sdk
from cyclecheck.devices.device import Device
from cyclecheck.devices.host import Host
from cyclecheck.devices.ipu import Ipu
from cyclecheck.errors import DeviceError, InputError


@lru_cache(maxsize=None)
def choose_device(request: str = "auto", clock: str = "auto", wait_seconds: float = 600) -> Device:
    """The device for `request`. Under `auto`, any sign of an IPU rules out the host."""
    if request not in ("auto", "ipu", "host"):
        raise InputError(f"The device must be auto, ipu or host, not {request!r}.")
    if request == "host":
        return Host("asked for", clock)
    reason = "asked for" if request == "ipu" else ", ".join(sdk.signs())
    if not reason:
        return Host("no sign of an IPU or the Poplar SDK", clock)
    try:
        return Ipu(reason, wait_seconds)
    except DeviceError as error:
        raise DeviceError(
            f"An IPU is required ({reason}), and none can be used. {error}\n"
            "To measure on the CPU instead, pass --cycle-device=host."
        ) from error
