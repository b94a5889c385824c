"""Make a table of the JSON that pytest-benchmark, Google Benchmark and hyperfine save."""

from __future__ import annotations

import json
import re
from typing import Any, Dict, Iterator, List, NamedTuple, Optional

import pandas as pd
from msgspec import Struct, ValidationError, convert

from cyclecheck.config.values import bounded, too_deep
from cyclecheck.errors import InputError
from cyclecheck.importers.labels import Case, case_of
from cyclecheck.importers.table import Table
from cyclecheck.numbers import is_number, is_rate

Fields = Dict[str, Any]

_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[{\[]|\]\s*\Z))')
_CURE = "Run the benchmarks again."
_IN_SECONDS = re.compile(r"data|times|mean|median|min|max|q1|q3|iqr|stddev|total|user|system")


class _Benchmark(NamedTuple):
    case: Case
    counts: list[str]  # each with its unit
    note: str


class _PytestBenchmark(Struct):
    stats: Fields
    name: str = ""
    fullname: str = ""
    params: Optional[Fields] = None  # noqa: UP045 (msgspec evaluates it, on Python 3.8 too)


class _Hyperfine(Struct):
    command: str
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
    try:
        # As floats, whole numbers of any length are read quickly.
        benchmarks = _benchmarks(bounded("the JSON", json.loads(text, parse_int=float)), y)
    except RecursionError:
        raise too_deep("the JSON") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"not valid JSON at {where}: {error.msg}. {_CURE}") from None
    except ValidationError as error:
        raise InputError(f"a benchmark is damaged: {error}. {_CURE}") from None
    rows = [(each.case, count) for each in benchmarks for count in each.counts]
    index = pd.RangeIndex(1, len(rows) + 1, name="sample")
    cells = pd.DataFrame(rows, index, ["benchmark", y or "time"], dtype=object)
    notes = dict.fromkeys(each.note for each in benchmarks if each.note)
    return Table(cells, notes=tuple(notes), of_cases=True)


def _benchmarks(document: Any, y: str | None) -> list[_Benchmark]:
    for key, sign, read in (
        ("benchmarks", "stats", _of_pytest_benchmark),
        ("benchmarks", "iterations", _of_google_benchmark),
        ("results", "command", _of_hyperfine),
    ):
        entries = document.get(key) if isinstance(document, dict) else None
        if entries == []:
            raise InputError(f"its list of {key!r} is empty. Run some benchmarks.")
        if isinstance(entries, list) and any(isinstance(e, dict) and sign in e for e in entries):
            return list(read(entries, y))
    raise InputError(
        "this is JSON, but not as pytest-benchmark, Google Benchmark or hyperfine save it. "
        "Save the measurements as CSV."
    )


def _of_pytest_benchmark(entries: list[Fields], y: str | None) -> Iterator[_Benchmark]:
    for test in convert(entries, List[_PytestBenchmark]):
        name = test.fullname or test.name
        function, _, test_id = name.partition("[")
        case = Case(name, function, _as_text(test.params or {}))
        if not any(map(is_number, case.arguments.values())):  # the test's id may still have one
            by_id = case_of(test_id)
            case = Case(name, f"{function}[{by_id.family}", by_id.arguments)
        yield _timed(case, test.stats, y, repeats="data")


def _of_hyperfine(entries: list[Fields], y: str | None) -> Iterator[_Benchmark]:
    for run, fields in zip(convert(entries, List[_Hyperfine]), entries):
        case = case_of(run.command)
        case = Case(run.command, case.family, _as_text(run.parameters) or case.arguments)
        timed = _timed(case, fields, y, repeats="times")
        failed = any(code != 0 for code in run.exit_codes)
        yield timed._replace(note=f"{run.command!r} failed in some runs") if failed else timed


def _of_google_benchmark(entries: list[Fields], y: str | None) -> Iterator[_Benchmark]:
    y = y or "real_time"
    benchmarks: dict[tuple[str, float], _Benchmark] = {}
    for run, fields in zip(convert(entries, List[_GoogleBenchmark]), entries):
        name = run.run_name or run.name
        key, note = (name, run.family_index), f"judged {y!r}"
        if run.run_type == "aggregate":  # these come after the repeats, if those were saved
            if key in benchmarks or run.aggregate_name != "median":
                continue
            note += " by its median, as no repeats were saved"
        family, *words = name.split("/")
        named = enumerate((word.rpartition(":") for word in words), start=1)
        arguments = {called or f"arg{n}": value for n, (called, _, value) in named}
        unit = run.time_unit if y.endswith("_time") else ""
        if failed := run.error_occurred or run.skipped:
            note = f"left out {name!r}, which failed or was skipped"
        benchmark = benchmarks.setdefault(key, _Benchmark(Case(name, family, arguments), [], note))
        benchmark.counts.extend(["N/A"] if failed else _counts(fields, y, unit, name))
    return iter(benchmarks.values())


def _timed(case: Case, fields: Fields, y: str | None, repeats: str) -> _Benchmark:
    """Both tools give seconds for one call: of each repeat if they saved it, and in summary."""
    name = y or next(filter(fields.get, (repeats, "median")), "mean")
    note = "" if name in (y, repeats) else f"judged {name!r}, as no repeats were saved"
    unit = "s" if _IN_SECONDS.fullmatch(name) else ""
    return _Benchmark(case, _counts(fields, name, unit, case.label), note)


def _counts(fields: Fields, name: str, unit: str, label: str) -> list[str]:
    if name not in fields:
        numeric = ", ".join(key for key, value in fields.items() if isinstance(value, float))
        raise InputError(f"{label!r} has no {name!r}. Choose --y from: {numeric or 'none'}.")
    counts = fields[name] if isinstance(fields[name], list) else [fields[name]]
    if not all(isinstance(count, float) for count in counts):
        raise InputError(f"{label!r} has {json.dumps(fields[name]):.60} for {name!r}. {_CURE}")
    return [f"{count} {unit}".strip() for count in counts]


def _as_text(arguments: Fields) -> dict[str, str]:
    return {k: f"{v:.15g}" if isinstance(v, float) else str(v) for k, v in arguments.items()}
