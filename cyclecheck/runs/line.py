"""A Result as a line of results.jsonl. Released formats must keep opening: see docs/output.md."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any, Callable, Mapping, TypeVar

from cyclecheck.errors import InputError
from cyclecheck.measure.source import Origin
from cyclecheck.measure.subject import Subject
from cyclecheck.runs.result import Claim, Estimate, Gate, Result, identity
from cyclecheck.scaling import Bend, Fit

FORMAT = 1

T = TypeVar("T")


def encode(result: Result) -> str:
    line = {
        "format": FORMAT,
        "key": result.key,
        "test": result.test,
        "counter": result.counter,
        "subject": identity(result.subject),
        "kind": result.kind,
        **asdict(result.origin),
        "rounds": [list(taken.items()) for taken in result.rounds],
        "estimates": {name: asdict(each) for name, each in result.estimates.items()},
        "fit": result.fit and asdict(result.fit),
        "claims": [asdict(claim) for claim in result.claims],
        "test_outcome": result.test_outcome,
        "reference": result.reference,
        "threshold": result.threshold,
        "gate": result.gate and asdict(result.gate),
    }
    return json.dumps(line, allow_nan=False, default=_number)


def _number(value: Any) -> object:
    """From numpy's scalars, and whatever else a user's counter returns."""
    return value.item() if hasattr(value, "item") else float(value)


def decode(text: str) -> Result:
    line = json.loads(text)
    check_format(line)
    return build(
        Result,
        line,
        subject=_subject(line["subject"]),
        origin=build(Origin, line),
        rounds=tuple(dict(taken) for taken in line["rounds"]),
        estimates={name: build(Estimate, each) for name, each in line["estimates"].items()},
        fit=_fit(line["fit"]),
        claims=tuple(build(Claim, each, fit=_fit(each["fit"])) for each in line["claims"]),
        gate=line["gate"] and build(Gate, line["gate"]),
    )


def check_format(stored: Mapping[str, Any]) -> None:
    if stored["format"] > FORMAT:
        raise InputError(
            f"it is in format {stored['format']}, and this cyclecheck reads up to {FORMAT}. "
            "Upgrade cyclecheck."
        )


def _subject(stored: Mapping[str, Any]) -> Subject:
    against = _subject(stored["against"]) if "against" in stored else None
    return build(Subject, stored, against=against)


def _fit(stored: Mapping[str, Any] | None) -> Fit | None:
    if stored is None:
        return None
    return build(Fit, stored, bend=stored["bend"] and build(Bend, stored["bend"]))


def build(cls: Callable[..., T], stored: Mapping[str, Any], **nested: Any) -> T:
    """Fields that this version does not know are passed over."""
    known = cls.__dataclass_fields__  # type: ignore[attr-defined]
    frozen = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items() if k in known}
    return cls(**{**frozen, **nested})
