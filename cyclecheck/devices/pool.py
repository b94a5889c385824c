"""Holding a device: one attachment at a time, shared by every session that needs its shape."""

from __future__ import annotations

from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple

from cyclecheck.devices.waiting import wait_for
from cyclecheck.errors import DeviceError, InputError, TooFewIpus


class DeviceShape(NamedTuple):
    ipus: int
    tiles_per_ipu: int  # 0 for all


class DevicePool:
    """Lends attached devices to sessions, and knows whose engine is loaded.

    Holding one shape at a time lets two sessions take turns on a machine that fits only one, and
    means that a process never waits for a device while it keeps another from its neighbours.
    """

    def __init__(self, popart: ModuleType) -> None:
        self._popart = popart
        self._handles: dict[DeviceShape, Any] = {}
        self._borrowers: dict[object, DeviceShape] = {}
        self._attached: DeviceShape | None = None
        self.loaded: object = None
        self.lent: list[DeviceShape] = []  # to the user, who will not attach again

    def attach(self, borrower: object, shape: DeviceShape, wait_seconds: float) -> Any:
        """An attached DeviceInfo, which may be on other IPUs if the shape has been detached."""
        if shape != self._attached:
            if shape not in self.lent:
                self.vacate()
            self._handles[shape] = self._acquire(shape, wait_seconds)
            self._attached = shape
        self._borrowers[borrower] = shape
        return self._handles[shape]

    def reserve(self, borrower: object, shape: DeviceShape) -> Any:
        """A DeviceInfo to compile for, which `attach` will try first. This attaches nothing."""
        if shape not in self._handles:
            self._handles[shape] = self.listed(shape)
        self._borrowers[borrower] = shape
        return self._handles[shape]

    def listed(self, shape: DeviceShape) -> Any:
        """The first device of that shape, busy or not, and not attached."""
        manager = self._popart.DeviceManager()
        devices = manager.enumerateDevices(numIpus=shape.ipus, tilesPerIPU=shape.tiles_per_ipu)
        if not devices:
            raise TooFewIpus(
                f"needs {shape.ipus} IPUs in one device, and this machine has "
                f"{count_ipus(self._popart)}"
            )
        return devices[0]

    def release(self, borrower: object) -> None:
        if self.loaded is borrower:
            self.loaded = None
        shape = self._borrowers.pop(borrower, None)
        if shape is not None and shape not in self._borrowers.values():
            try:
                if shape == self._attached:
                    self.detach()
            finally:
                del self._handles[shape]

    def vacate(self) -> None:
        """Make room for a device of another shape, or for PopTorch."""
        if self.lent:
            raise InputError(
                "This needs another device than the one that `attached()` is holding. Give it the "
                "same IPUs and tiles, or measure it outside that block."
            )
        self.detach()

    def detach(self) -> None:
        """Let go of the IPUs. Whoever has borrowed them attaches afresh at its next turn."""
        shape, self._attached, self.loaded = self._attached, None, None
        if shape is not None:
            self._handles[shape].detach()

    def _acquire(self, shape: DeviceShape, wait_seconds: float) -> Any:
        manager = self._popart.DeviceManager()
        # Acquiring fails alike for busy and absent devices; only the listing tells them apart.
        self.listed(shape)
        earlier = self._handles.get(shape)

        def attempt() -> Any:
            if earlier is not None and earlier.attach():  # then no session has to move
                return earlier
            if earlier is not None and shape in self.lent:  # the user's sessions cannot move
                return None
            # OnDemand would queue on the first device even when it is busy and another is free.
            return manager.tryAcquireAvailableDevice(
                numIpus=shape.ipus,
                tilesPerIpu=shape.tiles_per_ipu,
                connectionType=self._popart.DeviceConnectionType.Always,
            )

        return wait_for(attempt, shape.ipus, wait_seconds)


@lru_cache(maxsize=None)
def pool_of(popart: ModuleType) -> DevicePool:
    """A process has one, or it could wait for the IPUs that it holds itself."""
    return DevicePool(popart)


def count_ipus(popart: ModuleType) -> int:
    """How many IPUs this machine has, busy or not."""
    try:
        return len(popart.DeviceManager().enumerateDevices(numIpus=1))
    except (popart.popart_exception, popart.poplar_exception) as error:
        raise DeviceError(
            f"popart could not list the IPUs: {error}\nCheck `gc-monitor` and the IPUOF_ variables."
        ) from error
