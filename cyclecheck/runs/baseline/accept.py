"""Making a run the baseline on purpose."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from typing import Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.runs.baseline.choice import newest_run
from cyclecheck.runs.baseline.file import merge_marks
from cyclecheck.runs.baseline.last import accept_as_last, broken_tests, marks_of
from cyclecheck.runs.baseline.mark import Mark
from cyclecheck.runs.folder import find_run, read_run

_OPERATORS = ("(", ")", "and", "or", "not")


class Acceptance(NamedTuple):
    accepted: Sequence[Mark]
    left_out: Sequence[Mark]  # their tests failed for a reason other than the gate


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
    marks = marks_of(run)
    if not marks:
        raise InputError(f"{folder} measured nothing, so there is nothing to accept.")
    if expression.strip():
        accepted, left_out = [m for m in marks if _matches(expression, m.name)], []
        refusal = f"-k {expression!r} matches no series. They have names like {marks[0].name!r}."
    else:
        broken = broken_tests(run)
        accepted = [m for m, result in zip(marks, run.results) if result.test not in broken]
        left_out = [m for m, result in zip(marks, run.results) if result.test in broken]
        refusal = f"Every test of {folder} failed. Choose series with -k to accept them even so."
    if not accepted:
        raise InputError(refusal)
    if file:
        merge_marks(file, accepted)
    else:
        accept_as_last(run, accepted)
    return Acceptance(accepted, left_out)


def _matches(expression: str, name: str) -> bool:
    """As pytest's -k, whose own parser is private."""
    source = " ".join(
        word if word in _OPERATORS else str(word.casefold() in name.casefold())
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
