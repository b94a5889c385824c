"""What trying one setting tells the search. These are stored, as part of a tuning."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Mapping, Optional

from cyclecheck.search.space import Place

Status = Literal["measured", "over limit", "does not fit", "invalid"]


@dataclass(frozen=True)
class Limits:
    seconds: Optional[float] = None  # of one step
    memory: Optional[float] = None  # in bytes


@dataclass(frozen=True)
class Answer:
    """Give every figure that is known, whatever the status.

    measured      It ran and meets the limits. It has a count.
    over limit    Its `seconds` or its `memory` exceeds the limit. If it is the memory, it was never
                  run, and has neither a count nor seconds.
    does not fit  The device cannot hold it. It has `memory` and `capacity` if the compiler said.
    invalid       It could not be built or run. That says nothing about any other setting.
    """

    status: Status
    count_per_item: Optional[float] = None
    seconds: Optional[float] = None  # of one step
    memory: Optional[float] = None  # in bytes
    capacity: Optional[float] = None  # what `memory` must fit in. The host has none.


def cheapest(answers: Mapping[Place, Answer]) -> list[Place]:
    """The settings that meet the limits, the lowest count per item first."""
    counts = {
        place: answer.count_per_item
        for place, answer in answers.items()
        if answer.status == "measured" and answer.count_per_item is not None
    }
    return sorted(counts, key=counts.__getitem__)
