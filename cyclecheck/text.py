"""A user's file as text, whichever program saved it."""

from __future__ import annotations

import json
from pathlib import Path

from cyclecheck.errors import InputError

# Latin-1 takes the five bytes that Windows-1252 leaves undefined, so some encoding always fits.
_CODE_PAGES = ["cp1252", "latin_1"]


def read_bytes(path: Path, most_mb: int, cure: str) -> bytes:
    """The content of a file or a pipe. `cure` says what to give in place of one that won't do."""
    limit = most_mb * 10**6
    try:
        with path.open("rb") as file:
            size = path.stat().st_size  # a pipe has none until it is read
            data = file.read(limit + 1) if size <= limit else b""
    except OSError as error:
        raise InputError(f"{error.strerror}. {cure}") from None
    if max(size, len(data)) > limit:
        raise InputError(f"larger than the limit of {most_mb} MB. {cure}")
    return data


def decode(data: bytes) -> str:
    """The text, with `\\n` ending each line."""
    from charset_normalizer import from_bytes  # slow to load, and most runs read no file

    # Figures look like no language, so the library is given no chunk to judge as prose, and only
    # the form of Unicode that the first bytes allow. It takes that if every byte is valid.
    named = [json.detect_encoding(data).replace("-sig", ""), *_CODE_PAGES]
    found = from_bytes(data, steps=1, chunk_size=0, cp_isolation=named, preemptive_behaviour=False)
    # Files joined with `cat` keep a byte-order mark each.
    text = str(found.best()).replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"line {line} holds a NUL byte, so it is damaged or not text. Save it again as UTF-8."
        )
    return text
