"""The search itself."""

from __future__ import annotations

from typing import Callable, Mapping, NamedTuple

from cyclecheck.search.answers import Answer, Limits
from cyclecheck.search.space import Place, Space, check_space, places


class Searched(NamedTuple):
    answers: Mapping[Place, Answer]  # in the order in which they were tried
    ruled_out: Mapping[Place, Place]  # an untried setting, and the failure that rules it out


def search(
    space: Space,
    limits: Limits,
    attempt: Callable[[Place], Answer],
    *,
    exhaustive: bool = False,
    noise: float = 0.0,
) -> Searched:
    """Look for the setting with the lowest count per item among those that meet the limits.

    `attempt` tries one setting, whose values are `values_at(space, place)`. It is called at most
    once for each, and what it raises passes through. The next setting depends on nothing but the
    arguments and the answers so far, so a search that is given stored answers retraces its steps.

    `noise` is the share by which two readings of one setting may differ, such as 0.05, and 0 on an
    exact clock. `exhaustive` tries every setting, and rules out none.
    """
    check_space(space)
    return Searched({place: attempt(place) for place in places(space)}, {})
