"""What Callgrind is told to count, and the files in which it reports the count."""

from __future__ import annotations

import re
import sys
from pathlib import Path

# What these cost depends on all that the process did before, so they are left out of the count.
_ALLOCATOR = ("malloc", "calloc", "realloc", "free", "posix_memalign", "memalign", "aligned_alloc")
# So does whether Python finds an attribute in its cache of types, which is indexed by address.
_TYPE_LOOKUP = "_PyType_LookupRef" if sys.version_info >= (3, 13) else "_PyType_Lookup"
_LEFT_OUT = (*_ALLOCATOR, _TYPE_LOOKUP)

_CALL_LEFT_OUT = re.compile(rb"\ncfn=(?:%s)\ncalls=.*\n\S+ (\d+)" % "|".join(_LEFT_OUT).encode())
_TOTAL = re.compile(rb"\nsummary: (\d+)\n")
_LAST_LINE = re.compile(rb"\ntotals: \d+\n\Z")


class MissingCount(Exception):
    """Callgrind wrote no dump, or only a part of one."""


def callgrind_options(folder: Path) -> list[str]:
    escaped = str(folder).replace("%", "%%")
    return [
        "--command-line-only=yes",  # no .valgrindrc
        "--quiet",
        "--tool=callgrind",
        "--instr-atstart=no",
        "--dump-before=getresuid",
        "--zero-before=getresgid",
        "--read-inline-info=no",
        "--fair-sched=try",
        "--trace-children=yes",  # or vgdb cannot reach a fork
        "--trace-children-skip=*",  # other programs run as they are
        "--separate-threads=yes",  # like every clock, it counts the calling thread alone
        *(f"--toggle-collect={name}" for name in _LEFT_OUT),
        "--collect-atstart=yes",  # after the toggles, which reset it
        "--compress-strings=no",
        f"--callgrind-out-file={escaped}/dump",
        f"--vgdb-prefix={folder}/vgdb",
    ]


def take_count(folder: Path) -> int:
    """The instructions in the dumps since the last call, which it deletes."""
    dumps = list(folder.glob("dump.*"))
    if not dumps:
        raise MissingCount
    count = sum(count_in(dump.read_bytes()) for dump in dumps)
    for dump in dumps:
        dump.unlink()
    return count


def count_in(dump: bytes) -> int:
    """All that ran outside the functions that are left out.

    A toggle flips the collection, so it is on again where one of them calls another, as `realloc`
    calls `malloc`. Those instructions are all that a call of either can show, and both show them.
    """
    total = _TOTAL.search(dump)
    if not total or not _LAST_LINE.search(dump):
        raise MissingCount
    return int(total[1]) - sum(map(int, _CALL_LEFT_OUT.findall(dump))) // 2
