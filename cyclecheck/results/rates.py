"""Which dear operators get far less work done for a count than others in the same profile.

1. A best rate is one that this profile reached. No peak is assumed.
2. An operator needs the time for its multiply-adds or for its bytes, whichever is more. So one that
   is held up by its bytes, as a matrix times a vector is, is promised no gain.
3. Multiply-adds are held against those of the same precision. Bytes are held against an operator
   that moves about as many or more, since a smaller one may have found them in a cache.
4. A sliver of the batch sets no rate, as its count is mostly noise.
5. Repeated operators are judged together, by their median, so one disturbed count blames nobody.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, Sequence

from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import Profile
from cyclecheck.results.repeats import Repeated, folded

Work = Literal["multiply_adds", "bytes"]

_FAR_BELOW = 0.5  # of the best rate
_WORTH_GAINING, _SLIVER = 0.01, 0.005  # of the batch
_ABOUT_AS_MANY = 0.5  # times the bytes


@dataclass(frozen=True)
class Shortfall:
    """The rate of some operators, beside the best that comparable ones reached."""

    slow: Repeated
    best: Repeated
    work: Work
    held_by_bytes: bool = False  # they lag in multiply-adds, but nothing moves bytes much faster

    @property
    def rate(self) -> float:
        return _rate(self.slow, self.work)

    @property
    def best_rate(self) -> float:
        return _rate(self.best, self.work)

    @property
    def gain(self) -> float:
        """What a batch would save at the best rate. Nothing shows that they can reach it."""
        return 0 if self.held_by_bytes else _count(self.slow) * (1 - self.rate / self.best_rate)

    def record(self) -> dict[str, Any]:
        """As JSON has it."""
        return {
            "operators": [each.name for each in self.slow.members],
            "work": self.work,
            "per_count": self.rate,
            "best": self.best.first.name,
            "best_per_count": self.best_rate,
            "gain": round(self.gain),
            "held_by_bytes": self.held_by_bytes,
        }


def shortfalls(profile: Profile) -> list[Shortfall]:
    """The most to gain first, and then the dearest."""
    sliver = _SLIVER * profile.total
    peers = [each for each in folded(profile.rows()) if each.first.bytes and _count(each) > sliver]
    found = filter(None, (_shortfall(group, peers, profile.total) for group in peers))
    return sorted(found, key=lambda each: (-each.gain, -_count(each.slow)))


def per_count(work: int | None, count: float) -> float | None:
    return work / count if work and count > 0 else None


def _shortfall(group: Repeated, peers: Sequence[Repeated], total: float) -> Shortfall | None:
    def matters(found: Shortfall) -> bool:
        return found.rate < _FAR_BELOW * found.best_rate and found.gain >= _WORTH_GAINING * total

    moving = _against_the_best(group, peers, "bytes")
    if not group.first.multiply_adds:
        return moving if matters(moving) else None
    multiplying = _against_the_best(group, peers, "multiply_adds")
    if not matters(multiplying):
        return None
    if not matters(moving):
        return replace(multiplying, held_by_bytes=True)
    return min(moving, multiplying, key=lambda each: each.gain)


def _against_the_best(group: Repeated, peers: Sequence[Repeated], work: Work) -> Shortfall:
    """The group is among its peers, so there is always a best."""
    comparable = [peer for peer in peers if _is_comparable(peer.first, group.first, work)]
    return Shortfall(group, max(comparable, key=lambda peer: _rate(peer, work)), work)


def _is_comparable(peer: Operator, operator: Operator, work: Work) -> bool:
    if work == "multiply_adds":
        return peer.precision == operator.precision
    return (peer.bytes or 0) >= _ABOUT_AS_MANY * (operator.bytes or 0)


def _rate(group: Repeated, work: Work) -> float:
    return per_count(getattr(group.first, work), group.typical_cost) or 0


def _count(group: Repeated) -> int:
    return len(group.members) * group.typical_cost
