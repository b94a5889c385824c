"""Read numbers and their units as people write them, and refuse those with two readings.

An error names a figure through `describe`, which knows where it was written.
"""

from __future__ import annotations

import math
import re
from itertools import filterfalse
from numbers import Real
from typing import Callable, NamedTuple, Pattern, Sequence

from cyclecheck.errors import InputError

MARKS = {"point": ".", "comma": ","}
_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " \u00a0\u2009\u202f'\u2019_"  # separate thousands under either decimal mark


class Unit(NamedTuple):
    base: str
    size: float


_NANOSECONDS = {
    "ps psec picosecond": 1e-3,
    "ns nsec nano nanosecond": 1,
    "us \u03bcs usec \u03bcsec micro microsecond": 1e3,
    "ms msec milli millisecond": 1e6,
    "s sec second": 1e9,
    "min minute": 60e9,
    "h hr hour": 3600e9,
}
_BYTES = {
    "b byte": 1,
    **{f"{prefix}b {prefix}byte": 1000**n for n, prefix in enumerate("kmgt", start=1)},
    **{f"{prefix}ib": 1024**n for n, prefix in enumerate("kmgt", start=1)},
}
UNITS = {
    spelling: Unit(base, size)
    for base, sizes in (("ns", _NANOSECONDS), ("B", _BYTES))
    for names, size in sizes.items()
    for name in names.split()
    for spelling in (name, f"{name}s" if len(name) > 2 or name == "hr" else name)
}
_WITH_UNIT = re.compile(r"(.*\d)(\s*)([^\W\d_]+(?:/[^\W\d_]+)?)")
_RATE = re.compile(
    r"(?:/\s?|(?<![a-z])per[ _-]?|(?<=[a-z])(?-i:Per))(?:[mnu\u00b5]?s|sec(?:ond)?|min(?:ute)?|h)"
    r"(?![a-z])|(?<![a-z])(?:throughput|bandwidth|[fqrt]ps|iops|[kmg]bps|[kmg]?hz)(?![a-z])"
    r"|(?<![a-z])(?-i:FLOPS|[KMGTkmgt](?:FLOPS|[Ff]lops))"  # but FLOPs are work
    r"|^(?!.*(?:time|elapsed|latency|load)).*(?<![a-z])(?:images|imgs?|tokens|toks?|samples|items"
    r"|frames|requests|ops|bytes|[kmg]i?b)_s(?:ec)?(?![a-z])",
    re.IGNORECASE,
)


def _spelling(mark: str) -> Pattern[str]:
    gap = f"[{_OTHER_MARK[mark]}{_SPACERS}]"
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{gap}\d{{3}})+|(?:,\d\d)+{gap}\d{{3}})"  # or India's 12,34,567
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+\u2212]?(?:{digits})(?:[eE][-+]?\d+)?", re.ASCII)


_SPELLINGS = {mark: _spelling(mark) for mark in _OTHER_MARK}
_PLAIN = {
    mark: str.maketrans({**dict.fromkeys(_SPACERS + other, ""), mark: ".", "\u2212": "-"})
    for mark, other in _OTHER_MARK.items()
}


def is_number(text: str, marks: str = ".,") -> bool:
    """Whether the text is a bare number under any of the decimal marks."""
    return any(_SPELLINGS[mark].fullmatch(text) for mark in marks)


def is_quantity(text: str) -> bool:
    """Whether the text is a number, with or without a unit."""
    return is_number(split_unit(text)[0])


def split_unit(text: str) -> tuple[str, str]:
    """`12 ms` and `12ms` have a unit, and so has `12 joules`. `12k` may be 12,000 or 12,288."""
    match = _WITH_UNIT.fullmatch(text)
    if match and (match[2] or known_unit(match[3]) or is_rate(match[3]) or match[3] == "cycles"):
        return match[1], match[3]
    return text, ""


def known_unit(name: str) -> Unit | None:
    """A time or a size, which may be that of one thing, as `ns/iter` is."""
    return None if is_rate(name) else UNITS.get(name.partition("/")[0].casefold())


def conversion(old: str, new: str) -> float | None:
    """What to multiply by, if the two units measure the same thing."""
    first, second = known_unit(old), known_unit(new)
    if first and second and first.base == second.base:
        return first.size / second.size
    return 1.0 if old.casefold() == new.casefold() else None


def amount(value: float | str, unit: str) -> float:
    """A limit in `unit`, which is "B" or "s": a number, or text such as "400 MiB" or "5ms"."""
    example = {"B": 'bytes, or a size such as "400 MiB"', "s": 'seconds, or a time such as "5 ms"'}
    refusal = InputError(f"A limit is a positive number of {example[unit]}, not {value!r}.")
    if isinstance(value, str):
        figure, written = split_unit(value.strip())
        factor = conversion(written or unit, unit)
        if factor is None or not is_number(figure, "."):
            raise refusal
        value = floats([figure], ".")[0] * factor
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise refusal
    return float(value)


def is_rate(name: str) -> bool:
    """A rate falls when the work gets slower, so it cannot be judged as a cost."""
    return bool(_RATE.search(name))


def possible_marks(
    figures: Sequence[str], decimal: str | None, describe: Callable[[str], str]
) -> list[str]:
    """The decimal marks under which all the figures are numbers. `decimal` allows only one."""
    misfits = {
        mark: next(filterfalse(_SPELLINGS[mark].fullmatch, figures), None)
        for mark in decimal or _SPELLINGS
    }
    if possible := [mark for mark, figure in misfits.items() if figure is None]:
        return possible
    for figure in filterfalse(is_number, figures):
        raise InputError(
            f"{describe(figure)} is not a number. Write it in full, as in 1234, 1.2e6 or 12.5 ms."
        )
    found = " and ".join(describe(figure) for figure in misfits.values() if figure)
    if decimal:
        raise InputError(f"{found} does not have {decimal!r} for its mark. Change --decimal.")
    raise InputError(f"{found} have different decimal marks. Write the numbers one way.")


def assumed_mark(
    figures: Sequence[str], describe: Callable[[str], str], *, trust_points: bool
) -> str:
    """The mark of figures that are numbers under both, where the choice is safe.

    `trust_points` takes `1.900` for the work of `%.3f`, unless a figure like `950` is beside it.
    """
    joined = "".join(figures)
    if "," not in joined and joined.count(".") in (0, len(figures) if trust_points else 0):
        return "."
    first = next(figure for figure in figures if "." in figure or "," in figure)
    point, comma = (f"{floats([first], mark)[0]:g}" for mark in ".,")
    raise InputError(
        f"{describe(first)} can be read two ways. "
        f"Pass --decimal point for {point}, or --decimal comma for {comma}."
    )


def floats(figures: Sequence[str], mark: str) -> list[float]:
    # One pass over the joined figures is several times faster than one a figure.
    return list(map(float, "\n".join(figures).translate(_PLAIN[mark]).split()))
