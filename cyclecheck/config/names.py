"""Errors for a misspelt or misplaced name."""

from __future__ import annotations

from difflib import get_close_matches
from typing import Iterable

from cyclecheck.errors import InputError


def unknown(name: str, known: Iterable[str], kind: str) -> InputError:
    """Names may be dotted. Only their last parts are compared, to find one in another table."""
    known = sorted(known)
    by_last_part = {_last_part(each): each for each in known}
    matches = get_close_matches(_last_part(name), by_last_part, n=1)
    if not matches:
        return InputError(f"{name} is not {kind}. Use one of {', '.join(known)}.")
    match = by_last_part[matches[0]]
    place = ", outside any table" if "." in name and "." not in match else ""
    return InputError(f"{name} is not {kind}. Did you mean {match}{place}?")


def _last_part(name: str) -> str:
    return name.rpartition(".")[2].lower()
