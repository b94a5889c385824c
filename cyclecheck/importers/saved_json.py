"""Read the JSON that pytest-benchmark, Google Benchmark and hyperfine save."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any, Dict, List, NamedTuple, Optional

import msgspec
import pandas as pd

from cyclecheck import numbers
from cyclecheck.config.values import bounded, too_deep
from cyclecheck.errors import InputError
from cyclecheck.importers.labels import Case, cases_of, place, summaries, with_parameters
from cyclecheck.importers.sweeps import ImportedSweep, Reading, in_first_unit

Fields = Dict[str, Any]

_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[{\[]|\]\s*\Z))')
_BENCHMARKS = re.compile(r'"(?:benchmarks|results)"\s*:\s*\[')
_CURE = "Run the benchmarks again."
_OWN_FILE = "Run the benchmarks again, and have the tool save them to a file of its own."
_IN_SECONDS = re.compile(r"data|times|mean|median|min|max|q1|q3|iqr|stddev|total|user|system")


class _Measured(NamedTuple):
    case: Case
    counts: list[float]
    unit: str


class _Timed(msgspec.Struct):
    """A test of pytest-benchmark's, which has `stats`, or a command of hyperfine's."""

    name: str = ""
    fullname: str = ""
    params: Optional[Fields] = None  # noqa: UP045 (msgspec evaluates it, on Python 3.8 too)
    stats: Fields = {}
    command: str = ""
    parameters: Fields = {}
    exit_codes: List[Any] = []  # noqa: UP006


class _GoogleBenchmark(msgspec.Struct):
    name: str = ""
    run_name: str = ""
    family_index: float = 0
    run_type: str = ""  # older releases mark an aggregate only by the end of its name
    aggregate_name: Optional[str] = None  # noqa: UP045
    time_unit: str = ""
    error_occurred: bool = False
    skipped: bool = False


def is_json(text: str) -> bool:
    return bool(_START.match(text) or _BENCHMARKS.search(text))


def read_json(text: str, x: str | None, y: str | None) -> Reading:
    """`x` names an argument of the benchmarks, and `y` one of their fields."""
    if y and (y == "ops" or numbers.is_rate(y)):
        raise InputError(f"--y {y!r} is a rate, and a rate is not a cost. Choose a time.")
    notes: list[str] = []
    try:
        measured = _benchmarks(_parsed(text), y, notes)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise InputError(f"a benchmark is damaged: {error}. {_CURE}") from None
    refusals: list[str] = []
    places = place(dict.fromkeys(each.case for each in measured), x, notes, refusals)
    rows = pd.DataFrame(measured, pd.RangeIndex(1, len(measured) + 1, name="benchmark"))
    series = []
    for name, own in rows.join(places, on="case").groupby("series", sort=False):
        try:
            series.append(_sweep(str(name), own, y or "time"))
        except InputError as error:
            refusals.append(f"{name!r}: {error}")
    return Reading(tuple(series), tuple(dict.fromkeys(notes)), tuple(refusals))


def _parsed(text: str) -> Any:
    try:
        # As floats, whole numbers of any length are read quickly.
        return bounded("the JSON", json.loads(text, parse_int=float))
    except RecursionError:
        raise too_deep("the JSON") from None
    except json.JSONDecodeError as error:
        if not _START.match(text):
            raise InputError(f"line {error.lineno} stands before the JSON. {_OWN_FILE}") from None
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"not valid JSON at {where}: {error.msg}. {_OWN_FILE}") from None


def _benchmarks(document: Any, y: str | None, notes: list[str]) -> list[_Measured]:
    for key, sign, read in (
        ("benchmarks", "stats", _of_timed),
        ("benchmarks", "iterations", _of_google_benchmark),
        ("results", "command", _of_timed),
    ):
        entries = document.get(key) if isinstance(document, dict) else None
        if entries == []:
            raise InputError(f"its list of {key!r} is empty. Run some benchmarks.")
        if isinstance(entries, list) and any(isinstance(e, dict) and sign in e for e in entries):
            msgspec.json.encode(entries)  # raises on half of a surrogate pair, which `json` takes
            return read(entries, y, notes)
    raise InputError(
        "this is JSON, but not as pytest-benchmark, Google Benchmark or hyperfine save it. "
        "Save the measurements as CSV."
    )


def _of_timed(entries: list[Fields], y: str | None, notes: list[str]) -> list[_Measured]:
    """Both tools give seconds for one call: of each repeat if they saved it, and in summary."""
    runs = msgspec.convert(entries, List[_Timed])
    labels = [run.command or run.fullname or run.name for run in runs]
    if not all(labels):
        raise InputError(f"benchmark {labels.index('') + 1} has no name or command. {_CURE}")
    given = [
        {k: f"{v:.15g}" if isinstance(v, float) else str(v) for k, v in parameters.items()}
        for parameters in (run.params or run.parameters for run in runs)
    ]
    cases = with_parameters(labels, given, are_tests=any(run.stats for run in runs))
    measured = []
    for case, run, entry in zip(cases, runs, entries):
        if any(code != 0 for code in run.exit_codes):
            notes.append(f"{run.command!r} failed in some runs")
        fields, repeats = (run.stats, "data") if run.stats else (entry, "times")
        name = y or next(filter(fields.get, (repeats, "median")), "mean")
        if name not in (y, repeats):
            notes.append(f"judged {name!r}, as no repeats were saved")
        unit = "s" if _IN_SECONDS.fullmatch(name) else ""
        measured.append(_Measured(case, _counts(fields, name, case.label), unit))
    return measured


def _of_google_benchmark(entries: list[Fields], y: str | None, notes: list[str]) -> list[_Measured]:
    runs, y = msgspec.convert(entries, List[_GoogleBenchmark]), y or "real_time"
    aggregates = summaries({run.name for run in runs if not run.run_type})
    # Two benchmarks may have one name. Each has its repeats under "", and then its aggregates.
    found: dict[tuple[str, float], dict[str, list[int]]] = {}
    for index, run in enumerate(runs):
        name, statistic = run.name, ""
        if run.run_type == "aggregate" or name in aggregates:
            name, _, statistic = name.rpartition("_")
        kinds = found.setdefault((run.run_name or name, run.family_index), {})
        kinds.setdefault(run.aggregate_name or statistic, []).append(index)

    cases, measured = cases_of(name for name, _ in found), []
    for (name, _), kinds in found.items():
        kind = next((each for each in ("", "median", "mean") if each in kinds), "")
        case, by = replace(cases[name]), f" by its {kind}, as no repeats were saved" if kind else ""
        for index in kinds.get(kind, ()):
            failed = runs[index].error_occurred or runs[index].skipped
            note = f"left out {name!r}, which failed or was skipped"
            notes.append(note if failed else f"judged {y!r}{by}")
            counts = [] if failed else _counts(entries[index], y, name)
            unit = runs[index].time_unit.strip() if y.endswith("_time") else ""
            measured.append(_Measured(case, counts, unit))
    return measured


def _counts(fields: Fields, name: str, label: str) -> list[float]:
    if name not in fields:
        numeric = ", ".join(key for key, value in fields.items() if isinstance(value, float))
        raise InputError(f"{label!r} has no {name!r}. Choose --y from: {numeric or 'none'}.")
    counts: list[float] = fields[name] if isinstance(fields[name], list) else [fields[name]]
    if not all(isinstance(count, float) for count in counts):
        raise InputError(f"{label!r} has {json.dumps(fields[name]):.60} for {name!r}. {_CURE}")
    return counts


def _sweep(name: str, rows: pd.DataFrame, y: str) -> ImportedSweep:
    """From a row for each benchmark, with its place and its counts."""
    parameter, rows = rows["parameter"].iloc[0], rows[rows["counts"].map(bool)]
    parts = [numbers.split_unit(point) for point in rows["point"]]
    figures = [figure for figure, _ in parts]
    points = numbers.floats(figures, numbers.possible_marks(figures, None, repr)[0])
    samples = rows.assign(x=points, x_unit=[unit for _, unit in parts]).explode("counts")
    xs, x_unit = in_first_unit(samples["x"], samples["x_unit"], parameter)
    counts, unit = in_first_unit(samples["counts"].astype(float), samples["unit"], y)
    parameter = f"{parameter} ({x_unit})" if x_unit else parameter
    table = pd.DataFrame({"x": xs.to_numpy(), "count": counts.to_numpy()})
    return ImportedSweep(name, parameter, unit or y, table)
