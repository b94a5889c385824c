"""What the three lowerings share: refusals, PopLibs' options, and the SDK's types."""

from __future__ import annotations

import hashlib
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, Iterable, Mapping

from cyclecheck.config import ConfigFields, changed_fields
from cyclecheck.config.names import unknown
from cyclecheck.config.tables import leaves, poplar_options
from cyclecheck.errors import DeviceError, InputError
from cyclecheck.frameworks.engine import expects_report

_WORDS: dict[type, str] = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    dict: "a table",
    set: "a list",
}


def sdk_module(name: str, cure: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise DeviceError(f"{name} did not load: {error}. {cure}") from error


def popdist(framework: str) -> ModuleType:
    return sdk_module(f"popdist.{framework}", "It comes with Poplar: source poplar-*/enable.sh.")


def refuse(framework: str, fields: Iterable[tuple[str, object, str]]) -> None:
    """Takes each field's name, whether it is set to what the framework lacks, and the cure."""
    found = [f"{name} ({cure})" for name, is_set, cure in fields if is_set]
    if found:
        raise InputError(f"{framework}'s options cannot express {'; '.join(found)}.")


def library_options(config: ConfigFields) -> dict[str, str]:
    """The options that PopLibs' matmuls and convolutions both take."""
    options = {
        "partialsType": config.compute.get("partials_type"),
        "availableMemoryProportion": memory_proportion(config),
    }
    return {name: str(value) for name, value in options.items() if value is not None}


def memory_proportion(config: ConfigFields) -> float | None:
    """The proportion that every IPU has, if they all have the same."""
    value = config.compute.get("available_memory_proportion")
    if value is None or isinstance(value, float):
        return value
    return value[0] if len(set(value)) == 1 else None


def memory_differs_by_ipu(config: ConfigFields) -> bool:
    return "available_memory_proportion" in config.compute and memory_proportion(config) is None


def cache_folder(root: str | Path, config: ConfigFields, table: Mapping[str, Any]) -> str:
    """A folder for each choice of what PopART's hash leaves out.

    In a shared one, PopART would hand back an executable that was built with another choice.
    With an executable it restores any report that it finds there, so those get a folder each.
    """
    parts = sorted(config.counters) or ["uncounted"]
    parts += ["overlap"] if config.overlap_io else []
    parts += [f"depth{config.prefetch_depth}"] if config.prefetch_depth else []
    parts += [hashlib.sha256(repr(table).encode()).hexdigest()[:8]] if table else []
    parts += [settings_digest(config)] if expects_report(config) else []
    return str(Path(root, "-".join(parts)))


def settings_digest(config: ConfigFields, model: str = "") -> str:
    """Differs for any two Configs, and for any two texts that name a `model`."""
    settings = {**changed_fields(config), "counters": sorted(config.counters)}
    return hashlib.sha256(f"{model}{settings}".encode()).hexdigest()[:8]


def model_folder(cache: str, model: str) -> str:
    """A folder for each `model`, a text that changes with the values of its constants.

    PopART's hash has only their names and shapes, and yet they are compiled into the executable.
    """
    return str(Path(cache, hashlib.sha256(model.encode()).hexdigest()[:16]))


def like(name: str, model: Any, value: Any) -> Any:
    """A table's plain `value` in the type of `model`, which is what the option holds now."""
    if hasattr(type(model), "__members__"):
        return member(name, type(model), value)
    if isinstance(model, dict) and isinstance(value, dict):
        as_text = name.lower().endswith("options")
        return {**model, **(poplar_options(value) if as_text else dict(leaves(value)))}
    if isinstance(model, set) and isinstance(value, list):
        return set(value)
    if isinstance(model, float) and type(value) is int:
        return float(value)
    wanted = next((kind for kind in _WORDS if isinstance(model, kind)), None)
    if wanted and type(value) is not wanted:
        raise InputError(f"{name} must be {_WORDS[wanted]}, not {value!r}.")
    return value


def member(name: str, enum: Any, value: Any) -> Any:
    if not isinstance(value, str) or value not in enum.__members__:
        raise InputError(f"{name} must be one of {', '.join(enum.__members__)}, not {value!r}.")
    return enum.__members__[value]


def assign(
    name: str, settings: Any, table: Mapping[str, Any], known: Callable[[Any], list[str]]
) -> None:
    """Set the attributes of an SDK object from a table. `known(settings)` lists them."""
    for key, value in table.items():
        path, names = f"{name}.{key}", known(settings)
        if key not in names:
            raise unknown(path, (f"{name}.{each}" for each in names), "an option of the SDK")
        current = getattr(settings, key)
        if _is_group(current):
            if not isinstance(value, dict):
                raise InputError(f"{path} must be a table of its own options, not {value!r}.")
            assign(path, current, value, known)
            continue
        converted = like(path, current, value)
        try:
            setattr(settings, key, converted)
        except TypeError as error:
            raise InputError(f"{path} cannot be {value!r}: {error}") from None


def _is_group(option: Any) -> bool:
    plain = (int, float, str, dict, list, tuple, set, type(None))
    return not isinstance(option, plain) and not hasattr(type(option), "__members__")
