"""Operator cases, read from TOML files. Reading one imports torch, and any operator it names."""

from __future__ import annotations

import inspect
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

from cyclecheck.config.fields import require_field
from cyclecheck.config.names import unknown
from cyclecheck.config.toml import read_toml
from cyclecheck.config.values import whole
from cyclecheck.errors import InputError
from cyclecheck.frameworks.config import Config
from cyclecheck.workloads.pytorch import import_torch, is_module

SHIPPED_CASES = Path(__file__).with_name("shipped.toml")

_OWN_KEYS = ("name", "operator", "repeats", "config")
_DEFAULT_REPEATS = 128
_FEWEST_REPEATS = 8  # a quarter of them is still a loop


@dataclass(frozen=True)
class OperatorCase:
    name: str
    operator: str
    make: Callable[..., Any]
    arguments: Mapping[str, Any]
    repeats: int
    config: Config

    def build(self) -> Any:
        """A new operator, with the same data every time."""
        torch = import_torch()
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            torch.default_generator.manual_seed(self.config.seed or 0)
            return self.make(**self.arguments)


@dataclass(frozen=True)
class _File:
    path: Path
    defaults: Mapping[str, Any]
    cases: Sequence[Mapping[str, Any]]


def read_cases(paths: Sequence[Path]) -> list[OperatorCase]:
    """Every case, each tried once. With none in the files, the shipped ones.

    A file that has only defaults shares them with all the others.
    """
    files = [_read_file(path) for path in paths]
    shared = [file for file in files if not file.cases]
    listing = [file for file in files if file.cases]
    cases: dict[str, OperatorCase] = {}
    for file in listing or [_read_file(SHIPPED_CASES)]:
        # The user's defaults are there to change the shipped ones.
        layers = [each.defaults for each in ([*shared, file] if listing else [file, *shared])]
        for number, table in enumerate(file.cases, start=1):
            with _errors_in(f"{file.path}, case {number}"):
                case = _case(table, reduce(_merged, layers), file.path.parent)
                if cases.setdefault(case.name, case) is not case:
                    raise InputError(f'another is called {case.name!r}. Give each a name = "...".')
                _try_once(case)
    for file in files:
        with _errors_in(file.path):
            _check_defaults_are_taken(file.defaults, list(cases.values()))
    return list(cases.values())


@contextmanager
def _errors_in(place: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def _read_file(path: Path) -> _File:
    with _errors_in(path):
        tables = read_toml(path)
        for name in tables.keys() - {"defaults", "case"}:
            raise unknown(name, ("defaults", "case"), "a table of a file of cases")
        defaults, cases = tables.get("defaults", {}), tables.get("case", [])
        if not isinstance(defaults, dict):
            raise InputError("begin the defaults with [defaults], in single brackets.")
        if not isinstance(cases, list) or not all(isinstance(each, dict) for each in cases):
            raise InputError("begin each case with [[case]], in double brackets.")
        if not defaults and not cases:
            raise InputError('it is empty. Add a [[case]] with a line such as operator = "matmul".')
        return _File(path, defaults, cases)


def _case(table: Mapping[str, Any], defaults: Mapping[str, Any], folder: Path) -> OperatorCase:
    settings = _merged(defaults, table)
    operator = settings.get("operator")
    make = _find(operator, folder)
    assert isinstance(operator, str)
    name, config = settings.get("name", operator), settings.get("config", {})
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"name must be some text in quotes, not {name!r}.")
    if not isinstance(config, dict):
        raise InputError(f"config must be a table of Config fields, not {config!r}.")

    named, open_ended = _parameters(make)
    given = {key: value for key, value in settings.items() if key not in _OWN_KEYS}
    for key in given:
        if key in table and key not in named and not open_ended:
            raise unknown(key, [*named, *_OWN_KEYS], f"a setting of {operator}")
    arguments = {key: value for key, value in given.items() if key in named or open_ended}
    if missing := [key for key, required in named.items() if required and key not in arguments]:
        spare = [key for key in given if key not in arguments]
        hint = f" It takes no {', '.join(spare)}, which the defaults set." if spare else ""
        raise InputError(f"{operator} needs {' and '.join(missing)}.{hint}")
    repeats = whole(_FEWEST_REPEATS)("repeats", settings.get("repeats", _DEFAULT_REPEATS))
    return OperatorCase(name, operator, make, arguments, repeats, _config(config))


def _config(table: dict[str, Any]) -> Config:
    for name in table:
        require_field(name)
    config = Config(**table)
    if config.batches_per_step != 1 or set(config.counters) != {"outer"}:
        raise InputError(
            "a cost is that of one repeat, so leave out batches_per_step and counters."
        )
    return config


def _find(operator: object, folder: Path) -> Callable[..., Any]:
    import_torch()
    from cyclecheck.operators.shipped import SHIPPED

    if not isinstance(operator, str) or (":" not in operator and operator not in SHIPPED):
        raise InputError(
            f'operator must be one of {", ".join(SHIPPED)}, or your own as "module:name"; '
            f"{'it is missing' if operator is None else f'got {operator!r}'}."
        )
    if operator in SHIPPED:
        return SHIPPED[operator]
    module, _, name = operator.partition(":")
    # They stay, since an operator may import its neighbours when it runs.
    places = dict.fromkeys([str(folder.absolute()), str(Path.cwd())])
    sys.path[:0] = [place for place in places if place not in sys.path]
    try:
        make: Callable[..., Any] = reduce(getattr, name.split("."), import_module(module))  # type: ignore[assignment]
        inspect.signature(make)
    except Exception as error:  # importing runs the user's code
        raise InputError(
            f"{operator} cannot be loaded ({type(error).__name__}: {error}). Name a class or "
            "function of a module that is installed, beside this file, or in the current folder."
        ) from error
    return make


def _parameters(make: Callable[..., Any]) -> tuple[dict[str, bool], bool]:
    """Whether each is required, and whether any other name is taken too."""
    taken = inspect.signature(make).parameters.values()
    named = [p for p in taken if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    # A module with no constructor of its own shows the **kwargs of torch's, which takes none.
    inherited = getattr(make, "__init__", None) is import_torch().nn.Module.__init__
    open_ended = not inherited and any(p.kind is p.VAR_KEYWORD for p in taken)
    return {p.name: p.default is p.empty for p in named}, open_ended


def _check_defaults_are_taken(defaults: Mapping[str, Any], cases: Sequence[OperatorCase]) -> None:
    taken = {*_OWN_KEYS, *(key for case in cases for key in case.arguments)}
    for key in defaults.keys() - taken:
        known = {*_OWN_KEYS, *(name for case in cases for name in _parameters(case.make)[0])}
        raise unknown(key, sorted(known), "a setting of any case")


def _merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> Mapping[str, Any]:
    both = [k for k, v in above.items() if isinstance(v, dict) and isinstance(below.get(k), dict)]
    return {**below, **above, **{key: _merged(below[key], above[key]) for key in both}}


def _try_once(case: OperatorCase) -> None:
    """A mistake in the last case should not wait until the others have compiled."""
    try:
        with import_torch().no_grad():
            _check_loop(case.build())
    except InputError:
        raise
    except Exception as error:  # the user's code, or torch, may raise anything
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{case.operator} failed with {type(error).__name__}: {cause}. Check its arguments "
            f"({', '.join(case.arguments) or 'it was given none'})."
        ) from error


def _check_loop(operator: Any) -> None:
    """The rules of `poptorch.for_loop`."""
    if not is_module(operator) or not hasattr(operator, "loop_inputs"):
        raise InputError("an operator is a torch.nn.Module with a method loop_inputs().")
    tensor, inputs = import_torch().Tensor, operator.loop_inputs()
    listed = isinstance(inputs, (list, tuple)) and all(isinstance(x, tensor) for x in inputs)
    if not listed or not inputs:
        raise InputError("loop_inputs() must return a list of one or more tensors.")
    # In float32, as PopTorch's torch has few float16 operators for a CPU.
    returned = operator.float().eval()(*(x.float() if x.is_floating_point() else x for x in inputs))
    outputs = returned if isinstance(returned, (list, tuple)) else [returned]
    taken, given_back = (
        ", ".join(str(list(x.shape)) if isinstance(x, tensor) else type(x).__name__ for x in side)
        for side in (inputs, outputs)
    )
    if taken != given_back:
        raise InputError(
            "a loop feeds its body's outputs back in, so forward() must return tensors of the "
            f"shapes that it takes, {taken}; it returned {given_back or 'none'}."
        )
