"""Which clock a session counts with."""

from __future__ import annotations

from cyclecheck.clocks import Clock, open_clock

__all__ = ["set_clock"]

_clock: Clock | None = None


def set_clock(clock: Clock | None) -> None:
    """Count with this clock in sessions built from now on. None restores the best there is."""
    global _clock
    _clock = clock


def current_clock() -> Clock:
    global _clock
    if _clock is None:
        _clock = open_clock()
    return _clock
