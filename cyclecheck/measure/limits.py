"""The claims that memory stays under a limit: so many bytes, or a share of a tile."""

from __future__ import annotations

from numbers import Real
from typing import Mapping

from cyclecheck.errors import InputError
from cyclecheck.memory import format_bytes
from cyclecheck.results.footprint import Footprint
from cyclecheck.scaling import Verdict
from cyclecheck.scaling.decision import INCLUSIVE
from cyclecheck.scaling.wording import format_point, format_tolerance


def check_headroom(headroom: float) -> None:
    if not (isinstance(headroom, Real) and 0 <= float(headroom) < 1):
        raise InputError(
            f"Headroom is a share of a tile from 0 up to 1, such as 0.1 for 10%, not {headroom!r}."
        )


def judge_fit(
    footprints: Mapping[float, Footprint], parameter: str | None, headroom: float
) -> Verdict:
    capacity = min(footprint.capacity or 0 for footprint in footprints.values())
    claim = f"within {format_tolerance(1 - headroom)} of a tile" if headroom else "within a tile"
    return _verdict(footprints, parameter, (1 - headroom) * capacity, claim)


def judge_bytes(
    footprints: Mapping[float, Footprint], parameter: str | None, limit: float
) -> Verdict:
    return _verdict(footprints, parameter, limit, f"within {format_bytes(limit)}")


def _verdict(
    footprints: Mapping[float, Footprint], parameter: str | None, limit: float, claim: str
) -> Verdict:
    """The fullest point decides."""
    x, fullest = max(footprints.items(), key=lambda item: (item[1].peak, item[0]))
    holds = fullest.peak <= limit * INCLUSIVE
    where = f" at {parameter}={format_point(x)}" if parameter else ""
    margin = f"{format_bytes(abs(limit - fullest.peak))} {'under' if holds else 'over'} the limit"
    evidence = [f"{format_bytes(fullest.peak)}{where}, which is {margin}", *_fullest_lines(fullest)]
    return Verdict("pass" if holds else "fail", claim, tuple(evidence), rounds=(), noise=0.0)


def _fullest_lines(footprint: Footprint) -> list[str]:
    if footprint.capacity and (place := footprint.fullest):
        ipu, tile = place
        share, capacity = footprint.peak / footprint.capacity, format_bytes(footprint.capacity)
        return [f"tile {tile} of IPU {ipu} is the fullest, at {share:.1%} of its {capacity}"]
    weights = footprint.weight_bytes or 0
    return [f"weights {format_bytes(weights)}, one batch {format_bytes(footprint.peak - weights)}"]
