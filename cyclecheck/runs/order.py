"""The order of runs. A folder is named by its machine's clock, which may be wrong."""

from __future__ import annotations

import re
from bisect import bisect_right
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Sequence

_PLACE = "order"  # a file with a number that is larger than that of every run before
_NAME = re.compile(r"(\d{8})T(\d{6})Z-\w+")
_SLACK = timedelta(hours=1)  # by which the clocks of a team's machines may differ


def in_run_order(parent: Path) -> list[Path]:
    found = parent.iterdir() if parent.is_dir() else ()
    return sorted((f for f in found if _NAME.fullmatch(f.name)), key=lambda f: (_place(f), f.name))


def new_run_folder(parent: Path) -> tuple[Path, datetime]:
    """After every run that is there, whatever the time is."""
    parent.mkdir(parents=True, exist_ok=True)
    after = max(map(_place, in_run_order(parent)[-1:]), default=0)
    while True:
        now = datetime.now(timezone.utc)
        folder = parent / f"{now:%Y%m%dT%H%M%SZ}-{now.microsecond * 0x10000 // 10**6:04x}"
        with suppress(FileExistsError):
            folder.mkdir()
            place = max(int(f"{now:%Y%m%d%H%M%S%f}"), after + 1)
            (folder / _PLACE).write_text(f"{place}\n")
            return folder, now


def misdated(starts: Sequence[datetime]) -> set[int]:
    """Of runs in their order, the fewest whose dates must be wrong."""
    tomorrow = datetime.now(timezone.utc) + timedelta(days=1)
    plausible = [at for at, start in enumerate(starts) if start < tomorrow] or range(len(starts))
    # The longest sequence of dates that never go back, found by patience sorting.
    ends: list[datetime] = []
    lasts: list[int] = []
    before: dict[int, int | None] = {}
    for at in plausible:
        length = bisect_right(ends, starts[at] + _SLACK)
        before[at] = lasts[length - 1] if length else None
        ends[length : length + 1] = [max(starts[at], ends[length - 1]) if length else starts[at]]
        lasts[length : length + 1] = [at]
    wrong, right = set(range(len(starts))), lasts[-1] if lasts else None
    while right is not None:
        wrong.remove(right)
        right = before[right]
    return wrong


def _place(folder: Path) -> int:
    """A run of an earlier release has no such file, and its name gives its place."""
    with suppress(OSError, ValueError):
        return int((folder / _PLACE).read_text())
    return int(folder.name[:15].replace("T", "")) * 10**6
