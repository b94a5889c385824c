"""The difference between two profiles, in words."""

from __future__ import annotations

from typing import Iterator

from cyclecheck.report.words import causes
from cyclecheck.report.words.findings import from_to
from cyclecheck.report.words.wording import format_change
from cyclecheck.results.inventory import label
from cyclecheck.results.profile import UNATTRIBUTED, by_type, rise, signed
from cyclecheck.results.profile_change import ProfileChange
from cyclecheck.results.quantity import drift_of
from cyclecheck.results.text import aligned
from cyclecheck.scaling.wording import count_form

_MOST_PARTS, _MOST_TYPES = 12, 6


def lines(name: str, change: ProfileChange, device: str, unit: str) -> Iterator[str]:
    low, high = map(format_change, change.interval)
    figures = f"{from_to(change.old.profile.total or 1, change.new.profile.total, unit)} per batch"
    if change.changed:
        yield f"{name}: {figures}, {format_change(change.size)} ({low} to {high})"
    else:
        yield f"{name}: no change beyond noise ({low} to {high}), {figures}"
    cause = change.cause(_MOST_PARTS)
    explanation = [*aligned(causes.table(cause, unit).rows, gap=3), causes.conclusion(cause)]
    yield from (f"  {line}" for line in explanation if line)
    if types := _by_type(change, unit):
        yield f"by type: {types}"
    if not change.changed and drift_of(device, unit).follows_cpu_speed:
        yield "To see a smaller change, add --cycle-clock=instructions."


def _by_type(change: ProfileChange, unit: str) -> str:
    moved = [pair for pair, changed in change.of_groups(by_type) if changed]
    form = count_form(unit)
    types = [pair for pair in moved if pair.latest.name != UNATTRIBUTED][:_MOST_TYPES]
    return ", ".join(f"{label(pair.latest)} {signed(rise(pair), form)}" for pair in types)
