"""Make a table of the JSON that pytest-benchmark, Google Benchmark and hyperfine save."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import Any, Dict, Iterator, List, Optional, Tuple

import pandas as pd
from msgspec import Struct, ValidationError, convert

from cyclecheck.config.values import bounded, too_deep
from cyclecheck.errors import InputError
from cyclecheck.importers.labels import Case, cases_of, readings
from cyclecheck.importers.table import Table
from cyclecheck.numbers import is_rate

Fields = Dict[str, Any]
Counts = Iterator[Tuple[Case, List[str]]]  # of each benchmark, with their units

_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[{\[]|\]\s*\Z))')
_CURE = "Run the benchmarks again."
_IN_SECONDS = re.compile(r"data|times|mean|median|min|max|q1|q3|iqr|stddev|total|user|system")


class _Timed(Struct):
    """A test of pytest-benchmark's, which has `stats`, or a command of hyperfine's."""

    name: str = ""
    fullname: str = ""
    params: Optional[Fields] = None  # noqa: UP045 (msgspec evaluates it, on Python 3.8 too)
    stats: Fields = {}
    command: str = ""
    parameters: Fields = {}
    exit_codes: List[Any] = []  # noqa: UP006


class _GoogleBenchmark(Struct):
    name: str = ""
    run_name: str = ""
    family_index: float = 0
    run_type: str = "iteration"
    aggregate_name: Optional[str] = None  # noqa: UP045
    time_unit: str = ""
    error_occurred: bool = False
    skipped: bool = False


def json_table(text: str, y: str | None) -> Table | None:
    """A row for each repeat of each benchmark, if the text is JSON. `y` names a field."""
    if not _START.match(text):
        return None
    if y and (y == "ops" or is_rate(y)):
        raise InputError(f"--y {y!r} is a rate, and a rate is not a cost. Choose a time.")
    notes: list[str] = []
    try:
        # As floats, whole numbers of any length are read quickly.
        benchmarks = _benchmarks(bounded("the JSON", json.loads(text, parse_int=float)), y, notes)
        rows = [(case, count) for case, counts in benchmarks for count in counts]
    except RecursionError:
        raise too_deep("the JSON") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"not valid JSON at {where}: {error.msg}. {_CURE}") from None
    except ValidationError as error:
        raise InputError(f"a benchmark is damaged: {error}. {_CURE}") from None
    index = pd.RangeIndex(1, len(rows) + 1, name="sample")
    cells = pd.DataFrame(rows, index, ["benchmark", y or "time"], dtype=object)
    return Table(cells, notes=tuple(notes), of_cases=True)


def _benchmarks(document: Any, y: str | None, notes: list[str]) -> Counts:
    for key, sign, read in (
        ("benchmarks", "stats", _of_timed),
        ("benchmarks", "iterations", _of_google_benchmark),
        ("results", "command", _of_timed),
    ):
        entries = document.get(key) if isinstance(document, dict) else None
        if entries == []:
            raise InputError(f"its list of {key!r} is empty. Run some benchmarks.")
        if isinstance(entries, list) and any(isinstance(e, dict) and sign in e for e in entries):
            return read(entries, y, notes)
    raise InputError(
        "this is JSON, but not as pytest-benchmark, Google Benchmark or hyperfine save it. "
        "Save the measurements as CSV."
    )


def _of_timed(entries: list[Fields], y: str | None, notes: list[str]) -> Counts:
    """Both tools give seconds for one call: of each repeat if they saved it, and in summary."""
    runs = convert(entries, List[_Timed])
    labels = [run.command or run.fullname or run.name for run in runs]
    if not all(labels):
        raise InputError(f"benchmark {labels.index('') + 1} has no name or command. {_CURE}")
    for case, run, entry in zip(map(cases_of(labels).__getitem__, labels), runs, entries):
        given = run.params or run.parameters
        given = {k: f"{v:.15g}" if isinstance(v, float) else str(v) for k, v in given.items()}
        if any(map(readings, given.values())):  # a test's id then adds nothing, but a command may
            case = replace(case, family="" if run.stats else case.family, arguments=given)
        if any(code != 0 for code in run.exit_codes):
            notes.append(f"{run.command!r} failed in some runs")
        fields, repeats = (run.stats, "data") if run.stats else (entry, "times")
        name = y or next(filter(fields.get, (repeats, "median")), "mean")
        if name not in (y, repeats):
            notes.append(f"judged {name!r}, as no repeats were saved")
        counts = _counts(fields, name, "s" if _IN_SECONDS.fullmatch(name) else "", case.label)
        test = case.label.partition("[")[0] if run.stats else ""  # two tests are never one sweep
        yield replace(case, family=test + case.family), counts


def _of_google_benchmark(entries: list[Fields], y: str | None, notes: list[str]) -> Counts:
    runs, y = convert(entries, List[_GoogleBenchmark]), y or "real_time"
    cases = cases_of(run.run_name or run.name for run in runs)
    seen: dict[tuple[str, float], Case] = {}  # two benchmarks may have one name
    for run, fields in zip(runs, entries):
        name = run.run_name or run.name
        key, note = (name, run.family_index), f"judged {y!r}"
        if run.run_type == "aggregate":  # these come after the repeats, if those were saved
            if key in seen or run.aggregate_name != "median":
                continue
            note += " by its median, as no repeats were saved"
        failed = run.error_occurred or run.skipped
        notes.append(f"left out {name!r}, which failed or was skipped" if failed else note)
        unit = run.time_unit if y.endswith("_time") else ""
        case = seen.setdefault(key, replace(cases[name]))
        yield case, ["N/A"] if failed else _counts(fields, y, unit, name)


def _counts(fields: Fields, name: str, unit: str, label: str) -> list[str]:
    if name not in fields:
        numeric = ", ".join(key for key, value in fields.items() if isinstance(value, float))
        raise InputError(f"{label!r} has no {name!r}. Choose --y from: {numeric or 'none'}.")
    counts = fields[name] if isinstance(fields[name], list) else [fields[name]]
    if not all(isinstance(count, float) for count in counts):
        raise InputError(f"{label!r} has {json.dumps(fields[name]):.60} for {name!r}. {_CURE}")
    return [f"{count} {unit}".strip() for count in counts]
