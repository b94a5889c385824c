"""The CPU, behind the host runtime."""

from __future__ import annotations

import platform
import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

from cyclecheck import sdk
from cyclecheck.clocks import open_clock
from cyclecheck.config.fields import FELT_ON_THE_HOST, changed_fields
from cyclecheck.devices.device import Device, own_versions
from cyclecheck.devices.pool import DeviceShape
from cyclecheck.devices.reference import host_reference
from cyclecheck.frameworks.config import Config
from cyclecheck.results.origin import Origin

_NO_SPEEDUP = ("replicas", "ipus", "virtual_graphs", "pipelining")
_ONE_BATCH = "memory is the weights and one batch's peak, whatever the batches per step or replicas"


class Host(Device):
    kind = "host"

    def __init__(self, reason: str, clock: str) -> None:
        sdk.import_popart_first()
        from cyclecheck import host

        self._clock = open_clock(clock)
        self.clock, self.unit = self._clock.name, self._clock.unit
        super().__init__(host, reason, wait_seconds=0)
        host.set_clock(self._clock)
        if self.drift.follows_cpu_speed:
            self.reference = host_reference(host)

    def handle_for(self, borrower: object, shape: DeviceShape, *, cached: bool | None) -> Any:
        self.popart.set_clock(self._clock)  # another Host in this process may have set its own
        return super().handle_for(borrower, shape, cached=cached)

    def origin(self, handle: Any, config: Config) -> Origin:
        changed = [name for name in changed_fields(config) if name not in FELT_ON_THE_HOST]
        caveats = {
            "checked, but nothing runs in parallel": [n for n in changed if n in _NO_SPEEDUP],
            "recorded, but no effect on the count": [n for n in changed if n not in _NO_SPEEDUP],
        }
        notes = [
            f"{', '.join(names)}: {text} on the host" for text, names in caveats.items() if names
        ]
        remote = self._clock.remote
        processor = remote.fingerprint if remote else {"cpu": _cpu_model()}
        versions = {"onnxruntime": _version("onnxruntime"), **(remote.versions if remote else {})}
        return Origin(
            self.kind,
            self.clock,
            self.unit,
            fingerprint={**processor, "clock": self.clock},
            machine={"host": platform.node()},
            versions={**own_versions(), **versions},
            notes=tuple(notes),
        )

    def memory_origin(self, origin: Origin) -> Origin:
        """No clock has a part in it, and no setting of a Config."""
        if "torch" in origin.versions:  # whose kernels lay a tensor out to suit the CPU
            library, fingerprint = "torch", {"cpu": _cpu_model()}
        else:
            library, fingerprint = "onnxruntime", {"architecture": platform.machine()}
        return replace(
            super().memory_origin(origin),
            fingerprint=fingerprint,
            versions={**own_versions(), library: origin.versions[library]},
            notes=(_ONE_BATCH,),
        )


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
