"""Making a run the baseline on purpose."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from typing import Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.gate.baseline import newest_run
from cyclecheck.gate.entry import BaselineEntry, entries_of
from cyclecheck.gate.file import merge_entries
from cyclecheck.gate.last import accept_as_last
from cyclecheck.results.identity import short_key
from cyclecheck.runs.folder import MissingSeries, find_run, read_run

_OPERATORS = ("(", ")", "and", "or", "not")


class Acceptance(NamedTuple):
    accepted: Sequence[BaselineEntry]
    left_out: Sequence[BaselineEntry]  # their tests failed for a reason other than the gate
    gone: Sequence[MissingSeries]
    run: str


def accept(
    name: str,
    parent: Path,
    expression: str = "",
    file: Path | None = None,
    labels: Mapping[str, str] | None = None,
) -> Acceptance:
    """Into `file`, or else for `last`. A broken test's series go in only if `expression` asks."""
    folder = newest_run(parent, labels) if name == "last" else find_run(name, parent)
    if folder is None:
        raise InputError(f"{name} is no run. Give its path, or its name and --cycle-dir.")
    run = read_run(folder)
    entries = entries_of(run)
    gone = run.info.missing
    if not (entries or gone):
        raise InputError(f"{folder} measured nothing, so there is nothing to accept.")
    if expression.strip():
        accepted, left_out = [m for m in entries if _matches(expression, m)], []
        example = entries[0].name if entries else gone[0].name
        gone = [series for series in gone if _matches(expression, series)]
        refusal = f"-k {expression!r} matches no series. They have names like {example!r}."
    else:
        broken = run.broken_tests
        accepted = [m for m, result in zip(entries, run.results) if result.test not in broken]
        left_out = [m for m, result in zip(entries, run.results) if result.test in broken]
        refusal = f"Every test of {folder} failed. Choose series with -k to accept them even so."
    if not (accepted or gone):
        raise InputError(refusal)
    ended = {(series.key, series.device) for series in gone}
    if file:
        merge_entries(file, accepted, ended, run.info.labels)
    else:
        accept_as_last(run, accepted, ended)
    return Acceptance(accepted, left_out, gone, folder.resolve().name)


def _matches(expression: str, series: BaselineEntry | MissingSeries) -> bool:
    """As pytest's -k, whose own parser is private. A key picks one series and no other."""
    name, keys = series.name.casefold(), (series.key, short_key(series.key))
    source = " ".join(
        word if word in _OPERATORS else str(word.casefold() in name or word in keys)
        for word in re.findall(r"[()]|[^\s()]+", expression)
    )
    try:
        return _truth(ast.parse(source, mode="eval").body)
    except SyntaxError:
        raise InputError(
            f"-k takes words joined by and, or, not and parentheses; got {expression!r}."
        ) from None


def _truth(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return bool(node.value)
    if isinstance(node, ast.UnaryOp):
        return not _truth(node.operand)
    if isinstance(node, ast.BoolOp):
        values = [_truth(each) for each in node.values]
        return all(values) if isinstance(node.op, ast.And) else any(values)
    raise SyntaxError
