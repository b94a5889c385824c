"""Finding the count in what a command prints, as it prints it."""

from __future__ import annotations

import codecs
import math
import re
import sys
from typing import Literal

from cyclecheck import numbers
from cyclecheck.errors import InputError

# The lines of TensorFlow, PopTorch, PopART's examples and PopART's test. The group takes the whole
# word, so that no part passes for it.
_SDK_LINE = re.compile(
    r"(?:Cycle count|Total number of IPU cycles|Hardware cycle count per 'run'"
    r"|BPS:\s*\d+\s+Cycles):\s*(\S+(?:\s\d{3}\b)*)"
)
_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")  # colours, and moves of the cursor
_GROUPER = ",\u00a0\u2009\u202f'\u2019"
# A plain space also separates columns, so it groups digits only where a word follows them.
_NUMBER_GOES_ON = re.compile(rf"\.?\d|[{_GROUPER}]\d{{3}}(?!\d)|( \d{{3}})+ [^\W\d]|[eE][-+]?\d")
_NUMBER_BEGAN = re.compile(rf"\d([.{_GROUPER}]|[eE][-+]?)?$")
# Up to two words, less the unit of an earlier number, as in `9 it/s took`.
_LABEL_BEFORE = re.compile(r"(?<!\d\s)(?<!\S)(?:[^\s\d,;]+\s+)?\S*[^\W\d][^\w,;]*$")
_UNIT_BEFORE = re.compile(r"[(\[](?!min\W)([^\W\d]+)[)\]][\s:=]*$")  # time (us): 400
_WORD_AFTER = re.compile(
    r"\s*(?:\(?(?:\u00b1|\+/?-)\s*[\d.,]+\)?\s*)?[(\[]?"  # past a spread, and into brackets
    r"(?!min\s+[\d.]+(?![\d.]|\s*s))"  # in `5 min 3 max 9`, the word labels the next number
    r"((?:#?/)?[^\W\d]+(?:(?:\s?/\s?| per )\w+)?)\b(?!\s*=|:\s)"  # and so it does in `5 min=3`
)
_IN_PARTS = re.compile(r"\s*(?:h|m|min)\s*[\d.]+\s*(?:m|min|s)")  # 1 min 30 s
_MULTIPLE = re.compile(r"[kKMG](?:cycles)?")
_WHOLE_THINGS = re.compile(r"cycles|instructions|ticks", re.IGNORECASE)
_OTHER_UNITS = ("ns", "us", "\u00b5s", "ms", "s", "min", "B", "kB", "KiB", "MB", "MiB", "GB", "GiB")
_AS_PRINTED = "count"

_LONGEST_LINE, _LONGEST_MATCH, _CONTEXT = 65_536, 4096, 40  # characters
_TAIL_BYTES, _TAIL_LINES = 4000, 20


class CountReader:
    """Reads the SDK's own lines, or the one group of `pattern`, from every run of a sweep.

    It holds all of them to one unit and one decimal mark. An error's text reads on from the name
    of the command.
    """

    def __init__(
        self,
        unit: str | None = None,
        pattern: str | None = None,
        take: Literal["last", "sum"] | None = None,
        decimal: str | None = None,
    ) -> None:
        self.pattern, self.regex = pattern, _compiled(pattern)
        self.unit = unit or ("cycles" if pattern is None else _AS_PRINTED)  # as stored
        given = {"unit": self.unit, "pattern": pattern, "take": take}
        self.identity = {name: value for name, value in given.items() if value}
        self._asked, self._take = unit or "", take
        self._decimal = decimal or ("." if pattern is None else None)
        self._marks: dict[str, str] = {}  # each with a figure that used it
        self._target: str | None = None
        if numbers.is_rate(self._asked):
            raise InputError(f"--unit {_is_a_rate(self._asked)}")

    def count(self, stdout: Output, stderr: Output) -> float:
        """The count of one run."""
        for error in filter(None, (stdout.error, stderr.error)):
            raise error
        found = [output for output in (stdout, stderr) if output.counts]
        counts = stdout.counts + stderr.counts
        if not counts and self.pattern is not None:
            raise InputError(f"printed no line that matches --pattern {self.pattern}")
        if not counts:
            raise InputError(
                "printed no `Cycle count: N`, `Total number of IPU cycles: N` or `Hardware cycle "
                "count per 'run': N`. The SDK counts on hardware only, and PopTorch needs "
                "logCycleCount(True). For any other line, give --pattern."
            )
        if counts > 1 and self._take is None:
            raise InputError(f"printed {counts} counts. Choose --take last or --take sum.")
        if self._take == "last" and len({output.last for output in found}) > 1:
            raise InputError(
                "printed counts on both stdout and stderr, so the last is unknown. Narrow "
                "--pattern, or print them on one."
            )
        return stdout.total + stderr.total if self._take == "sum" else found[-1].last

    def number(self, match: re.Match[str]) -> float:
        text = match[1].strip().rstrip(".,;)")
        if _is_partial(match):
            raise InputError(
                f"printed {_around(match)}, where --pattern takes only {text!r} of the "
                r"number. Use (\S+) for the group, or ([\d\s]+) if spaces group its digits."
            )
        figure, unit = numbers.split_unit(text)
        if self.pattern is None and not unit:  # the SDK's line says what it counts
            return self._figure(figure, whole=True)
        start = match.start(1) + match[1].index(text)
        written = _written_unit(match.string, start, start + len(figure))
        unit = written[1] if written else unit
        self._refuse_rates(match, unit)
        whole = bool(_WHOLE_THINGS.search(f"{unit} {self._asked}"))
        return self._figure(figure, whole=whole) * self._scale(match, unit, written)

    def _refuse_rates(self, match: re.Match[str], unit: str) -> None:
        """The words before a number speak for it only if nothing else says that it is a cost."""
        names = [unit]
        if not (_is_a_cost(unit) or _is_a_cost(self._asked)):
            start = match.start(1)
            label = _LABEL_BEFORE.search(match.string, max(start - _CONTEXT, 0), start)
            names += [label[0].strip(" \t:=")] if label else []
        for name in filter(numbers.is_rate, names):
            raise InputError(f"printed {_around(match)}. {_is_a_rate(name)}")

    def _figure(self, figure: str, *, whole: bool) -> float:
        def describe(text: str) -> str:
            return f"printed {text[:200]!r} for a count, which"

        mark, *other = numbers.possible_marks([figure], self._decimal, describe)
        if other:
            mark = numbers.assumed_mark([figure], describe, trust_points=not whole)
        if "." in figure or "," in figure:
            self._marks[mark] = figure
        if len(self._marks) > 1:
            both = " and ".join(map(repr, self._marks.values()))
            raise InputError(f"printed {both} in one sweep. Name the decimal mark with --decimal.")
        (number,) = numbers.floats([figure], mark)
        if not 0 <= number < math.inf:
            raise InputError(f"{describe(figure)} must be finite and above zero.")
        return number

    def _scale(self, match: re.Match[str], unit: str, written: re.Match[str] | None) -> float:
        """What turns a figure printed in `unit` into the unit that is stored."""
        known = numbers.known_unit(unit)
        in_parts = written and _IN_PARTS.match(match.string, written.start())
        if (in_parts or _MULTIPLE.fullmatch(unit)) and not _spells_out(match, written, "?"):
            raise InputError(
                f"printed {_around(match)}, where {unit!r} could change from run to run. Print "
                "the count in full, or end --pattern with that unit."
            )

        if not known:
            unit = target = self._asked if numbers.known_unit(self._asked) else ""
        elif numbers.conversion(unit, self._asked):
            target = self._asked
        elif self._asked == _AS_PRINTED or _spells_out(match, written, *_others(unit)):
            target = unit
        else:
            target = self.unit = known.base
        if self._target is None:
            self._target = target
        if numbers.conversion(target, self._target) != 1:
            raise InputError(
                f"printed {_around(match)}, after a count in {self._target or 'no unit'}. Narrow "
                "--pattern, or name the unit to convert to with --unit."
            )
        return numbers.conversion(unit, target) or 1


class Output:
    """One stream of one run. It keeps a tally and its own end, however much is printed."""

    def __init__(self, reader: CountReader) -> None:
        self.counts, self.total, self.last = 0, 0.0, 0.0
        self.error: InputError | None = None  # kept for later, as a crash would explain it
        self._reader, self._word = reader, _required_word(reader.pattern)
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
        self._tail = b""
        self._open_line, self._searched = "", 0

    def feed(self, data: bytes) -> None:
        """Takes the next bytes, or none at the end."""
        self._tail = (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        if self.error is None:
            try:
                self._search(self._open_line + self._decoder.decode(data), final=not data)
            except InputError as error:
                self.error = error

    def last_lines(self) -> list[str]:
        """The end of the stream, with nothing in it that a terminal would act on."""
        text = _ESCAPE.sub("", self._tail.decode("utf-8-sig", errors="replace"))
        lines = [line.expandtabs() for line in text.splitlines() if line.strip()][-_TAIL_LINES:]
        return ["".join(c if c.isprintable() else "?" for c in line) for line in lines]

    def _search(self, text: str, *, final: bool) -> None:
        if "\x1b" in text:
            text = _ESCAPE.sub("", text)
        end = len(text) if final else max(text.rfind("\n"), text.rfind("\r")) + 1
        ended, line = text[:end], text[end:]
        if ended and self._word in ended:
            first, *others = ended.splitlines()
            self._tally(first, self._searched)
            for each in filter(self._reader.regex.search, (s for s in others if self._word in s)):
                self._tally(each)
        if ended:
            self._searched = 0
        if len(line) > _LONGEST_LINE:  # searched in pieces, each of which overlaps the next
            stop = len(line) - _LONGEST_MATCH
            resume = max(stop, self._tally(line, self._searched, stop))
            line, self._searched = line[resume - _CONTEXT :], _CONTEXT
        self._open_line = line

    def _tally(self, line: str, start: int = 0, stop: int = sys.maxsize) -> int:
        """Counts the matches that begin in the range, and returns where the last of them ends."""
        for match in self._reader.regex.finditer(line, start) if self._word in line else ():
            if match.start() >= stop:
                break
            start = match.end()
            if match[1]:
                self.last = self._reader.number(match)
                self.counts, self.total = self.counts + 1, self.total + self.last
        return start


def _compiled(pattern: str | None) -> re.Pattern[str]:
    try:
        regex = _SDK_LINE if pattern is None else re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"--pattern is not a regular expression: {error}.") from None
    if regex.groups != 1:
        raise InputError(
            rf"--pattern needs one group, around the number, as in 'took (\S+)'; it has "
            f"{regex.groups}. Write any other group as (?:...)."
        )
    return regex


def _required_word(pattern: str | None) -> str:
    """Letters that every match holds, if that is plain. Looking for them is far the quicker."""
    if pattern is None:
        return "ycle"
    if re.search(r"\||\(\?|\\N", pattern):
        return ""
    ends = re.split(r"[(\[].*[)\]]", pattern, flags=re.DOTALL)
    return max(re.findall(r"(?<![\\\w])[A-Za-z]+(?![?*{])", " ".join(ends)), key=len, default="")


def _is_partial(match: re.Match[str]) -> bool:
    """Whether the number runs past an end of the group at which the pattern says no more."""
    line, (start, end) = match.string, match.span(1)
    cut_after = end == match.end() and _NUMBER_GOES_ON.match(line, end)
    cut_before = start == match.start() and _NUMBER_BEGAN.search(line, max(0, start - 3), start)
    return bool(cut_after or cut_before)


def _spells_out(match: re.Match[str], unit: re.Match[str] | None, *others: str) -> bool:
    """Whether the pattern would miss the line with any of these others in place of its unit."""
    if unit is None or match.start(1) <= unit.start(1) < match.end(1):
        return False
    before, after = match.string[: unit.start(1)], match.string[unit.end(1) :]

    def still_matches(other: str) -> bool:
        shift = (len(other) - len(unit[1])) * (unit.end(1) <= match.start())
        found = match.re.match(before + other + after, match.start() + shift)
        return bool(found and found[1] == match[1])

    return not any(map(still_matches, others))


def _written_unit(line: str, start: int, end: int) -> re.Match[str] | None:
    """The word after the figure or, if that is no time or size, one in brackets before it."""
    after = _WORD_AFTER.match(line, end)
    if after and (_is_a_cost(after[1]) or numbers.is_rate(after[1])):
        return after
    before = _UNIT_BEFORE.search(line, max(start - _CONTEXT, 0), start)
    return before if before and numbers.known_unit(before[1]) else after


def _is_a_cost(unit: str) -> bool:
    return bool(numbers.known_unit(unit) or _WHOLE_THINGS.fullmatch(unit))


def _others(unit: str) -> list[str]:
    return [other for other in _OTHER_UNITS if numbers.conversion(unit, other) not in (None, 1)]


def _around(match: re.Match[str]) -> str:
    return repr(match.string[max(0, match.start(1) - 100) :][:200].strip())


def _is_a_rate(name: str) -> str:
    return (
        f"{name!r} is a rate, and a rate is not a cost: it falls when the work gets slower. "
        "Read a time or a count of cycles."
    )
