"""Devices. Every one is this CPU: it has the shape that was asked for, and is never busy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping

from cyclecheck.host.api.library import packageHash
from cyclecheck.host.enums import (
    DeviceConnectionType,
    DeviceSelectionCriterion,
    DeviceType,
    SyncPattern,
)
from cyclecheck.host.exceptions import popart_exception, popart_runtime_error, poplar_runtime_error
from cyclecheck.host.sdk_only import SdkOnly

__all__ = ["DeviceInfo", "DeviceManager"]

_IPU_COUNTS = (1, 2, 4, 8, 16, 32, 64)  # A device's id is its index here.
_ALL_TILES = 1472
_FEW_TILES = 4


@dataclass(eq=False)
class DeviceInfo:
    type: DeviceType = DeviceType.Ipu
    connectionType: DeviceConnectionType = DeviceConnectionType.Always
    numIpus: int = 1
    tilesPerIPU: int = _ALL_TILES
    id: int = 0
    ipuVersion: str = "host"
    numWorkerContexts: int = 1

    def __post_init__(self) -> None:
        self._attached = False
        self._engine: object = None

    @property
    def tilesPerIpu(self) -> int:
        return self.tilesPerIPU

    @property
    def driverIds(self) -> list[int]:
        return list(range(self.numIpus))

    @property
    def isAttached(self) -> bool:
        return self._attached

    @property
    def version(self) -> str:
        if self.type is DeviceType.OfflineIpu:
            return "<offline-ipu>"
        return packageHash() if self._attached else "<unknown-ipu-unattached>"

    def attach(self) -> bool:
        if self.type is DeviceType.OfflineIpu:
            raise popart_exception("Cannot attach to offline device")
        self._attached = True
        return True

    def tryAttachUntilTimeout(self) -> bool:
        return self.attach()

    def detach(self) -> None:
        if self.type is DeviceType.OfflineIpu:
            raise popart_exception("Cannot detach from offline device")
        self._attached = False
        if self.type is DeviceType.Ipu:
            self._engine = None

    def __enter__(self) -> DeviceInfo:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()


def load(device: DeviceInfo, engine: object) -> None:
    """Put an engine on a device, in place of the one that was there."""
    if device.connectionType is DeviceConnectionType.Never:
        raise popart_runtime_error("Trying to load an engine on an offline device")
    on_demand = device.connectionType is DeviceConnectionType.OnDemand
    if on_demand and not device.tryAttachUntilTimeout():
        raise popart_runtime_error("Failed to attach to device")
    if device.type is DeviceType.Ipu and not device.isAttached:
        raise poplar_runtime_error("The device is not attached. Call attach() first.")
    device._engine = engine


def holds(device: DeviceInfo, engine: object) -> bool:
    return device._engine is engine


class DeviceManager:
    createSimDevice = SdkOnly()
    createOfflineIpuFromSystemString = SdkOnly()

    def enumerateDevices(
        self,
        pattern: SyncPattern = SyncPattern.Full,
        numIpus: int = 1,
        deviceType: DeviceType = DeviceType.Ipu,
        connectionType: DeviceConnectionType = DeviceConnectionType.Always,
        tilesPerIPU: int = 0,
    ) -> list[DeviceInfo]:
        if not isinstance(pattern, SyncPattern):
            raise TypeError("enumerateDevices(): incompatible function arguments: use numIpus=")
        tiles = tilesPerIPU or _ALL_TILES
        if deviceType is not DeviceType.Ipu or numIpus not in _IPU_COUNTS or tiles > _ALL_TILES:
            return []
        return [DeviceInfo(deviceType, connectionType, numIpus, tiles, _IPU_COUNTS.index(numIpus))]

    def tryAcquireAvailableDevice(
        self,
        numIpus: int = 1,
        tilesPerIpu: int = 0,
        pattern: SyncPattern = SyncPattern.Full,
        connectionType: DeviceConnectionType = DeviceConnectionType.Always,
        selectionCriterion: DeviceSelectionCriterion = DeviceSelectionCriterion.First,
    ) -> DeviceInfo | None:
        if numIpus > 0 and numIpus & (numIpus - 1):
            raise popart_exception(
                f"You have attempted to acquire {numIpus} IPUs. "
                "The number of IPUs requested must be a power of two"
            )
        if connectionType is DeviceConnectionType.Never:
            raise popart_exception(
                "Trying to acquire a hardware device when connectionType is "
                "DeviceConnectionType::Never"
            )
        found = self.enumerateDevices(pattern, numIpus, DeviceType.Ipu, connectionType, tilesPerIpu)
        on_demand = connectionType is DeviceConnectionType.OnDemand
        return next((device for device in found if on_demand or device.attach()), None)

    def acquireAvailableDevice(
        self,
        numIpus: int = 1,
        tilesPerIpu: int = 0,
        pattern: SyncPattern = SyncPattern.Full,
        connectionType: DeviceConnectionType = DeviceConnectionType.Always,
        selectionCriterion: DeviceSelectionCriterion = DeviceSelectionCriterion.First,
    ) -> DeviceInfo:
        device = self.tryAcquireAvailableDevice(
            numIpus, tilesPerIpu, pattern, connectionType, selectionCriterion
        )
        if device is None:
            raise popart_exception(
                f"Failed to acquire device with {numIpus} IPUs. The host stands in for up to "
                f"{_IPU_COUNTS[-1]} IPUs of up to {_ALL_TILES} tiles."
            )
        return device

    def tryAcquireDeviceById(
        self,
        id: int,
        pattern: SyncPattern = SyncPattern.Full,
        connectionType: DeviceConnectionType = DeviceConnectionType.Always,
    ) -> DeviceInfo | None:
        ipus = _IPU_COUNTS[id] if 0 <= id < len(_IPU_COUNTS) else 0
        return self.tryAcquireAvailableDevice(ipus, 0, pattern, connectionType)

    def acquireDeviceById(
        self,
        id: int,
        pattern: SyncPattern = SyncPattern.Full,
        connectionType: DeviceConnectionType = DeviceConnectionType.Always,
    ) -> DeviceInfo:
        device = self.tryAcquireDeviceById(id, pattern, connectionType)
        if device is None:
            raise popart_exception(f"Failed to acquire device with id '{id}'")
        return device

    def setOnDemandAttachTimeout(self, attachTimeout: int) -> None:
        """A host device is never busy, so there is nothing to wait for."""

    def createCpuDevice(self) -> DeviceInfo:
        return DeviceInfo(DeviceType.Cpu, tilesPerIPU=1)

    def createIpuModelDevice(self, opts: Mapping[str, Any]) -> DeviceInfo:
        _check_keys(opts, "numIPUs", "tilesPerIPU", "compileIPUCode", "ipuVersion")
        ipus, tiles = int(opts.get("numIPUs", 1)), int(opts.get("tilesPerIPU", _FEW_TILES))
        return DeviceInfo(DeviceType.IpuModel, numIpus=ipus, tilesPerIPU=tiles or _ALL_TILES)

    def createOfflineIPUDevice(self, opts: Mapping[str, Any]) -> DeviceInfo:
        _check_keys(opts, "numIPUs", "tilesPerIPU", "ipuVersion", "syncPattern", "gatewayMode")
        ipus = int(opts.get("numIPUs", 1))
        return DeviceInfo(DeviceType.OfflineIpu, DeviceConnectionType.Never, ipus)

    def createOfflineIpuFromDeviceInfo(self, device: DeviceInfo) -> DeviceInfo:
        return DeviceInfo(
            DeviceType.OfflineIpu, DeviceConnectionType.Never, device.numIpus, device.tilesPerIPU
        )


def _check_keys(opts: Mapping[str, Any], *valid: str) -> None:
    for key in opts:
        if key not in valid:
            raise popart_exception(f"Invalid option `{key}'. Valid options are {', '.join(valid)}")
