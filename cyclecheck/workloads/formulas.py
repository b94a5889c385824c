"""A symbolic dimension that follows from others, such as `2*n` or `((n + 1)//2)`."""

from __future__ import annotations

import ast
import math
import operator
import re
from typing import Callable, Mapping

# An exporter pastes in whatever the user called a dimension, even `past-length` or `new tokens`.
_WORD = r"[^\W\d][\w.]*"
_NAME = re.compile(rf"(?<![\w.]){_WORD}(?:[ -]{_WORD})*(?![\w.(])")
_LONGEST = 500  # characters, which also bounds how deeply a formula nests
_OPERATORS: dict[type[ast.AST], Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
}
# As SymPy and PyTorch print them.
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "Min": min,
    "Max": max,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "IntTrueDiv": operator.truediv,
    "FloatTrueDiv": operator.truediv,
    "floor": math.floor,
    "FloorToInt": math.floor,
    "ceiling": math.ceil,
    "CeilToInt": math.ceil,
    "TruncToInt": math.trunc,
    "ToFloat": float,
}


def names_in(dimension: str) -> list[str]:
    """The dimensions that this one mentions. A plain name mentions itself."""
    return _NAME.findall(dimension)


def is_formula(dimension: str) -> bool:
    """Whether it is arithmetic on other dimensions, of a kind that `value_of` knows."""
    names = names_in(dimension)
    return names != [dimension] and value_of(dimension, dict.fromkeys(names, 1)) is not None


def value_of(formula: str, sizes: Mapping[str, int]) -> float | None:
    """NaN where it is undefined, and None if a size is missing or the text is no formula."""
    if len(formula) > _LONGEST or not sizes.keys() >= set(names_in(formula)):
        return None
    arithmetic = _NAME.sub(lambda name: f"({sizes[name[0]]})", formula)
    try:
        return _value(ast.parse(arithmetic.strip(), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, MemoryError):  # the last, from Python 3.8's parser
        return None


def _value(node: ast.AST) -> float:
    """In floats, so that no power takes long."""
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)):
        return _applied(float, node.value)
    if isinstance(node, ast.UnaryOp) and type(node.op) in _OPERATORS:
        return _applied(_OPERATORS[type(node.op)], _value(node.operand))
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        return _applied(_OPERATORS[type(node.op)], _value(node.left), _value(node.right))
    if isinstance(node, ast.Call) and (function := _FUNCTIONS.get(getattr(node.func, "id", ""))):
        return _applied(function, *map(_value, node.args))
    raise SyntaxError("not arithmetic")


def _applied(function: Callable[..., float], *operands: float) -> float:
    try:
        return float(function(*operands))
    except (ArithmeticError, ValueError):
        return math.nan
