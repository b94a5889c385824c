"""Read the sweeps in a file of measurements made elsewhere."""

from __future__ import annotations

import re
import unicodedata
from pathlib import Path
from typing import Sequence

from cyclecheck.errors import InputError
from cyclecheck.importers.rows import read_table
from cyclecheck.importers.saved_json import is_json, read_json
from cyclecheck.importers.sweeps import Reading
from cyclecheck.importers.table import find_table, popart_log
from cyclecheck.text import decode, read_bytes

MOST_MB = 128
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_HEAD_BYTES = 4096
_AS_CSV = "Save the measurements as CSV"
# Looked for only in a file that could not be read.
_OTHER_FORMATS = [
    (rb"\A(PK\x03\x04|\xd0\xcf\x11\xe0)", "a spreadsheet or a ZIP archive", _AS_CSV),
    (rb"\A(\x1f\x8b|\xfd7zXZ|BZh\d1AY|\(\xb5/\xfd)", "a compressed file", "Unpack it"),
    (rb"\ASQLite format 3\0", "an SQLite database", _AS_CSV),
    (rb"\A(\x93NUMPY|\x80[\2-\5]|\x89HDF)", "saved by NumPy, pickle or HDF5", _AS_CSV),
    (rb"\A%PDF", "a PDF", _AS_CSV),
    (rb"\APAR1", "Parquet", _AS_CSV),
    (rb"\A\W*<([?!]|[\s\S]*(</|/>))", "XML or HTML", _AS_CSV),
    (rb"\A\W*\{.*\}\s*\n\s*\{", "JSON Lines", _AS_CSV),
    (rb'"primaryMetric"', "JMH's JSON", "Run JMH with -rf csv"),
    (rb'"runs": ?\[\s*\{', "pyperf's JSON", _AS_CSV),
    (rb"^Benchmark +Time +CPU", "Google Benchmark's console output", "Use --benchmark_out=FILE"),
    (rb"^Name \(time.*  Min", "pytest-benchmark's console output", "Use --benchmark-json=FILE"),
    (rb"^ *Time \(mean", "hyperfine's console output", "Use --export-json FILE"),
    (rb"^Benchmark\S+\s+\d+\s+[\d.]+ ns/op", "the output of `go test -bench`", _AS_CSV),
    (rb"^test .* bench: ", "the output of `cargo bench`", _AS_CSV),
    (rb"^\|===$", "an AsciiDoc table", _AS_CSV),
    (rb"Performance counter stats", "the output of `perf stat`", "Use `sweep --command`"),
    (rb"\A((#.*|---| *- .*| *[\w.-]+:( .*)?|)\n){3,}.*\Z", "YAML", _AS_CSV),
    (rb"\A((#.*|\[.*\]|[\w.-]+ ?=.*|)\n){3,}.*\Z", "TOML or INI", _AS_CSV),
    (rb"\A(.*\n){0,5}([^,;|\t\n]*\d +\d[^,;|\t\n]*\n){3}", "aligned with spaces", _AS_CSV),
]


def read_series(
    path: Path,
    *,
    x: str | None = None,
    y: str | None = None,
    by: Sequence[str] = (),
    decimal: str | None = None,
) -> Reading:
    """Reads a table, a benchmark tool's JSON, or a log of PopART's cycle count test.

    `decimal` is "." or ",". Whatever is not given is worked out, or else is an `InputError`.
    """
    head = b""
    try:
        data = read_bytes(path, MOST_MB, "Give the path of a CSV, JSON or log file, or of a part.")
        head = data[:_HEAD_BYTES].replace(b"\r", b"")
        # DOS ends a file with Ctrl-Z.
        text = unicodedata.normalize("NFC", _COLOUR_CODE.sub("", decode(data))).rstrip("\x1a")
        table = popart_log(text)
        if not table and is_json(text):
            if by:
                raise InputError("--by is for a table. JSON is divided by its benchmarks.")
            return read_json(text, x, y)
        head = b"" if table else head  # a log is surely what it seems
        table = table or find_table(text)
        del data, text
        return read_table(table, path.stem, x, y, by, decimal)
    except InputError as error:
        named = (
            f"this is {name}, which `check` does not read. {cure}."
            for sign, name, cure in _OTHER_FORMATS
            if re.search(sign, head, re.MULTILINE)
        )
        raise InputError(f"{path}: {next(named, error)}") from None
