"""Finding the count in what a command printed."""

from __future__ import annotations

import math
import os
import re
from dataclasses import dataclass
from typing import IO, Iterator, Literal

from cyclecheck.errors import InputError

# TensorFlow's line and PopTorch's. The group takes the whole word, so that no part passes for it.
_SDK_LINE = re.compile(r"(?:Cycle count|Total number of IPU cycles):\s*(\S+(?:\s\d{3}\b)*)")
_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")  # colours, and moves of the cursor
_GROUPED = re.compile(r"[1-9]\d{0,2}([,'\s])\d{3}(\1\d{3})*(\.\d+)?")
_TWO_READINGS = re.compile(r"\d+,\d{3}")
_NUMBER_GOES_ON = re.compile(r"\.?\d|,\d{3}(?!\d)|[eE][-+]?\d")
_NUMBER_BEGAN = re.compile(r"\d([.,]|[eE][-+]?)?$")
_TAIL_BYTES, _TAIL_LINES = 4000, 20


@dataclass(frozen=True)
class CountReader:
    """Reads the SDK's own lines, or the one group of `pattern`."""

    unit: str
    pattern: str | None = None
    take: Literal["last", "sum"] | None = None

    def __post_init__(self) -> None:
        try:
            groups = self._regex.groups
        except re.error as error:
            raise InputError(f"--pattern is not a regular expression: {error}.") from None
        if groups != 1:
            raise InputError(
                rf"--pattern needs one group, around the number, as in 'took (\S+) ms'; it has "
                f"{groups}. Write any other group as (?:...)."
            )

    def read(self, stdout: IO[bytes], stderr: IO[bytes]) -> float:
        """The count. An error's text reads on from the name of the command."""
        found = [counts for stream in (stdout, stderr) if (counts := list(self._counts(stream)))]
        counts = [count for each in found for count in each]
        if not counts and self.pattern is not None:
            raise InputError(f"printed no line that matches --pattern {self.pattern}")
        if not counts:
            raise InputError(
                "printed no `Cycle count: N` or `Total number of IPU cycles: N`. The SDK prints "
                "them on hardware only, and PopTorch needs logCycleCount(True). For any other "
                "line, give --pattern."
            )
        if len(counts) > 1 and self.take is None:
            raise InputError(f"printed {len(counts)} counts. Choose --take last or --take sum.")
        if self.take == "last" and len({each[-1] for each in found}) > 1:
            raise InputError(
                "printed counts on both stdout and stderr, so the last is unknown. Narrow "
                "--pattern, or print them on one."
            )
        return sum(counts) if self.take == "sum" else counts[-1]

    @property
    def _regex(self) -> re.Pattern[str]:
        return _SDK_LINE if self.pattern is None else re.compile(self.pattern)

    def _counts(self, stream: IO[bytes]) -> Iterator[float]:
        stream.seek(0)
        regex = self._regex
        for data in stream:
            for line in _lines(data):
                yield from (self._number(match) for match in regex.finditer(line) if match[1])

    def _number(self, match: re.Match[str]) -> float:
        text = match[1].strip().rstrip(".,;)")
        if _is_partial(match):
            raise InputError(
                f"printed {match.string[:200]!r}, where --pattern takes only {text!r} of the "
                r"number. Use (\S+) for the group."
            )
        # 1,234 cycles are whole, but 1,234 ms could be either.
        plain = self.pattern is not None and _TWO_READINGS.fullmatch(text)
        grouped = None if plain else _GROUPED.fullmatch(text)
        try:
            number = float(text.replace(grouped[1], "") if grouped else text)
        except ValueError:
            number = math.nan
        if not 0 <= number < math.inf:
            raise InputError(
                f"printed {text[:200]!r} for a count. It must be a number above zero with one "
                "reading, such as 1234, 12.5 or 1.2e6."
            )
        return number


def last_lines(stream: IO[bytes]) -> list[str]:
    """The end of a stream, with nothing in it that a terminal would act on."""
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
    lines = [line.expandtabs() for line in _lines(stream.read()) if line.strip()][-_TAIL_LINES:]
    return ["".join(c if c.isprintable() else "?" for c in line) for line in lines]


def _lines(data: bytes) -> list[str]:
    return _ESCAPE.sub("", data.decode("utf-8-sig", errors="replace")).splitlines()


def _is_partial(match: re.Match[str]) -> bool:
    """Whether the number runs past an end of the group at which the pattern says no more."""
    line, (start, end) = match.string, match.span(1)
    cut_after = end == match.end() and _NUMBER_GOES_ON.match(line, end)
    cut_before = start == match.start() and _NUMBER_BEGAN.search(line, max(0, start - 3), start)
    return bool(cut_after or cut_before)
