"""Baseline files: marks as JSON, small and steady enough to keep in git."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any, Iterable, Mapping

from cyclecheck.errors import InputError
from cyclecheck.runs.baseline.mark import Figure, Mark
from cyclecheck.runs.folder import reading
from cyclecheck.runs.line import FORMAT, build, check_format
from cyclecheck.runs.writer import write_whole

_TYPES = {
    **dict.fromkeys(("key", "name", "run", "device", "unit", "shape"), str),
    **dict.fromkeys(("labels", "fingerprint"), dict),
}


def read_marks(path: Path) -> list[Mark]:
    with reading(path):
        text = path.read_bytes()
        if b"\n<<<<<<< " in text:
            raise InputError("it holds a merge conflict. Keep one side, and accept a run again.")
        stored = json.loads(text)
        if not (isinstance(stored, dict) and isinstance(stored.get("baseline"), list)):
            raise InputError("it is no baseline file. `cyclecheck accept RUN --to FILE` makes one.")
        check_format(stored)
        return list(map(load_mark, stored["baseline"]))


def merge_marks(path: Path, marks: Iterable[Mark]) -> None:
    """Each replaces the mark of its series, machine and labels. The file's others stay."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'baseline.json'}.")
    kept = read_marks(path) if path.exists() and path.stat().st_size else []
    merged = {_place(mark): mark for mark in kept}
    for mark in marks:
        old = merged.get(_place(mark))
        # A series that did not move keeps its entry, and so stays out of the diff.
        if old is None or _entry(replace(old, run=mark.run)) != _entry(mark):
            merged[_place(mark)] = mark
    entries = ",\n".join(map(_entry, sorted(merged.values(), key=lambda m: (m.name, _place(m)))))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path.resolve(), f'{{"format": {FORMAT}, "baseline": [\n{entries}\n]}}\n')
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def dump_mark(mark: Mark) -> dict[str, Any]:
    return {name: value for name, value in vars(mark).items() if value is not None}


def load_mark(stored: Mapping[str, Any]) -> Mark:
    """Checked in full, because people edit these files. Unknown fields are passed over."""
    figures = {name: stored.get(name) and Figure(*stored[name]) for name in ("slope", "overhead")}
    mark = build(Mark, stored, **figures)
    slope, overhead = mark.slope or Figure(1, 0), mark.overhead or Figure(0, 0)
    positive = [*mark.counts, slope.value, 1 if mark.reference is None else mark.reference]
    unsigned = [mark.noise, slope.error, overhead.error, mark.threshold or 0]
    numbers = [*positive, *unsigned, *mark.points, overhead.value]
    if not (
        all(isinstance(stored[name], kind) for name, kind in _TYPES.items())
        and all(isinstance(each, (int, float)) and math.isfinite(each) for each in numbers)
        and min(positive) > 0
        and min(unsigned) >= 0
        and len(mark.counts) == len(mark.points) > 0
    ):
        raise InputError(
            f"the entry for {mark.name} holds a value that no run gives. "
            "Delete that entry, and accept a run again."
        )
    return mark


def _place(mark: Mark) -> str:
    parts = [mark.key, mark.device, mark.unit, mark.fingerprint, mark.labels]
    return json.dumps(parts, sort_keys=True)


def _entry(mark: Mark) -> str:
    """A field a line, so that a diff shows which figure moved."""
    lines = (
        f"  {json.dumps(name)}: {json.dumps(_tidy(name, value), sort_keys=True)}"
        for name, value in dump_mark(mark).items()
    )
    return " {\n" + ",\n".join(lines) + "\n }"


def _tidy(name: str, value: Any) -> Any:
    """Without the rounding errors of a fit, which differ from one numpy to the next."""
    if name != "points" and isinstance(value, tuple):
        return [_tidy(name, each) for each in value]
    return float(f"{value:.12g}") if isinstance(value, float) else value
