"""Text for a terminal."""

from __future__ import annotations

import sys
from typing import Iterable

from cyclecheck.results.text import printable


def print_lines(lines: Iterable[str]) -> None:
    """Labels are the user's, and may hold what the terminal cannot show or would act on."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(printable(line).encode(encoding, "backslashreplace").decode(encoding))
