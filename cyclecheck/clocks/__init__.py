"""The clocks, and how far the counts of each drift. Every pytest run loads this, so it is light."""

from __future__ import annotations

from importlib import import_module
from typing import Callable, Mapping, NamedTuple, Protocol, TypeVar

from cyclecheck.errors import DeviceError


class Drift(NamedTuple):
    """How many times more unchanged code may count in one run than in another."""

    factor: float
    paced_factor: float  # once the counts are divided by those of the reference work
    per_noise: float  # added for each unit of relative noise within a run
    least_growth: float  # over a sweep, as a share of its first count; any less is flat
    # How many times smaller than it is a rise can look, one time in ten.
    luck: float = 1
    paced_luck: float = 1

    @property
    def follows_cpu_speed(self) -> bool:
        return self.factor > 1

    def allowance(self, noise: float = 0.0, *, paced: bool = False) -> float:
        factor = self.paced_factor if paced else self.factor
        return min(factor + self.per_noise * noise, CPU.factor)


# The CPU's figures rest on benchmarks/gate_host.py. The IPU's are assumed: no night is recorded.
CPU = Drift(factor=2.5, paced_factor=2.0, per_noise=0, least_growth=0.25, luck=1.5, paced_luck=1.18)
IPU = Drift(factor=1, paced_factor=1, per_noise=5, least_growth=0.001)
EXACT = Drift(factor=1, paced_factor=1, per_noise=0, least_growth=0.001)


class _HostClock(NamedTuple):
    unit: str
    drift: Drift
    opener: str  # "module.function" in this package, which returns its Read, or else its Remote


_HOST_CLOCKS = {
    "pmu": _HostClock("cpu-cycles", CPU, "cpu.open_pmu"),
    "tsc": _HostClock("tsc-cycles", CPU, "cpu.open_tsc"),
    "cpu-time": _HostClock("ns", CPU, "cpu.open_cpu_time"),
    "instructions": _HostClock("instructions", EXACT, "instructions.open_instructions"),
}
NAMES = tuple(_HOST_CLOCKS)
HOST_DRIFTS = {clock.unit: clock.drift for clock in _HOST_CLOCKS.values()}
NATIVE = tuple(name for name in NAMES if _HOST_CLOCKS[name].drift is CPU)
"""The clocks that count work at its own speed, best first. "auto" takes no other."""

Read = Callable[[], int]
Placed = TypeVar("Placed", bound=Callable[..., object])
Value = TypeVar("Value")


class Remote(Protocol):
    """Another process, in which a clock counts."""

    @property
    def fingerprint(self) -> Mapping[str, str]:
        """What changes its counts, in place of this machine's CPU."""

    @property
    def versions(self) -> Mapping[str, str]: ...

    def place(self, build: Callable[..., Placed], *arguments: object) -> Placed: ...

    def call(self, function: Callable[..., Value], *arguments: object) -> Value: ...


class Clock(NamedTuple):
    """An open counter. Only the difference between two readings on one thread has a meaning."""

    name: str
    unit: str
    read: Read
    remote: Remote | None = None

    def place(self, build: Callable[..., Placed], *arguments: object) -> Placed:
        """The function that `build(read, *arguments)` returns, built and run where `read` counts.

        That may be another process, so whatever goes in or comes out must survive pickling, and
        may be a copy. The function keeps its state between calls, for as long as it is held.
        """
        if self.remote:
            return self.remote.place(build, *arguments)
        return build(self.read, *arguments)

    def call(self, function: Callable[..., Value], *arguments: object) -> Value:
        """What `function(read, *arguments)` returns, where `read` counts.

        It is for work that is done once, and prepares much. All that comes before its first reading
        runs with counting off. It may run on any thread, and what it changes may not last.
        """
        if self.remote:
            return self.remote.call(function, *arguments)
        return function(self.read, *arguments)


def open_clock(name: str = "auto") -> Clock:
    """Open the clock of that name, or for "auto" the best one that this process may use."""
    if name in _HOST_CLOCKS:
        unit, _, opener = _HOST_CLOCKS[name]
        module, function = opener.split(".")
        opened = getattr(import_module(f"{__name__}.{module}"), function)()
        return Clock(name, unit, opened) if name in NATIVE else Clock(name, unit, _absent, opened)
    if name != "auto":
        raise DeviceError(f"There is no clock named {name!r}. Choose auto, {', '.join(NAMES)}.")
    refusals = []
    for each in NATIVE:
        try:
            return open_clock(each)
        except DeviceError as refusal:
            refusals.append(str(refusal))
    raise DeviceError("\n".join(refusals))


def _absent() -> int:
    raise DeviceError("This clock counts in another process. Give the work to its place().")
