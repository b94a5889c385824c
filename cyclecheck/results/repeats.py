"""Names that differ only in their numbers, as those of repeated layers do."""

from __future__ import annotations

import re
from typing import Sequence

_NUMBER = re.compile(r"(\d+)")


def unnumbered(name: str) -> str:
    return _NUMBER.sub("*", name)


def shared_name(names: Sequence[str]) -> str:
    """Of names that are equal when unnumbered. It has a star for each number that differs."""
    columns = zip(*map(_NUMBER.split, names))
    return "".join(column[0] if len(set(column)) == 1 else "*" for column in columns)
