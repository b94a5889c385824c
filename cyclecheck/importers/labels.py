"""Sort benchmarks into sweeps by their arguments, which a label such as `sort/100` may hold."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import Iterable, Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.numbers import floats, is_number, is_quantity, split_unit

FEWEST_POINTS = 3
_FIGURE = r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?:[kKMG]\b)?"
_ARGUMENT = re.compile(rf"(?:(?<![\w.])([A-Za-z_]\w*)[:=])?({_FIGURE})")
_MULTIPLES = {"k": (1e3, 2**10), "K": (1e3, 2**10), "M": (1e6, 2**20), "G": (1e9, 2**30)}
_WORDS = re.compile(rf"({_FIGURE}|[^\W\d_]+)")
_LAST_STAR = re.compile(r"(?<=[^\W_]|>)(?:\[\*\]|\(\*\)|[/ _-]\*)$")


@dataclass(frozen=True, eq=False)
class Case:
    """One benchmark. Those of a family ran the same code, with the same names of arguments."""

    label: str
    family: str
    arguments: Mapping[str, str]


class Place(NamedTuple):
    series: str
    parameter: str
    point: str


def case_of(label: str, given: Mapping[str, str] | None = None) -> Case:
    """Each number is an argument: `n` in `sort/n:100`, and `arg1` in `sort/100`."""
    arguments: dict[str, str] = {}
    for position, (name, value) in enumerate(_ARGUMENT.findall(label), start=1):
        arguments[name if name and name not in arguments else f"arg{position}"] = value
    return Case(label, _ARGUMENT.sub(r"\1*", label), {**arguments, **(given or {})})


def holds(label: str, point: str) -> bool:
    """Whether one of the label's numbers is the point, however each is spelled."""
    figure = split_unit(point)[0]
    readings = {floats([figure], mark)[0] for mark in ".," if is_number(figure, mark)}
    return any(
        float(value.rstrip("kKMG")) * multiple in readings
        for _, value in _ARGUMENT.findall(label)
        for multiple in _MULTIPLES.get(value[-1], [1])
    )


def place(cases: Iterable[Case], x: str | None) -> dict[Case, Place]:
    """Of each case that is part of a sweep: one argument is its point, and the rest its series."""
    families: dict[tuple[str, ...], list[Case]] = {}
    for case in cases:
        families.setdefault((case.family, *sorted(case.arguments)), []).append(case)

    sweeps: dict[tuple[str, object], list[Case]] = {}
    seen: Counter[object] = Counter()
    for kind, family in families.items():
        values = {name: [case.arguments[name] for case in family] for name in family[0].arguments}
        if parameter := _swept(values, x, family[0].label):
            others = [name for name in values if not _follows(values[name], values[parameter])]
            for case in family:
                series = kind, *(case.arguments[name] for name in others if name != parameter)
                # Two cases with equal arguments, such as two commands, are never samples of one.
                at = series, case.arguments[parameter]
                seen[at] += 1
                sweeps.setdefault((parameter, (series, seen[at])), []).append(case)

    return {
        case: Place(name, re.sub(r"^arg\d+$", "n", parameter), case.arguments[parameter])
        for name, ((parameter, _), members) in zip(_names(sweeps.values()), sweeps.items())
        for case in members
    }


def _swept(values: Mapping[str, list[str]], x: str | None, label: str) -> str | None:
    numbers = {name: list(filter(is_quantity, dict.fromkeys(v))) for name, v in values.items()}
    varying = [name for name in values if len(numbers[name]) > 1]
    if x:
        return next((name for name in varying if name.casefold() == x.casefold()), None)
    varying = [name for name in varying if all(map(is_quantity, values[name]))]
    swept = [name for name in varying if len(numbers[name]) >= FEWEST_POINTS] or varying
    if len({tuple(values[name]) for name in swept}) > 1:  # `128x128` is one reading
        choices = ", ".join(f"{name!r} ({', '.join(numbers[name][:3])})" for name in swept)
        raise InputError(f"several numbers vary, as in {label!r}. Choose --x from {choices}.")
    return next(iter(swept), None)


def _follows(values: Sequence[str], points: Sequence[str]) -> bool:
    """Whether these are numbers with one value for each point, as a second side of a matrix is."""
    paired = len(set(zip(values, points))) == len(set(values)) == len(set(points))
    return paired and all(is_number(value.rstrip("kKMG")) for value in values)


def _names(sweeps: Iterable[list[Case]]) -> list[str]:
    """Labels with a star for what varies. `sort/*` is just `sort`, if no other sweep is."""
    names = []
    for cases in sweeps:
        words = zip(*(_WORDS.split(case.label) for case in cases))
        names.append(re.sub(r"\*+", "*", "".join(w[0] if len(set(w)) == 1 else "*" for w in words)))
    stems = Counter(_LAST_STAR.sub("", name) for name in names)
    seen: Counter[str] = Counter()
    for index, name in enumerate(names):
        seen[name] += 1
        stem = _LAST_STAR.sub("", name)
        names[index] = stem if stems[stem] == 1 else name + f" #{seen[name]}" * (seen[name] > 1)
    return names
