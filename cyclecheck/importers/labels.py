"""Sort benchmarks into sweeps by their arguments, which a label such as `sort/100` may hold.

A number that is part of a name, as in `gemm_f16/100`, is the last choice for the point, and is
counted last. A note names any number that varies and was not judged. How numbers are read:

    1_000  1,000  16KB   As in a cell. `64_128` is two numbers, unless the sweep also has one like
                         `512` or `1_024`.
    pack/-7  n=-7        -7. In `sort-7` the dash only divides. `prog -7` could be an option, so it
                         needs a column or a parameter.
    2^10                 1,024
    1k  4M               `k` is 1,024 if that makes every point a power of two, and otherwise 1,000.
    test_sum[data0]      Refused, since pytest numbers lists and objects by their position.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Container, Iterable, Mapping, Sequence

import pandas as pd

from cyclecheck.errors import InputError
from cyclecheck.numbers import UNITS, floats, is_number, is_quantity, split_unit
from cyclecheck.scaling.wording import format_some

FEWEST_POINTS = 3
_END = r"(?=x\d|[\W_]|$)"
_MINUS = "-\u2212"
_SIGN = rf"(?:(?<![^\W_])(?<![)\]>.])[{_MINUS}])?"  # but after a word or a number, a dash divides
_DIGITS = r"(?:\d+(?:\.\d+)?|(?<![\w.)\]>])\.\d+)"
_SCALE = rf"(?:(?:[eE][-+]?|\^|\*\*)\d+)?(?:[kKmMgG]i?{_END})?"
_PLAIN = rf"{_SIGN}{_DIGITS}{_SCALE}"
_GROUPED = rf"{_SIGN}(?:[1-9]\d{{0,2}}(?:[_,.']\d{{3}})*[_,.'](?=\d{{3}}(?!\d)))?{_DIGITS}{_SCALE}"
_UNIT = rf"(?:(?: (?=\w\w))?(?i:{'|'.join(UNITS)}){_END})?"
_SHORTHAND = re.compile(r"(\d{1,3})(?:\^|\*\*)(\d\d?)|(-?\d*\.?\d+)([kmg])(i?)")
# What stands before a number that is part of a name, or is a setting of Google Benchmark's.
_INCIDENTAL = re.compile(r"(?:[\w<>](?<!\dx)|/(?:iterations|repeats|min_\w+):)$")
# Google Benchmark's own, and any that a user adds after a benchmark with an argument.
_AGGREGATE = re.compile(r"(.+)_(?:mean|median|stddev|cv|min|max|BigO|RMS)|(.*\d.*)_[A-Za-z]\w*")
_CODE = re.compile(r"<(?:function|built-in|class|bound method) ")  # as Python prints it
_NO_SWEEP = "no benchmark has a number with three values. Sweep one, or name it with --x."
_UNNAMED = re.compile(r"^arg\d+$")
_LAST_STAR = re.compile(r"(?<=[^\W_]|>)(?:\[\*\]|\(\*\)|[/ _-]\*)$")


@dataclass(frozen=True, eq=False)
class Case:
    """One benchmark. Those of a family ran the same code, with the same names of arguments."""

    label: str
    family: str
    arguments: Mapping[str, str]
    incidental: set[str]  # the arguments that are least likely to be the point
    words: list[str]


def cases_of(labels: Iterable[str]) -> dict[str, Case]:
    """`64_128` is two numbers, unless its like include `1_024` or `512`, which can only be one."""
    plain = [_case(label, _PLAIN) for label in set(labels)]
    pairs = [(c, _case(c.label, _GROUPED) if re.search("[_,.']", c.label) else c) for c in plain]
    signs = Counter(family for _, family in {(apart.family, one.family) for apart, one in pairs})
    signs.update(one.family for _, one in pairs if re.search(r"\d[_,.']0\d\d(?!\d)", one.label))
    return {one.label: one if signs[one.family] > 1 else apart for apart, one in pairs}


def with_parameters(
    labels: Sequence[str], parameters: Sequence[Mapping[str, str]], *, are_tests: bool
) -> list[Case]:
    """A number in a label is one more argument, if it varies while the parameters' numbers stay."""
    found, own = cases_of(labels), set()
    first: dict[tuple[str, ...], str] = {}
    for case, given in zip(map(found.__getitem__, labels), parameters):
        for name, number in case.arguments.items():
            setting = (case.family, name, *filter(_readings, given.values()))
            if first.setdefault(setting, number) != number:
                own.add((case.family, name))

    cases = []
    for case, given in zip(map(found.__getitem__, labels), parameters):
        test = case.label.partition("[")[0] if are_tests else ""  # two tests are never one sweep
        if not any(map(_readings, given.values())):
            cases.append(replace(case, family=test + case.family))
            continue
        others = {k: v for k, v in case.arguments.items() if (case.family, k) in own}
        incidental = case.incidental & others.keys()
        if are_tests:
            incidental = {name for name in incidental if _is_a_name(others[name], case, given)}
        family = repr([test or case.family, *sorted(given)])
        cases.append(Case(case.label, family, {**others, **given}, incidental, case.words))
    return cases


def summaries(labels: set[str]) -> set[str]:
    """Those such as `BM/8_stddev`, which sum up another."""
    found = set()
    for match in filter(None, map(_AGGREGATE.fullmatch, labels)):
        # `reduce_mean` is a benchmark, unless there is a `reduce_stddev` to show otherwise.
        stem, is_usual = match[1] or match[2], bool(match[1])
        repeats = f"{stem}_BigO" in labels or (stem in labels and stem[-1].isdigit())
        if f"{stem}_stddev" in labels or (is_usual and repeats):
            found.add(match[0])
    return {label for label in found if f"{label}_stddev" not in labels}


def holds(label: str, point: str) -> bool:
    """Whether one of the label's numbers is the point, however each is spelled."""
    figures = re.findall(_PLAIN, label) + re.findall(_GROUPED, label)
    unsigned = _readings(point.lstrip(_MINUS))  # the point of `gzip -9` may be 9
    return any(_readings(figure.lstrip(_MINUS)) & unsigned for figure in figures)


def place(
    cases: Iterable[Case], x: str | None, notes: list[str], refusals: list[str]
) -> pd.DataFrame:
    """The series, the parameter and the point of each case that is part of a sweep."""
    families: dict[str, list[Case]] = {}
    for case in cases:
        families.setdefault(case.family, []).append(case)

    rows = []
    passed_over: list[Case] = []
    for kind, family in enumerate(families.values()):
        names = dict.fromkeys(name for case in family for name in case.arguments)
        values = {name: [case.arguments.get(name, "") for case in family] for name in names}
        try:
            if not (parameter := _swept(values, x, family, notes)):
                passed_over += family
                continue
            points = _points(values.pop(parameter), family, parameter, notes)
        except InputError as error:
            refusals.append(str(error))
            continue
        others = [name for name in values if _divides(name, values[name], points, notes)]
        for case, point in zip(family, points):
            if any(map(str.isdigit, point)):  # a mistyped number is an error, once it is read
                key = repr([kind, *map(case.arguments.get, others)])
                rows.append((case, key, parameter, point))
            else:
                notes.append(f"left out {case.label!r}, whose {parameter} is no number")
    if not rows:
        if x and (known := sorted({name for case in passed_over for name in case.arguments})):
            raise InputError(f"--x {x!r} is not swept. The arguments are {format_some(known)}.")
        raise InputError(refusals[0] if refusals else _NO_SWEEP)
    if passed_over:
        notes.append(f"not sweeps, so passed over: {format_some([c.label for c in passed_over])}")

    places = pd.DataFrame(rows, None, ["case", "series", "parameter", "point"], dtype=object)
    places["parameter"] = places["parameter"].str.replace(_UNNAMED, "n", regex=True)
    # Two cases with equal arguments, such as two commands, are never samples of one sweep.
    copy = places.groupby(["series", "point"]).cumcount()
    sweep = places.groupby(["series", copy], sort=False).ngroup()
    shown = _shortest(places["case"].groupby(sweep).agg(_starred))
    return places.assign(series=sweep.map(shown)).set_index("case")


def narrowed(names: list[str], *preferences: Container[str]) -> list[str]:
    """Applies each preference in turn, unless it would leave nothing."""
    for preferred in preferences:
        names = [name for name in names if name in preferred] or names
    return names


def _readings(text: str) -> set[float]:
    """Every number that the text may stand for."""
    figures = {split_unit(_in_full(text, kilo))[0] for kilo in (1000, 1024)}
    return {floats([each], mark)[0] for each in figures for mark in ".," if is_number(each, mark)}


def _is_a_name(number: str, case: Case, given: Mapping[str, str]) -> bool:
    """`float32` names a value, `sha256` a function and `data0` a position. `rows100` is a size."""
    return any(
        f"{name}{number}" in case.label
        or (holds(value, number) and not _readings(value))
        or _CODE.search(value)
        for name, value in given.items()
    )


def _case(label: str, figure: str) -> Case:
    """Each number is an argument: `n` in `sort/n:100`, and `arg1` in `sort/100` or `md5/100`."""
    pattern = re.compile(rf"(?:(?<![\w.])([A-Za-z_]\w*)[:=])?({figure}{_UNIT})")
    found = {m: bool(_INCIDENTAL.search(label, 0, m.start(2))) for m in pattern.finditer(label)}
    named: dict[str, re.Match[str]] = {}
    for position, match in enumerate(sorted(found, key=found.__getitem__), start=1):
        named[match[1] if match[1] and match[1] not in named else f"arg{position}"] = match
    arguments = {name: match[2] for name, match in named.items()}
    incidental = {name for name, match in named.items() if found[match]}
    words = re.split(rf"({figure}|[^\W\d_]+)", label)
    return Case(label, pattern.sub(r"\1*", label), arguments, incidental, words)


def _in_full(text: str, kilo: int = 1024) -> str:
    """`2^10` and `1k` as a cell would have them."""
    if not (match := _SHORTHAND.fullmatch(text.lower())):
        return text
    base, power, figure, prefix, binary = match.groups()
    if base:
        return str(int(base) ** int(power))
    return f"{float(figure) * (1024 if binary else kilo) ** ' kmg'.index(prefix):.15g}"


def _swept(
    values: Mapping[str, list[str]], x: str | None, family: list[Case], notes: list[str]
) -> str | None:
    numbers = {k: [s for s in dict.fromkeys(values[k]) if is_quantity(_in_full(s))] for k in values}
    varying = [name for name in values if len(numbers[name]) > 1]
    if x:
        return next((name for name in varying if name.casefold() == x.casefold()), None)

    def listed(names: Iterable[str]) -> str:
        return ", ".join(f"{name!r} ({', '.join(numbers[name][:3])})" for name in names)

    label = family[0].label
    likely = values.keys() - {name for case in family for name in case.incidental}
    enough = [name for name in varying if len(numbers[name]) >= FEWEST_POINTS]
    fewer = [name for name in varying if name in likely and set(values[name]) == set(numbers[name])]
    if not (swept := narrowed(enough, likely) or fewer):
        return None
    name = swept[0]
    if any(values[other] != values[name] for other in swept):  # `128x128` is one reading
        raise InputError(f"several numbers vary, as in {label!r}. Choose --x from {listed(swept)}.")
    is_position = max(max(_readings(each)) for each in numbers[name]) <= len(numbers[name])
    if name not in likely and label.endswith("]") and is_position:
        raise InputError(
            f"{label!r} has only its position for a number, as pytest gives a list or an "
            f"object. Parametrize by the size, or pass --x {name} if that is the point."
        )
    points = len(set(values[name]))
    if crossed := [k for k in varying if len(set(zip(values[k], values[name]))) > points]:
        notes.append(f"did not judge {label!r} and its like in {listed(crossed)}. --x chooses.")
    return name


def _points(written: list[str], family: list[Case], name: str, notes: list[str]) -> list[str]:
    """`1k` is 1,024 among powers of two, and otherwise 1,000."""
    dashed = (t[:1] == "-" and f" {t}" in case.label for case, t in zip(family, written))
    if _UNNAMED.match(name) and all(dashed):
        raise InputError(
            f"{written[0]} in {family[0].label!r} may be an option or a negative number. Give the "
            "point a column, or make it a parameter of hyperfine's."
        )
    binary = all(math.frexp(n)[0] == 0.5 for text in written for n in _readings(_in_full(text)))
    points = [_in_full(text, 1024 if binary else 1000) for text in written]
    for case, text, point in zip(family, written, points):
        if name in case.incidental or text != point or "_" in text:
            notes.append(f"took {point} for the point of {case.label!r}, and so on")
            break
    return points


def _divides(name: str, values: list[str], points: list[str], notes: list[str]) -> bool:
    """Not an argument with one value at each point, unless some value has a sweep of its own."""
    sweeps = Counter(value for value, _ in set(zip(values, points)))
    if sum(sweeps.values()) > len(set(points)) or max(sweeps.values()) >= FEWEST_POINTS:
        return True
    if len(sweeps) > 1 and values != points and not all(map(holds, values, points)):
        notes.append(f"judged as one sweep, although {name!r} changes with the point")
    return False


def _starred(cases: Iterable[Case]) -> str:
    """Their label, with a star for what varies."""
    words = zip(*(case.words for case in cases))
    return re.sub(r"\*+", "*", "".join(w[0] if len(set(w)) == 1 else "*" for w in words))


def _shortest(names: pd.Series[str]) -> pd.Series[str]:
    """`sort/*` is just `sort`, if no other sweep is. A second of one name is numbered."""
    stems, copy = names.str.replace(_LAST_STAR, "", regex=True), names.groupby(names).cumcount()
    numbered = names + copy.map(lambda n: f" #{n + 1}" if n else "")
    return numbered.where(stems.duplicated(keep=False), stems)
