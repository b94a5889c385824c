"""The stored form of a Result, and the one decoder of all that is stored. See docs/output.md.

A ValueError from here reads on from the name of what was stored: "has no name".
"""

from __future__ import annotations

import json
import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from cyclecheck.errors import InputError
from cyclecheck.results.finding import Finding, Shift
from cyclecheck.results.footprint import Tile
from cyclecheck.results.inventory import rows_of
from cyclecheck.results.result import Result

FORMAT = 1
MOST_MB = 1000  # in one stored file
LARGEST = 1e100  # beyond any count, and far enough from overflow to do arithmetic on

T = TypeVar("T")

_OF_A_CLAIM = (
    *("claim", "outcome", "evidence", "samples", "noise", "tolerance", "fit"),
    *("asserted", "negated"),
)
ESTIMATES_OF = {
    "sweep": ("slope", "overhead"),
    "count": ("count",),
    "comparison": ("count", "against"),
}


def encode(result: Result) -> str:
    """A line of results.jsonl. The result holds the samples once for all its claims."""
    line = {"format": FORMAT, "key": result.key, **_plain(result), **vars(result.origin)}
    del line["origin"]
    line["subject"] = result.subject.stored()
    line["rounds"] = [list(taken.items()) for taken in result.rounds]
    line["claims"] = [
        {name: getattr(claim, name) for name in _OF_A_CLAIM} for claim in result.claims
    ]
    return json.dumps(line, allow_nan=False, default=_plain)


def decode(text: str | bytes) -> Result:
    line = parse(text)
    line["origin"], line["rounds"] = line, list(map(dict, line["rounds"]))
    for claim in line["claims"]:
        claim["rounds"] = ()
        claim.setdefault("negated", claim["claim"] == "not linear")  # up to 0b1b135, the only sign
    result = convert(line, Result)
    vars(result)["key"] = str(line["key"])
    del line["origin"]  # or the circle would wait for the garbage collector
    rounds, fit = result.rounds, result.fit
    if not (rounds and rounds[0] and result.estimates.keys() >= set(ESTIMATES_OF[result.kind])):
        raise ValueError("lacks its samples or its estimates")
    if fit and not len(fit.points) == len(fit.counts) == len(set(fit.scaled)) > 1:
        raise ValueError("lacks a part of its fit")
    counts = [*result.counts, *result.reference, *(n for taken in rounds for n in taken.values())]
    if not (0 < min(counts) <= max(counts) < LARGEST and max(map(abs, rounds[0])) < LARGEST):
        raise ValueError("holds a count or a point that no run gives")
    _check_tables(result)
    _check_finding(result.gate.finding if result.gate else None)
    for claim, stored in zip(result.claims, line["claims"]):
        whole = stored["samples"] == result.samples  # then the rounds may be of any lengths
        claim.rounds = rounds if whole else rounds[: stored["samples"] // len(rounds[0])]
    return result


def read_stored(path: Path) -> bytes:
    if (size := path.stat().st_size) > MOST_MB * 10**6:
        raise InputError(
            f"{path.name} has {size:,} bytes, and the limit is {MOST_MB:,} MB. Move it away, and "
            "split the tests over several runs."
        )
    return path.read_bytes()


def parse(text: str | bytes) -> dict[str, Any]:
    """A stored JSON object, in a format that this version reads."""
    try:
        stored = msgspec.json.decode(text)
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    except msgspec.DecodeError:  # it takes neither an editor's UTF-16 nor a name that is no text
        try:
            stored = json.loads(text, parse_constant=_number_in_range, parse_float=_number_in_range)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"is not JSON that cyclecheck wrote ({error})") from None
    if not (isinstance(stored, dict) and type(stored.get("format")) in (int, float)):
        raise InputError("format must be a number, as it is in every file that cyclecheck writes.")
    if stored["format"] > FORMAT:
        raise InputError(
            f"it is in format {stored['format']}, and this cyclecheck reads up to {FORMAT}. "
            "Upgrade cyclecheck."
        )
    return stored


def convert(stored: object, kind: type[T]) -> T:
    """Checked against the annotations of `kind`. Fields that it does not know are passed over."""
    try:
        return msgspec.convert(stored, kind)
    except msgspec.ValidationError as error:
        missing = re.search(r"missing required field `(\w+)`", str(error))
        place = re.search(r" - at .*`\$\.?(.+)`", str(error))
        fault = f"has no {missing[1]}" if missing else "holds a value that no run gives"
        raise ValueError(fault + (f", in {place[1]}" if place else "")) from None


def _check_tables(result: Result) -> None:
    profiles = filter(None, [*result.profiles, result.gate.profile if result.gate else None])
    tables = [result.origin.inventory, result.weights, *(each.table for each in profiles)]
    for packed in filter(None, tables):
        rows_of(packed)
    for footprint in result.footprints:
        if footprint.tile_table:
            rows_of(footprint.tile_table, Tile, "tiles")


def _check_finding(finding: Finding | None) -> None:
    if finding and not (finding.shifts and all(map(_is_possible, finding.shifts))):
        raise ValueError("holds a finding that no gate gives")


def _is_possible(shift: Shift) -> bool:
    return min(shift.old, shift.new, shift.batches) > 0 and shift.interval[1] >= -1


def _plain(value: Any) -> Any:
    """From our dataclasses, numpy's scalars, and whatever else a user's counter returns."""
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value.item() if hasattr(value, "item") else float(value)


def _number_in_range(text: str) -> float:
    if not abs(float(text)) < LARGEST:
        raise ValueError(f"{text[:20]} is not a number in range")
    return float(text)
