"""Surviving the device errors that Poplar says a reset would mend."""

from __future__ import annotations

from typing import Callable

from cyclecheck.progress import progress
from cyclecheck.scaling.sampling import stopwatch


class Recovery:
    """Tries once more after `fault`, and keeps a note of each time for the result."""

    def __init__(self, label: str, fault: type[Exception], reset: Callable[[], None]) -> None:
        self._label, self._fault, self._reset = label, fault, reset
        self.notes: list[str] = []

    def run(self, work: Callable[[], None]) -> None:
        try:
            return work()
        except self._fault as error:
            # Both frameworks keep the action on the class, where the next error would overwrite it.
            action = getattr(error, "recoveryAction", getattr(error, "recovery_action", "a reset"))
            self.notes.append(f"retried after a device error that asked for {action}: {error}")
        # Not in the handler, whose traceback would keep a dropped executable on its device.
        progress.info("%s: %s", self._label, self.notes[-1])
        with stopwatch.stopped():
            self._reset()
        return work()
