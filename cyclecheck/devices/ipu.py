"""Real IPUs, and the offline one that only compiles."""

from __future__ import annotations

import platform
from dataclasses import replace
from typing import Any

from cyclecheck import sdk
from cyclecheck.devices.device import Device, own_versions
from cyclecheck.devices.pool import DeviceShape, count_ipus
from cyclecheck.errors import DeviceError, InputError, Unsuited
from cyclecheck.frameworks.config import Config
from cyclecheck.results.origin import Origin


class Ipu(Device):
    kind, clock, unit = "ipu", "ipu", "ipu-cycles"

    def __init__(self, reason: str, wait_seconds: float) -> None:
        popart = sdk.import_popart()
        if not count_ipus(popart):
            raise DeviceError(
                "popart loaded, but lists no IPU. Check `gc-monitor`; on a Pod, set "
                "IPUOF_VIPU_API_HOST and IPUOF_VIPU_API_PARTITION_ID."
            )
        super().__init__(popart, reason, wait_seconds)

    def handle_for(self, borrower: object, shape: DeviceShape, *, cached: bool | None) -> Any:
        """With memory, the IPUs are taken only to run: a compile may show that nothing should."""
        if self.stores_memory and cached is not None:
            return self.pool.reserve(borrower, shape)
        return self.attach(borrower, shape)

    def needs_warm_up(self, *, has_run: bool, reloaded: bool, streams: bool) -> bool:
        """An IPU has no caches. What starts cold is the host's end of a new engine's streams."""
        return reloaded and streams

    def origin(self, handle: Any, config: Config) -> Origin:
        return Origin(
            self.kind,
            self.clock,
            self.unit,
            fingerprint={
                "architecture": handle.ipuVersion,
                "tiles": handle.tilesPerIPU,
                "ipus": handle.numIpus,
            },
            machine={"host": platform.node(), "device_id": handle.id, "driver": handle.version},
            versions={**own_versions(), "popart": self.popart.versionString()},
        )

    def memory_origin(self, origin: Origin) -> Origin:
        """Memory is the compiler's doing, whichever IPU and driver run the model, if any do."""
        return replace(super().memory_origin(origin), machine={"host": origin.machine["host"]})


class OfflineIpu(Ipu):
    """Compiles for the executable cache or for memory, on a machine that has the SDK and no IPU."""

    offline = True

    def __init__(self, architecture: str, gateway_mode: bool) -> None:
        reason = f"compiling only, for an offline {architecture}"
        Device.__init__(self, sdk.import_popart(), reason, wait_seconds=0)
        self._target = {"ipuVersion": architecture, "gatewayMode": str(gateway_mode).lower()}

    def handle_for(self, borrower: object, shape: DeviceShape, *, cached: bool | None) -> Any:
        if cached is None:
            raise Unsuited("compiled only")
        if shape.tiles_per_ipu:
            raise Unsuited("not compiled: an offline device ignores tiles_per_ipu")
        if not (cached or self.stores_memory):
            raise InputError(
                "--cycle-compile-only has no cache to fill. Set POPART_CACHE_DIR or cache_dir, "
                "or add --cycle-memory."
            )
        return self.unattached(shape)

    def unattached(self, shape: DeviceShape) -> Any:
        # Never attached, and so never detached: that raises on an offline device.
        settings = {"numIPUs": shape.ipus, **self._target}
        return self.popart.DeviceManager().createOfflineIPUDevice(settings)
