"""A profile's work for a person: what its counts buy, and where there may be something to gain."""

from __future__ import annotations

from typing import NamedTuple

from cyclecheck.memory import format_bytes
from cyclecheck.results.inventory import Operator, label
from cyclecheck.results.profile import Profile, cost, summed
from cyclecheck.results.rates import Shortfall, per_count, shortfalls
from cyclecheck.results.repeats import Repeated
from cyclecheck.scaling.wording import TIMER_UNIT, count_form, format_count

GAINS_HEADING = "far below the best rate in this profile, and what that rate would save:"
NO_GAINS = "no dear operator runs far below the best rate in this profile"

_LISTED = 3
_NOUNS = {"multiply_adds": "multiply-adds", "bytes": "bytes"}


class Gain(NamedTuple):
    share: str  # of the batch
    saved: str
    text: str


def repeated_label(group: Repeated) -> str:
    times = f" x{len(group.members)}" if len(group.members) > 1 else ""
    shapes = f" [{group.shapes}]" if group.has_namesake and group.shapes else ""
    return f"{label(group.row)}{times}{shapes}"


def rate_cell(work: int | None, count: float) -> str:
    rate = per_count(work, count)
    return "" if rate is None else format_count(rate)


def work_cells(row: Operator) -> list[str]:
    """Its multiply-adds and its bytes, each in all and for one count."""
    return [
        format_count(row.multiply_adds) if row.multiply_adds else "",
        rate_cell(row.multiply_adds, cost(row)),
        format_bytes(row.bytes) if row.bytes else "",
        rate_cell(row.bytes, cost(row)),
    ]


def has_work(profile: Profile) -> bool:
    return any(row.bytes or row.multiply_adds for row in profile.rows())


def work_line(profile: Profile, unit: str) -> str:
    """Empty if no work is known."""
    if not has_work(profile):
        return ""
    rows = profile.rows()[:-1]
    whole, amounts = summed("", "", rows), []
    if whole.multiply_adds:
        rate = rate_cell(whole.multiply_adds, profile.total)
        amounts.append(f"{format_count(whole.multiply_adds)} multiply-adds ({rate} {_per(unit)})")
    if whole.bytes:
        rate = rate_cell(whole.bytes, profile.total)
        amounts.append(f"{format_bytes(whole.bytes)} moved ({rate} bytes {_per(unit)})")
    unknown = sum(row.bytes is None and cost(row) > 0 for row in rows if row.is_operator)
    but = f"; unknown for {unknown} of the operators" if unknown else ""
    return f"work, from shapes and not counted: {' and '.join(amounts)}{but}"


def gains(profile: Profile, unit: str) -> list[Gain]:
    """The largest few, and the others together."""

    def gain(saved: float, text: str) -> Gain:
        if not saved:
            return Gain("-", "-", text)
        return Gain(f"{saved / (profile.total or 1):.1%}", count_form(unit)(saved), text)

    found = shortfalls(profile)
    listed = [gain(each.gain, _shortfall_text(each, unit)) for each in found[:_LISTED]]
    if others := found[_LISTED:]:
        listed.append(gain(sum(each.gain for each in others), f"{len(others)} more"))
    return listed


def gain_lines(profile: Profile, unit: str) -> list[str]:
    lines = [f"{each.share:>6} {each.saved:>7}  {each.text}" for each in gains(profile, unit)]
    if lines:
        return [GAINS_HEADING, *lines]
    return [NO_GAINS] if has_work(profile) else []


def _shortfall_text(found: Shortfall, unit: str) -> str:
    but = ", but nothing of its size moves bytes much faster" if found.held_by_bytes else ""
    return (
        f"{repeated_label(found.slow)}: {format_count(found.rate)} {_NOUNS[found.work]} "
        f"{_per(unit)}, against {format_count(found.best_rate)} in {label(found.best.first)}{but}"
    )


def _per(unit: str) -> str:
    """Every unit but the timer's is a plural."""
    return f"per {unit if unit == TIMER_UNIT else unit.rstrip('s')}"
