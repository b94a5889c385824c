"""A PopART session that the user has prepared, on a device that the user keeps."""

from __future__ import annotations

from dataclasses import replace
from itertools import count
from typing import Any, Sequence

from cyclecheck.config import changed_fields
from cyclecheck.devices.clock_rate import with_clock_rate
from cyclecheck.devices.device import Device
from cyclecheck.errors import InputError, NoMemory
from cyclecheck.frameworks.config import Config
from cyclecheck.frameworks.popart import counter_id
from cyclecheck.results.origin import Origin
from cyclecheck.scaling.sampling import stopwatch
from cyclecheck.sources.source import Reading, closed, last_count


class OwnSessionSource:
    """Runs the session and reads whichever counters it has. Never attaches or detaches."""

    framework = "popart"
    compile_seconds: float | None = None

    def __init__(self, made: Sequence[Any], config: Config, device: Device, label: str) -> None:
        self.session, self._stepio, *handle = made
        self._handle = handle[0] if handle else None
        self._device, self._label = device, label
        self._counts: dict[str, float] = {}
        self.counters: list[str] = []
        self._check(config)

    def prepare(self) -> None:
        self._run(times=1)
        self.counters = self._find_counters()
        self.origin = with_clock_rate(self._origin())

    def sample(self) -> dict[str, float]:
        # We see neither its options, nor what else the user has loaded since its last run.
        cold = self._device.needs_warm_up(has_run=True, reloaded=True, streams=True)
        self._run(times=2 if cold else 1)
        self._counts = {
            name: self.session.getCycleCount(counter_id(name)) for name in self.counters
        }
        return dict(self._counts)

    def read(self, counter: str) -> float:
        return last_count(self._counts, counter, self._label)

    def memory(self) -> Reading:
        raise NoMemory("it builds its own session, whose graph cannot be read")

    def close(self) -> None:
        self.session = self._stepio = self._handle = None

    def _check(self, config: Config) -> None:
        popart = self._device.popart
        if changed := changed_fields(config):
            raise InputError(
                f"{self._label} builds its own session, which {', '.join(changed)} cannot reach. "
                "Leave the Config out, and give the function a parameter for each keyword."
            )
        kinds = [popart.InferenceSession, popart.TrainingSession]
        if not any(kind in kinds for kind in type(self.session).__mro__):
            kind = type(self.session)
            raise InputError(
                f"{self._label} returned a {kind.__module__}.{kind.__name__}, which is no session "
                f"of this run's device ({self._device.kind}). Build it with cycle_device.popart."
            )
        if (
            self._handle is not None
            and getattr(self._handle, "type", None) != popart.DeviceType.Ipu
        ):
            raise InputError(
                f"The third thing that {self._label} returns must be the DeviceInfo of a real "
                "device: a model of one has no counter to trust. Use acquireAvailableDevice()."
            )

    def _run(self, times: int) -> None:
        if self.session is None:
            raise closed(self._label)
        self._device.pool.loaded = None  # the user may have borrowed the device of our sessions
        # PopART reloads an engine after another session's, but does not send its weights again.
        with stopwatch.stopped():
            self.session.weightsFromHost()
        for _ in range(times):
            self.session.run(self._stepio)

    def _find_counters(self) -> list[str]:
        """PopART has no list of them, so ask for each until it refuses."""
        found = [] if self._refusal("outer") else ["outer"]
        for ipu in count():
            if self._refusal(f"inner_ipu_{ipu}"):
                break
            found.append(f"inner_ipu_{ipu}")
        if not found:
            raise InputError(
                f"The session of {self._label} has no cycle counter: {self._refusal('outer')}. "
                "Config().to_popart() gives options that have one."
            )
        return found

    def _refusal(self, counter: str) -> str | None:
        try:
            self.session.getCycleCount(counter_id(counter))
        except self._device.popart.popart_runtime_error as error:
            return str(error).rstrip(".")
        return None

    def _origin(self) -> Origin:
        if self._handle is not None or self._device.kind == "host":
            return self._device.origin(self._handle, Config())
        # A session does not say which device it is on, but a machine's IPUs are all alike.
        listed = self._device.popart.DeviceManager().enumerateDevices(numIpus=1)[0]
        origin = self._device.origin(listed, Config())
        return replace(
            origin,
            fingerprint={"architecture": origin.fingerprint["architecture"]},
            machine={"host": origin.machine["host"]},
            notes=("the session's device is unknown: return it after the step IO to check it",),
        )
