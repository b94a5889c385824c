"""Device: what the IPU and the host have in common."""

from __future__ import annotations

import copy
import platform
from contextlib import contextmanager
from dataclasses import replace
from types import ModuleType
from typing import Any, Callable, Iterator

from cyclecheck import __version__
from cyclecheck.clocks import Drift
from cyclecheck.devices.pool import DeviceShape, pool_of
from cyclecheck.frameworks.config import Config
from cyclecheck.results.origin import Origin
from cyclecheck.results.quantity import drift_of
from cyclecheck.scaling.wording import BYTES


class Device:
    """Something that provides PopART's API and a clock."""

    kind: str
    clock: str
    unit: str
    offline = False
    stores_memory = False  # beside every measurement, so a source may compile with that in mind
    reference: Callable[[], float] | None = None  # counts fixed work, where the speed drifts

    def __init__(self, popart: ModuleType, reason: str, wait_seconds: float) -> None:
        self.popart = popart
        self.reason = reason
        self.pool, self.wait_seconds = pool_of(popart), wait_seconds

    def __str__(self) -> str:
        return f"{Origin(self.kind, self.clock, self.unit)}, clock {self.clock}: {self.reason}"

    @property
    def drift(self) -> Drift:
        return drift_of(self.kind, self.unit)

    def with_memory(self) -> Device:
        """The same device, on which every measurement stores its memory too."""
        twin = copy.copy(self)
        twin.stores_memory = True
        return twin

    @contextmanager
    def attached(self, ipus: int = 1) -> Iterator[Any]:
        """A `popart.DeviceInfo` for a test that builds its own sessions, waited for if busy."""
        borrower, shape = object(), DeviceShape(ipus, 0)
        handle = self.handle_for(borrower, shape, cached=None)
        self.pool.lent.append(shape)
        try:
            yield handle
        finally:
            self.pool.lent.pop()
            self.pool.loaded = None
            self.pool.release(borrower)

    def handle_for(self, borrower: object, shape: DeviceShape, *, cached: bool | None) -> Any:
        """The DeviceInfo to build the next session on. `cached` is None if we do not build it."""
        return self.attach(borrower, shape)

    def unattached(self, shape: DeviceShape) -> Any:
        """A DeviceInfo for a session that is compiled and never run."""
        return self.pool.listed(shape)

    def attach(self, borrower: object, shape: DeviceShape) -> Any:
        return self.pool.attach(borrower, shape, self.wait_seconds)

    def needs_warm_up(self, *, has_run: bool, reloaded: bool, streams: bool) -> bool:
        """Whether a session's next run would count more than the one after it.

        A CPU's caches cool between any two samples, but only a clock of time can tell.
        """
        return self.drift.follows_cpu_speed or not has_run

    def origin(self, handle: Any, config: Config) -> Origin:
        """Where counts come from when `config` runs on the attached `handle`."""
        raise NotImplementedError

    def memory_origin(self, origin: Origin) -> Origin:
        """Where memory comes from, given where the counts of the same session do."""
        return replace(origin, clock=None, unit=BYTES)


def own_versions() -> dict[str, str]:
    return {"cyclecheck": __version__, "python": platform.python_version()}
