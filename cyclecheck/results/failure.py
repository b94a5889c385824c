"""Failure: a setting that gave no count, and why."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, Mapping

Fault = Literal["invalid", "too few IPUs", "does not fit", "cannot run"]


@dataclass(frozen=True)
class Failure:
    setting: Mapping[str, Any]  # what tells it from the others
    status: Fault
    reason: str  # in the words of whatever refused it


def spelled(setting: Mapping[str, Any]) -> str:
    """Such as "batch=4, replicas=2"."""
    return ", ".join(f"{name}={value}" for name, value in setting.items())
