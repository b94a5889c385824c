"""What tells the series of a family apart, and which of it makes another model."""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import Any, Iterator, Mapping, Sequence

from cyclecheck.results.result import Result
from cyclecheck.results.settings import (
    ITEMS_PER_BATCH,
    function_and_case,
    is_config_field,
    is_felt_on_the_host,
    parameter_columns,
    setting_cells,
    setting_columns,
    short_name,
    whole_value,
)

LABELS = ("workload", "name", "case")  # the columns whose values speak for themselves
_OPERATORS = "operators"


class Role(Enum):
    """What it means when two series differ in a column."""

    MODEL = auto()  # they are different models, and no contest
    WAY = auto()  # they are two ways to run one model: a Config field, or the batch size
    UNFELT = auto()  # nothing, on this device


def differences(results: Sequence[Result]) -> list[dict[str, Any]]:
    """For each, its settings that differ. pytest's parameters and names add what those miss."""
    settings = [column for column in setting_columns(results) if column != ITEMS_PER_BATCH]
    taken = set(map(short_name, settings))
    parameters = [each for each in parameter_columns(results) if short_name(each) not in taken]
    columns = [*settings, *parameters]
    rows = [
        {
            **dict(zip(columns, setting_cells(result, columns))),
            "workload": result.subject.workload,
            "name": result.subject.name,
            "case": function_and_case(result.test)[1],
            _OPERATORS: result.origin.inventory,
        }
        for result in results
    ]

    def splits(column: str, known: Sequence[str]) -> bool:
        """Whether it differs between two series that are alike in all that is known."""
        alike = {tuple(row[each] for each in known) for row in rows}
        return len({(row[column], *(row[each] for each in known)) for row in rows}) > len(alike)

    kept = [column for column in ("workload", *settings) if splits(column, [])]
    for column in parameters:
        # A closure may change the model in step with the Config, which alone tells them apart.
        models = [each for each in kept if not is_config_field(each)]
        if splits(column, kept) or (splits(_OPERATORS, models) and splits(column, models)):
            kept.append(column)
    for column in ("name", "case"):
        if splits(column, kept):
            kept.append(column)
    return [{column: row[column] for column in kept} for row in rows]


def role_of(column: str, results: Sequence[Result]) -> Role:
    if results[0].origin.on_host and not is_felt_on_the_host(column):
        return Role.UNFELT
    return Role.WAY if is_config_field(column) or _is_batch_size(column, results) else Role.MODEL


def _is_batch_size(column: str, results: Sequence[Result]) -> bool:
    """It is in proportion to the items in a batch. Of a shape, each size is that, or is fixed."""
    items = [result.subject.items_per_batch for result in results]
    shapes = [list(_sizes(whole_value(result, column))) for result in results]
    if any(len(each) != 1 for each in items) or len(set(map(len, shapes))) > 1:
        return False
    varied = [sizes for sizes in zip(*shapes) if len(set(sizes)) > 1]
    return bool(varied) and all(_in_proportion(sizes, [n for (n,) in items]) for sizes in varied)


def _sizes(value: object) -> Iterator[object]:
    if isinstance(value, (list, tuple)):
        for each in value:
            yield from _sizes(each)
    else:
        yield str(value) if isinstance(value, Mapping) else value


def _in_proportion(sizes: Sequence[Any], items: Sequence[int]) -> bool:
    if not all(isinstance(size, (int, float)) for size in sizes):
        return False
    return all(math.isclose(size / n, sizes[0] / items[0]) for size, n in zip(sizes, items))
