"""What tells one series from another, and finds it again in the next run."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, Mapping, Optional, Tuple

from cyclecheck.scaling import Verdict


@dataclass(frozen=True)
class SeriesId:
    """One measurement of a test. With the test and a counter, it makes the key of a series."""

    workload: str
    name: Optional[str] = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    framework: Optional[str] = None
    parameter: Optional[str] = None
    config: Mapping[str, Any] = field(default_factory=dict)
    against: Optional[SeriesId] = None  # the other side of a comparison
    # If the user said: one number, or one for each point. It is no part of the identity.
    items_per_batch: Tuple[int, ...] = field(default=(), compare=False)
    tuned: bool = False  # the count per item of a search's winner, whichever setting that is

    @property
    def label(self) -> str:
        return self.name or ("the workload" if self.workload == "<lambda>" else self.workload)

    def beside(self, other: SeriesId) -> str:
        """Its label, with the settings that tell it from a namesake."""
        if self.label != other.label:
            return self.label
        ours, theirs = ({**each.arguments, **each.config} for each in (self, other))
        own = [f"{key}={value}" for key, value in ours.items() if theirs.get(key) != value]
        default = [f"default {key}" for key in theirs if key not in ours]
        return f"{self.label} ({', '.join([*own, *default])})" if own or default else self.label

    def stored(self, *without: str) -> dict[str, Any]:
        """Empty fields stay out, so that a new one changes no key."""
        fields = {**vars(self), "against": self.against and self.against.stored(*without)}
        return {name: value for name, value in fields.items() if value and name not in without}

    def key(self, test: str, counter: str) -> str:
        made_from = {"test": test, "counter": counter, **self.stored("items_per_batch")}
        return hashlib.sha256(json.dumps(made_from, sort_keys=True).encode()).hexdigest()[:16]

    def sentence(self, counter: str, claim: Verdict | None = None) -> str:
        """Such as "sin_chain is not linear in size", or with no claim "sin_chain over size"."""
        label = self.beside(self.against) if self.against and claim is not None else self.label
        if self.tuned:
            label = f"the best {label}"
        counted = label if counter == "outer" else f"{counter} of {label}"
        if claim is None:
            return f"{counted} over {self.parameter}" if self.parameter else counted
        return f"{counted} {claim.predicate_in(self.parameter)}"


def short_key(key: str) -> str:
    """Enough of it for a file's name or a command."""
    return key[:8]
