"""A Config's settings to and from a TOML file."""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from cyclecheck.config.fields import ConfigFields, changed_fields, require_field
from cyclecheck.config.tables import leaves, poplar_options
from cyclecheck.config.values import DEEPEST, bounded, too_deep
from cyclecheck.errors import InputError
from cyclecheck.text import decode, read_bytes

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_MOST_MB = 1
# The parser needs memory in the square of a dotted key's length, so it must not see a long one.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*(?:[\w-]+|"(?:\\.|[^"\\\n])*"|'[^'\n]*')[ \t]*){{{DEEPEST}}}"""
)


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    settings = read_toml(path)
    for name in settings:
        require_field(name)
    if isinstance(settings.get("engine_options"), dict):
        settings["engine_options"] = _engine_options(settings["engine_options"])
    return settings


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Any TOML file of the user's. The caller puts the path in front of an error."""
    text = decode(read_bytes(Path(path), _MOST_MB, "Give the path of a TOML file."))
    if _DEEP_KEY.search(text):
        raise too_deep("a key")
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise too_deep("a value") from None
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1].strip() if found else ""
        raise InputError(
            f"not valid TOML: {error}{f', in {line[:80]!r}' if line else ''}. Write each setting "
            "once, as name = value, with text in quotes and true or false in lower case."
        ) from None
    except ValueError:  # Python reads no whole number of over 4,300 digits
        raise InputError("a whole number is too large. Keep it below 2**64.") from None
    return {name: bounded(name, value) for name, value in tables.items()}


def toml_of(config: ConfigFields) -> str:
    """A line for each setting that is not at its default."""
    settings = {**changed_fields(config), "items_per_batch": config.items_per_batch}
    given = [(name, value) for name, value in leaves(settings) if value is not None]
    return "".join(f"{_key(name)} = {_value(value)}\n" for name, value in given)


def _key(dotted: str) -> str:
    parts = dotted.split(".")
    return ".".join(p if re.fullmatch(r"[\w-]+", p, re.ASCII) else _value(p) for p in parts)


def _value(value: Any) -> str:
    if isinstance(value, frozenset):
        value = sorted(value)
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return repr(value)  # JSON has no inf
    return json.dumps(value, ensure_ascii=False, default=os.fspath)


def _engine_options(table: dict[str, Any]) -> dict[str, str]:
    """TOML reads a bare `debug.verify = true` as a switch in a table; Poplar wants text."""
    names: set[str] = set()
    for name, value in leaves(table):
        if name in names or not isinstance(value, (str, int, float)):
            raise InputError(f"engine_options.{name} must be one text, number or switch.")
        names.add(name)
    return poplar_options(table)
