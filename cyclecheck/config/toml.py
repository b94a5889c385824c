"""A Config's settings from a TOML file."""

from __future__ import annotations

import codecs
import os
import re
import sys
from pathlib import Path
from typing import Any

from cyclecheck.config.tables import leaves, poplar_options
from cyclecheck.config.values import require_field
from cyclecheck.errors import InputError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_MAX_BYTES = 1_000_000


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    settings = read_toml(path)
    for name in settings:
        require_field(name)
    if isinstance(settings.get("engine_options"), dict):
        settings["engine_options"] = _engine_options(settings["engine_options"])
    return settings


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Any TOML file of the user's. The caller puts the path in front of an error."""
    text = _text(Path(path))
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1].strip() if found else ""
        raise InputError(
            f"not valid TOML: {error}{f', in {line[:80]!r}' if line else ''}. Write each setting "
            "once, as name = value, with text in quotes and true or false in lower case."
        ) from None


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{error.strerror}. Give the path of a TOML file.") from None
    if len(data) > _MAX_BYTES:
        raise InputError("over 1 MB, so hardly settings. Give the path of a TOML file.")
    # TOML is UTF-8, but Windows editors add a byte-order mark, and PowerShell writes UTF-16.
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError("not UTF-8 text, which TOML must be. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _engine_options(table: dict[str, Any]) -> dict[str, str]:
    """TOML reads a bare `debug.verify = true` as a switch in a table; Poplar wants text."""
    names: set[str] = set()
    for name, value in leaves(table):
        if name in names or not isinstance(value, (str, int, float)):
            raise InputError(f"engine_options.{name} must be one text, number or switch.")
        names.add(name)
    return poplar_options(table)
