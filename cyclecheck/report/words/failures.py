"""The settings of a sweep that gave no count."""

from __future__ import annotations

from collections import defaultdict
from typing import Sequence

from cyclecheck.report.words.wording import listed
from cyclecheck.results.failure import Failure, spelled

_PREDICATES = {"invalid": "is invalid", "too few IPUs": "cannot run here"}
_MOST_NAMED = 3


def failure_lines(failures: Sequence[Failure]) -> list[str]:
    """Each reason is given once, with the settings that share it, and then any advice."""
    settings = defaultdict(list)
    for failure in failures:
        settings[failure.status, failure.reason].append(spelled(failure.setting))
    lines = []
    for (status, reason), (first, *others) in settings.items():
        alike = f", like {listed([f'({each})' for each in others], _MOST_NAMED)}" if others else ""
        lines.append(f"{first} {_PREDICATES.get(status, status)}{alike}: {reason}")
    if advice := dict.fromkeys(failure.advice for failure in failures if failure.advice):
        lines[-1] = " ".join([lines[-1], *advice])
    return lines
