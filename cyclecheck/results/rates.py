"""Which dear operators get far less work done for a count than others in the same profile.

1. A best rate is one that this profile reached. No peak is assumed.
2. An operator needs the time for its multiply-adds or for its bytes, whichever is more. So one that
   is held up by its bytes, as a matrix times a vector is, is not blamed for its multiply-adds.
3. Multiply-adds are held against those of the same precision. Bytes are held against an operator
   that moves about as many or more, since a smaller one may have found them in a cache.
4. A sliver of the batch sets no rate, as its count is mostly noise.
5. Repeated operators are judged together, by their median, so one disturbed count blames nobody.
"""

from __future__ import annotations

from dataclasses import dataclass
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
    """Operators that run far below a rate which others reached."""

    slow: Repeated
    best: Repeated
    work: Work  # the kind that would hold them up, at the best rates

    @property
    def rate(self) -> float:
        return _rate(self.slow, self.work)

    @property
    def best_rate(self) -> float:
        return _rate(self.best, self.work)

    @property
    def gain(self) -> float:
        """What a batch would save at the best rate. Nothing shows that they can reach it."""
        return len(self.slow.members) * self.slow.typical_cost * (1 - self.rate / self.best_rate)


def shortfalls(profile: Profile) -> list[Shortfall]:
    """The most to gain first."""
    groups = [each for each in folded(profile.rows()) if each.first.bytes and each.typical_cost]
    peers = [each for each in groups if _share(each, profile) >= _SLIVER]
    found = [
        each
        for each in (_against_the_best(group, peers) for group in peers)
        if each.rate < _FAR_BELOW * each.best_rate and each.gain >= _WORTH_GAINING * profile.total
    ]
    return sorted(found, key=lambda each: -each.gain)


def shortfall_record(found: Shortfall) -> dict[str, Any]:
    """As JSON has it."""
    return {
        "operators": [each.name for each in found.slow.members],
        "work": found.work,
        "per_count": found.rate,
        "best_per_count": found.best_rate,
        "best": found.best.first.name,
        "gain": round(found.gain),
    }


def per_count(work: int | None, count: float) -> float | None:
    return work / count if work and count > 0 else None


def _against_the_best(group: Repeated, peers: Sequence[Repeated]) -> Shortfall:
    """The group is among its peers, so there is always a best."""
    kinds: list[Work] = ["bytes", "multiply_adds"] if group.first.multiply_adds else ["bytes"]
    candidates = []
    for work in kinds:
        comparable = [peer for peer in peers if _is_comparable(peer.first, group.first, work)]
        candidates.append(Shortfall(group, _fastest(comparable, work), work))
    return min(candidates, key=lambda each: each.gain)


def _is_comparable(peer: Operator, operator: Operator, work: Work) -> bool:
    if work == "multiply_adds":
        return peer.precision == operator.precision
    return (peer.bytes or 0) >= _ABOUT_AS_MANY * (operator.bytes or 0)


def _fastest(groups: Sequence[Repeated], work: Work) -> Repeated:
    return max(groups, key=lambda group: _rate(group, work))


def _rate(group: Repeated, work: Work) -> float:
    return per_count(getattr(group.first, work), group.typical_cost) or 0


def _share(group: Repeated, profile: Profile) -> float:
    return len(group.members) * group.typical_cost / (profile.total or 1)
