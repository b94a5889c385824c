"""What a Session and a Sweep have in common."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TypeVar

from cyclecheck.measure.subject import Subject
from cyclecheck.measure.trial import Series

Self = TypeVar("Self", bound="Measurement")


class Measurement:
    """Holds compiled sessions until it is closed. Its series can be had after that too."""

    _subject: Subject
    _held: ExitStack

    def close(self) -> None:
        """Release the device."""
        self._held.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _series(self) -> list[Series]:
        raise NotImplementedError
