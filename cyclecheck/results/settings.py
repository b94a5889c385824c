"""The settings of a series as flat columns: config.replicas, arg.size, param.layers."""

from __future__ import annotations

import re
from typing import Any, Iterable, Mapping, Sequence

from cyclecheck.config.fields import FELT_ON_THE_HOST, ConfigFields
from cyclecheck.config.tables import leaves
from cyclecheck.results.result import Result

ITEMS_PER_BATCH = "config.items_per_batch"

_PREFIX = re.compile(r"^(config\.|param\.|arg\.(shapes\.)?)")
_CASE = re.compile(r"(.*?::.*?)\[(.*)\]", re.DOTALL)  # how pytest names a parametrized test
_PARALLEL = ("replicas", "io_tiles", "pipelining")  # a session of the user's own has them as args


def settings_of(result: Result) -> dict[str, Any]:
    """Those that it sets, other than the swept one."""
    subject = result.subject
    settings = _flat({"config": subject.config, "arg": subject.arguments})
    if len(subject.items_per_batch) == 1:
        settings[ITEMS_PER_BATCH] = subject.items_per_batch[0]
    return settings


def setting_columns(results: Iterable[Result]) -> list[str]:
    """One for each setting that some result sets, the Config's first and in its order."""
    found = {column for result in results for column in settings_of(result)}
    places = {f"config.{name}": place for place, name in enumerate(vars(ConfigFields()))}
    return sorted(found, key=lambda c: (c.startswith("arg."), places.get(c, len(places)), c))


def parameter_columns(results: Iterable[Result]) -> list[str]:
    """One for each of pytest's own parameters."""
    return sorted({column for result in results for column in _parameters_of(result)})


def table_columns(results: Sequence[Result]) -> list[str]:
    """Those with which a table of these results ends."""
    return [*parameter_columns(results), *setting_columns(results)]


def setting_cells(result: Result, columns: Sequence[str], x: float | None = None) -> list[Any]:
    """A Config field that is left alone shows its default, and the swept setting shows `x`."""
    subject, given = result.subject, {**settings_of(result), **_parameters_of(result)}
    defaults = {} if result.origin.device == "external" and not subject.framework else _DEFAULTS
    swept = {f"{table}.{subject.parameter}": x for table in ("config", "arg", "arg.shapes")}
    cells = {**defaults, **swept, **given}
    return [cells.get(column) for column in columns]


def whole_value(result: Result, column: str) -> Any:
    """Of an argument or a parameter. A shape is a list here, where its cell is text."""
    return dict(leaves({"arg": result.subject.arguments, "param": result.parameters})).get(column)


def function_and_case(test: str) -> tuple[str, str | None]:
    match = _CASE.fullmatch(test)
    return (match[1], match[2]) if match else (test, None)


def short_name(column: str) -> str:
    """As the user typed it."""
    return _PREFIX.sub("", column)


def is_config_field(column: str) -> bool:
    return column.startswith("config.") or column in (f"arg.{name}" for name in _PARALLEL)


def is_felt_on_the_host(column: str) -> bool:
    return not is_config_field(column) or short_name(column) in FELT_ON_THE_HOST


def _parameters_of(result: Result) -> dict[str, Any]:
    return {f"param.{name}": value for name, value in result.parameters.items()}


def _flat(table: Mapping[str, Any]) -> dict[str, Any]:
    return {column: _cell(value) for column, value in leaves(table)}


def _cell(value: Any) -> Any:
    """A list of one, as the size of a dimension is, stays a number."""
    if not isinstance(value, (list, tuple, frozenset)):
        return value
    cells = [str(each) if isinstance(each, dict) else _cell(each) for each in value]
    return cells[0] if len(cells) == 1 else " ".join(map(str, cells))


_DEFAULTS = _flat({"config": vars(ConfigFields())})
