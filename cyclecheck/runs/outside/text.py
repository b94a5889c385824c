"""Turn a user's file into text, whichever program saved it."""

from __future__ import annotations

import codecs
import re
import unicodedata
from pathlib import Path

from cyclecheck.errors import InputError

MAX_BYTES = 128_000_000
_HEAD_BYTES = 4096
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
# Tabs, line ends and a terminal's bell, backspace and colour codes do belong in a log.
_NOT_TEXT = re.compile(r"[\x00-\x06\x10-\x19]|\A%PDF")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def read_text(path: Path) -> str:
    """The text of a file or a pipe, with `\\n` ending each line."""
    try:
        with path.open("rb") as file:
            _require_small(path.stat().st_size)
            head = file.read(_HEAD_BYTES)
            encoding = _encoding(head)
            if _NOT_TEXT.search(head.decode(encoding, errors="replace")):
                raise InputError("not a text file. Unpack it, or save the sheet as CSV.")
            data = head + file.read(MAX_BYTES)
    except OSError as error:
        raise InputError(f"{error.strerror}. Give the path of a CSV, TSV or log file.") from None
    _require_small(len(data))  # a pipe has no size until it is read

    text = _decode(data, encoding).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:  # pandas would end the cell there, and so read a shorter number
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"line {line} holds a NUL byte, so the file is damaged. Save it again.")
    text = unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text))
    # Files joined with `cat` keep a byte-order mark each, and DOS ends a file with Ctrl-Z.
    return text.replace("\ufeff", "").rstrip("\x1a")


def _require_small(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"larger than the limit of {MAX_BYTES // 10**6} MB. "
            "Split it by series, or keep only the columns to judge."
        )


def _encoding(head: bytes) -> str:
    for marks, encoding in _MARKS.items():
        if head.startswith(marks):
            return encoding
    # Digits and delimiters in UTF-16 have a zero for one of their two bytes.
    for zeros, encoding in ((head[1::2], "utf-16-le"), (head[::2], "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2:
            return encoding
    return "utf-8"


def _decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        if encoding == "utf-8":  # Excel's plain CSV is in the Windows code page
            return data.decode("cp1252", errors="replace")
        raise InputError(f"damaged or cut short as {encoding}. Save it again.") from None
