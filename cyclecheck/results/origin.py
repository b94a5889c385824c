"""Where counts came from, and when two sets of them can be compared."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any, Iterable, Mapping, Optional, Sequence, Tuple, Union

from cyclecheck.results.quantity import CYCLES, is_size

Scalar = Union[str, int, float, None]
Conditions = Tuple[Tuple[str, Any], ...]

_DEVICES = {"ipu": "IPU", "host": "host CPU"}
_OWN_RATES = {"ns": 1e9, "instructions": None}  # instructions take no fixed time


@dataclass(frozen=True)
class Origin:
    device: str
    clock: Optional[str]
    unit: str
    fingerprint: Mapping[str, Scalar] = field(default_factory=dict)  # what changes a count
    machine: Mapping[str, Any] = field(default_factory=dict)  # labels, which may differ
    versions: Mapping[str, str] = field(default_factory=dict)
    graph_digest: Optional[str] = None
    engine_options: Mapping[str, str] = field(default_factory=dict)
    notes: Tuple[str, ...] = ()
    inventory: Optional[str] = field(default=None, repr=False)  # the graph's operators, packed

    @property
    def on_host(self) -> bool:
        return self.device == "host"

    @property
    def counts_per_second(self) -> float | None:
        """None unless the clock is a timer, or its rate was read or given."""
        mhz = None if is_size(self.unit) else self.machine.get("clock_mhz")
        return _OWN_RATES.get(self.unit, mhz and mhz * 1e6)

    def at_rate(self, mhz: float | None) -> Origin:
        """With the rate that the user gave. It is an IPU's, so it turns no other unit into time."""
        if not mhz or self.unit not in CYCLES:
            return self
        return replace(self, machine={**self.machine, "clock_mhz": mhz})

    def __str__(self) -> str:
        return f"{device_name(self.device)}, {self.unit}"


def device_name(device: str) -> str:
    return _DEVICES.get(device, device)


def merged(origins: Sequence[Origin], *, is_comparison: bool) -> Origin:
    """The machine is that of a sweep's largest point, or of a comparison's own side."""
    digests = list(dict.fromkeys(o.graph_digest for o in origins if o.graph_digest))
    if len(digests) > 1:
        digests = [hashlib.sha256("".join(digests).encode()).hexdigest()]
    notes = tuple(dict.fromkeys(note for origin in origins for note in origin.notes))
    own = origins[0 if is_comparison else -1]
    return replace(own, graph_digest=next(iter(digests), None), notes=notes)


def conditions(origin: Origin, points: Iterable[float]) -> Conditions:
    """Two results of one series share a timeline exactly when these are equal."""
    facts = {"device": origin.device, "unit": origin.unit, "points": tuple(map(float, points))}
    return (*sorted(origin.fingerprint.items()), *facts.items())
