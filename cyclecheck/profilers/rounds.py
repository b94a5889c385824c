"""How often the host counts the parts of a batch."""

from __future__ import annotations

import time
from typing import Callable, Sequence

_FEWEST, _MOST, _SECONDS = 3, 100, 2


def lowest_counts(count: Callable[[], Sequence[int]], *, exact: bool) -> list[int]:
    """The lowest of each part over some rounds, since whatever disturbs a count adds to it."""
    rounds, deadline = [count()], time.monotonic() + _SECONDS
    while not exact and len(rounds) < (_MOST if time.monotonic() < deadline else _FEWEST):
        rounds.append(count())
    return list(map(min, zip(*rounds)))
