"""Numbers as a person would write them."""

from __future__ import annotations

from typing import Callable, Sequence

from cyclecheck.scaling.verdict import Interval

EXAMPLES = 5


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


def format_some(items: Sequence[str]) -> str:
    """The first few, and a sign if there are more."""
    return ", ".join(items[:EXAMPLES]) + (", ..." if len(items) > EXAMPLES else "")


def with_interval(value: float, interval: Interval | None, form: Callable[[float], str]) -> str:
    """Such as "29% (25% to 32%)", leaving out an interval too narrow to show."""
    if interval is None or form(interval[0]) == form(interval[1]):
        return form(value)
    return f"{form(value)} ({form(interval[0])} to {form(interval[1])})"
