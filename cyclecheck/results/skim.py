"""Reading only what a trend needs of a stored Result, which is three times quicker."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Dict, List, Optional, Sequence, Tuple

import msgspec

from cyclecheck.results.finding import GateOutcome
from cyclecheck.results.format import ESTIMATES_OF, FORMAT, convert, decode, parse
from cyclecheck.results.origin import Origin, Scalar
from cyclecheck.results.quantity import drift_of
from cyclecheck.results.ranking import STRAIGHT
from cyclecheck.results.result import Estimate, Kind, leading
from cyclecheck.scaling import Interval, Outcome


class _Bend(msgspec.Struct, gc=False):
    size: float
    interval: Optional[Interval]


class _Fit(msgspec.Struct, gc=False):
    points: Tuple[float, ...]
    scaled: Tuple[float, ...]
    counts: Tuple[float, ...]
    bend: Optional[_Bend]


class _Claim(msgspec.Struct, gc=False):
    outcome: Outcome
    tolerance: Optional[float]
    asserted: bool = False


class _Gate(msgspec.Struct, gc=False):
    outcome: GateOutcome


class Skim(msgspec.Struct, gc=False):
    """Each name means what it does in a Result."""

    format: int
    key: str
    kind: Kind
    device: str
    clock: Optional[str]
    unit: str
    fingerprint: Dict[str, Scalar]
    machine: Dict[str, Any]
    versions: Dict[str, str]
    graph_digest: Optional[str]
    engine_options: Dict[str, str]
    fit: Optional[_Fit]
    estimates: Dict[str, Estimate]
    claims: List[_Claim]
    gate: Optional[_Gate]
    compile_seconds: Tuple[Optional[float], ...] = ()

    @property
    def origin(self) -> Origin:
        facts = self.fingerprint, self.machine, self.versions, self.graph_digest
        return Origin(self.device, self.clock, self.unit, *facts, self.engine_options)

    @property
    def counts(self) -> Sequence[float]:
        if self.fit:
            return self.fit.counts
        return [self.estimates[name].value for name in ESTIMATES_OF[self.kind]]

    @property
    def points(self) -> Sequence[float]:
        return self.fit.points if self.fit else range(len(self.counts))

    @property
    def is_bent(self) -> bool:
        """A bend has no interval where the counts may level off, which a CPU's noise can feign."""
        bend = self.fit.bend if self.fit else None
        if bend is None or bend.size <= STRAIGHT:
            return False
        if bend.interval:
            return bend.interval[0] > STRAIGHT
        return not drift_of(self.device, self.unit).follows_cpu_speed

    @property
    def outcome(self) -> str:
        return str(leading(self.claims)[0].outcome) if self.claims else "measured"


_DECODER = msgspec.json.Decoder(Skim)


def skim(text: bytes) -> Skim:
    """Whatever is unusual goes to the full decoder, which knows how to say what is wrong."""
    with suppress(ValueError, RecursionError, LookupError, msgspec.MsgspecError):
        found = _DECODER.decode(text)
        whole = all(map(found.estimates.__contains__, ESTIMATES_OF[found.kind]))
        if whole and found.format <= FORMAT and min(found.counts) > 0:
            return found
    decode(text)
    return convert(parse(text), Skim)
