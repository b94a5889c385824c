"""Failure: a setting that gave no count, and why."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, Mapping

Fault = Literal["invalid", "too few IPUs", "does not fit", "cannot run"]


@dataclass(frozen=True)
class Failure:
    setting: Mapping[str, Any]  # what tells it from the others
    status: Fault
    reason: str  # in the words of whatever refused it
    advice: str = ""  # which many failures may share

    def as_text(self) -> Failure:
        """For storing: a value that was refused may be one that JSON cannot hold."""
        return replace(self, setting={name: str(value) for name, value in self.setting.items()})


def spelled(setting: Mapping[str, Any]) -> str:
    """Such as "batch=4, replicas=2"."""
    return ", ".join(f"{name}={value}" for name, value in setting.items())
