"""What trying one setting tells the search. These are stored, as part of a tuning."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Mapping, Optional, TypeVar, Union

Key = TypeVar("Key")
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
    invalid       It could not be built or run. That rules out no other setting. One that needs too
                  many IPUs belongs here, since "does not fit" speaks for those with more memory.
    """

    status: Status
    count_per_item: Optional[float] = None
    seconds: Optional[float] = None  # of one step
    memory: Union[int, float, None] = None  # in bytes
    capacity: Union[int, float, None] = None  # what `memory` must fit in. The host has none.

    @property
    def is_too_large(self) -> bool:
        """For the device, or for the limit on memory."""
        return self.status in ("does not fit", "over limit") and self.count_per_item is None


def cheapest(answers: Mapping[Key, Answer]) -> list[Key]:
    """The settings that meet the limits, the lowest count per item first."""
    counts = {
        key: answer.count_per_item
        for key, answer in answers.items()
        if answer.status == "measured" and answer.count_per_item is not None
    }
    return sorted(counts, key=counts.__getitem__)
