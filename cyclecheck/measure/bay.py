"""Holding a device: one attachment at a time, shared by every session that needs its shape."""

from __future__ import annotations

import time
from types import ModuleType
from typing import Any, Callable, NamedTuple

from cyclecheck.errors import DeviceError, TooFewIpus
from cyclecheck.measure.progress import progress

_POLL_SECONDS = 0.5


class Shape(NamedTuple):
    ipus: int
    tiles_per_ipu: int  # 0 for all


class Bay:
    """Lends attached devices to sessions, and knows whose engine is loaded.

    Holding one shape at a time lets two sessions take turns on a machine that fits only one, and
    means that a process never waits for a device while it keeps another from its neighbours.
    """

    def __init__(self, popart: ModuleType, wait_seconds: float) -> None:
        self._popart = popart
        self._wait_seconds = wait_seconds
        self._handles: dict[Shape, Any] = {}
        self._borrowers: dict[object, Shape] = {}
        self._attached: Shape | None = None
        self.loaded: object = None

    def attach(self, borrower: object, shape: Shape) -> Any:
        """An attached DeviceInfo, and the same one for as long as anyone has borrowed the shape."""
        if shape != self._attached:
            self._detach()
            if shape in self._handles:
                self._wait_for(self._handles[shape].attach, shape)
            else:
                self._handles[shape] = self._acquire(shape)
            self._attached = shape
        self._borrowers[borrower] = shape
        return self._handles[shape]

    def release(self, borrower: object) -> None:
        shape = self._borrowers.pop(borrower, None)
        if shape is not None and shape not in self._borrowers.values():
            try:
                if shape == self._attached:
                    self._detach()
            finally:
                del self._handles[shape]

    def _detach(self) -> None:
        shape, self._attached, self.loaded = self._attached, None, None
        if shape is not None:
            self._handles[shape].detach()

    def _acquire(self, shape: Shape) -> Any:
        manager = self._popart.DeviceManager()
        # Acquiring fails alike for busy and absent devices; only the listing tells them apart.
        if not manager.enumerateDevices(numIpus=shape.ipus):
            raise TooFewIpus(
                f"needs {shape.ipus} IPUs in one device, and this machine has "
                f"{count_ipus(self._popart)}"
            )
        # OnDemand would queue on the first device even when it is busy and another is free.
        return self._wait_for(
            lambda: manager.tryAcquireAvailableDevice(
                numIpus=shape.ipus,
                tilesPerIpu=shape.tiles_per_ipu,
                connectionType=self._popart.DeviceConnectionType.Always,
            ),
            shape,
        )

    def _wait_for(self, attempt: Callable[[], Any], shape: Shape) -> Any:
        deadline = time.monotonic() + self._wait_seconds
        while not (result := attempt()):
            if time.monotonic() >= deadline:
                raise DeviceError(
                    f"No device of {shape.ipus} IPU(s) came free in {self._wait_seconds:g} s. "
                    "`gc-monitor` shows who has them; --cycle-wait waits longer."
                )
            progress.debug("waiting for %d free IPU(s)", shape.ipus)
            time.sleep(_POLL_SECONDS)
        return result


def count_ipus(popart: ModuleType) -> int:
    """How many IPUs this machine has, busy or not."""
    try:
        return len(popart.DeviceManager().enumerateDevices(numIpus=1))
    except (popart.popart_exception, popart.poplar_exception) as error:
        raise DeviceError(
            f"popart could not list the IPUs: {error}\nCheck `gc-monitor` and the IPUOF_ variables."
        ) from error
