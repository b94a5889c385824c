"""The two devices, and the choice between them."""

from __future__ import annotations

import platform
import re
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, Iterator

from cyclecheck import __version__, sdk
from cyclecheck.clocks import open_clock
from cyclecheck.config import Config, changed_fields
from cyclecheck.errors import DeviceError, InputError, Unsuited
from cyclecheck.measure.bay import Bay, Shape, count_ipus
from cyclecheck.measure.reference import host_reference
from cyclecheck.measure.source import Origin, describe_device

_NO_SPEEDUP = ("replicas", "ipus", "virtual_graphs", "pipelining")
_FELT_ON_THE_HOST = (
    "batches_per_step",
    "counters",
    "synthetic_data",
    "output_mode",
    "output_every",
)


class Device:
    """Something that provides PopART's API and a clock."""

    kind: str
    clock: str
    unit: str
    offline = False
    reference: Callable[[], float] | None = None  # counts fixed work, where the speed drifts

    def __init__(self, popart: ModuleType, reason: str, wait_seconds: float) -> None:
        self.popart = popart
        self.reason = reason
        self.bay = Bay(popart, wait_seconds)

    def __str__(self) -> str:
        return f"{describe_device(self.kind, self.unit)}, clock {self.clock}: {self.reason}"

    @contextmanager
    def attached(self, ipus: int = 1) -> Iterator[Any]:
        """A `popart.DeviceInfo` for a test that builds its own sessions, waited for if busy."""
        borrower, shape = object(), Shape(ipus, 0)
        handle = self.handle_for(borrower, shape, cached=None)
        self.bay.lent.append(shape)
        try:
            yield handle
        finally:
            self.bay.lent.pop()
            self.bay.loaded = None
            self.bay.release(borrower)

    def handle_for(self, borrower: object, shape: Shape, *, cached: bool | None) -> Any:
        """The DeviceInfo to build the next session on. `cached` is None if we do not build it."""
        return self.bay.attach(borrower, shape)

    def origin(self, handle: Any, config: Config) -> Origin:
        """Where counts come from when `config` runs on the attached `handle`."""
        raise NotImplementedError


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
            versions={**_own_versions(), "popart": self.popart.versionString()},
        )


class OfflineIpu(Ipu):
    """Compiles into the executable cache, on a machine that has the SDK and no IPU."""

    offline = True

    def __init__(self, architecture: str, gateway_mode: bool) -> None:
        reason = f"compiling only, for an offline {architecture}"
        Device.__init__(self, sdk.import_popart(), reason, wait_seconds=0)
        self._target = {"ipuVersion": architecture, "gatewayMode": str(gateway_mode).lower()}

    def handle_for(self, borrower: object, shape: Shape, *, cached: bool | None) -> Any:
        if cached is None:
            raise Unsuited("compiled only")
        if shape.tiles_per_ipu:
            raise Unsuited("not compiled: an offline device ignores tiles_per_ipu")
        if not cached:
            raise InputError(
                "--cycle-compile-only has no cache to fill. Set POPART_CACHE_DIR, or cache_dir."
            )
        # Never attached, and so never detached: that raises on an offline device.
        settings = {"numIPUs": shape.ipus, **self._target}
        return self.popart.DeviceManager().createOfflineIPUDevice(settings)


class Host(Device):
    kind = "host"

    def __init__(self, reason: str, clock: str) -> None:
        sdk.import_popart_first()
        from cyclecheck import host

        self._clock = open_clock(clock)
        self.clock, self.unit = self._clock.name, self._clock.unit
        super().__init__(host, reason, wait_seconds=0)
        host.set_clock(self._clock)
        self.reference = host_reference(host)

    def handle_for(self, borrower: object, shape: Shape, *, cached: bool | None) -> Any:
        self.popart.set_clock(self._clock)  # another Host in this process may have set its own
        return super().handle_for(borrower, shape, cached=cached)

    def origin(self, handle: Any, config: Config) -> Origin:
        changed = [name for name in changed_fields(config) if name not in _FELT_ON_THE_HOST]
        caveats = {
            "checked, but nothing runs in parallel": [n for n in changed if n in _NO_SPEEDUP],
            "recorded, but no effect on the count": [n for n in changed if n not in _NO_SPEEDUP],
        }
        notes = [
            f"{', '.join(names)}: {text} on the host" for text, names in caveats.items() if names
        ]
        return Origin(
            self.kind,
            self.clock,
            self.unit,
            fingerprint={"cpu": _cpu_model(), "clock": self.clock},
            machine={"host": platform.node()},
            versions={**_own_versions(), "onnxruntime": _version("onnxruntime")},
            notes=tuple(notes),
        )


def choose_device(request: str = "auto", clock: str = "auto", wait_seconds: float = 600) -> Device:
    """The device for `request`. Under `auto`, any sign of an IPU rules out the host."""
    return _choose(request, clock, wait_seconds)


@lru_cache(maxsize=None)  # sessions share a device only if they share its Bay
def _choose(request: str, clock: str, wait_seconds: float) -> Device:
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


def _own_versions() -> dict[str, str]:
    return {"cyclecheck": __version__, "python": platform.python_version()}


@lru_cache(maxsize=None)
def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # installed under a variant's name
        return "unknown"


@lru_cache(maxsize=None)
def _cpu_model() -> str:
    """Stable fields only. A cloud's CPUs may share a name, so the family and model come too."""
    with suppress(OSError):
        pattern = r"^(model name|cpu family|model|CPU part)\s*: (.+)$"
        found = dict(re.findall(pattern, Path("/proc/cpuinfo").read_text(), re.MULTILINE))
        name = found.pop("model name", platform.machine())
        return ", ".join([name, *(f"{key} {value}" for key, value in found.items())])
    return platform.processor() or platform.machine()
