"""Numbers as a person would write them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Sequence

from cyclecheck.memory import format_bytes
from cyclecheck.scaling.verdict import Interval, in_terms_of

EXAMPLES = 5
TIMER_UNIT, BYTES = "ns", "bytes"
TIME_UNITS = (("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1))

_UNITS = {"batches_per_step": "batch", "replicas": "replica", "repeats": "repeat"}


@dataclass(frozen=True)
class Nouns:
    """What a claim's evidence calls its points and its counts, where that is known."""

    parameter: str | None = None
    unit: str = ""

    def count(self, value: float) -> str:
        return count_form(self.unit)(value)

    def cost(self, value: float, formula: str = "x") -> str:
        return f"{self.count(value)} per {per_unit(self.parameter, formula)}"


UNNAMED = Nouns()


def count_form(unit: str) -> Callable[[float], str]:
    """A timer's count is written as a time, and memory as a size: 5.00 ms, and not 5.00M."""
    return {TIMER_UNIT: _format_nanoseconds, BYTES: format_bytes}.get(unit, format_count)


def _format_nanoseconds(count: float) -> str:
    rounded = float(f"{count:.3g}")
    unit, size = next((pair for pair in TIME_UNITS if abs(rounded) >= pair[1]), TIME_UNITS[-1])
    return f"{format_count(rounded / size)} {unit}" if rounded else "0"


def format_count(value: float) -> str:
    """Three significant digits: 331, 4.00, 2.36M."""
    rounded = float(f"{value:.3g}")  # first, so that 999,999 becomes 1.00M and not 1000k
    if rounded == 0:
        return "0"
    for suffix, size in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 1.0)):
        if 1 <= abs(rounded) / size < 1000:
            return f"{rounded / size:#.3g}".rstrip(".") + suffix
    return f"{rounded:.3g}"


def format_share(share: float) -> str:
    """A percentage, with decimals only where it is small: 29%, 1.1%, 0.04%."""
    percent = 100 * share
    if percent > 1000:
        return "over 1000%"
    return f"{percent:.0f}%" if abs(percent) >= 10 else f"{round(percent, 3) + 0.0:.2g}%"


def format_point(point: float) -> str:
    return f"{float(point):.15g}"


def format_tolerance(tolerance: float) -> str:
    return f"{100 * tolerance:g}%"


def per_unit(parameter: str | None, formula: str = "x") -> str:
    """The words after "per" in a cost, when the count follows `formula`."""
    if formula == "x":
        return _UNITS.get(parameter, f"unit of {parameter}") if parameter else "unit"
    named = parameter and parameter not in _UNITS
    return f"unit of {in_terms_of(str(parameter), formula) if named else formula}"


def format_some(items: Sequence[str]) -> str:
    """The first few, and a sign if there are more."""
    return ", ".join(items[:EXAMPLES]) + (", ..." if len(items) > EXAMPLES else "")


def with_interval(value: float, interval: Interval | None, form: Callable[[float], str]) -> str:
    """Such as "29% (25% to 32%)", leaving out an interval too narrow to show."""
    if interval is None or form(interval[0]) == form(interval[1]):
        return form(value)
    return f"{form(value)} ({form(interval[0])} to {form(interval[1])})"
