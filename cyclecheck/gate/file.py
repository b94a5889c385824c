"""Baseline files: entries as JSON, small and steady enough to keep in git."""

from __future__ import annotations

import fcntl
import json
import os
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Collection, Iterator, List, Mapping, Sequence, Tuple

from cyclecheck.errors import InputError
from cyclecheck.gate.entry import INVENTORIES, BaselineEntry, dump_entry, load_entry
from cyclecheck.results.format import FORMAT, convert, parse, read_stored
from cyclecheck.results.inventory import MOST_BYTES, pack, rows_of
from cyclecheck.runs.folder import reading
from cyclecheck.runs.writer import write_whole

Stored = Mapping[str, Any]


def read_entries(path: Path) -> list[BaselineEntry]:
    return [entry for entry, _ in _read(path)]


def read_gone(path: Path) -> list[tuple[str, str]]:
    """The key and device of each series that was accepted as gone."""
    with reading(path):
        return convert(_parsed(path).get("gone", []), List[Tuple[str, str]])


def merge_entries(
    path: Path,
    entries: Sequence[BaselineEntry],
    gone: Collection[tuple[str, str]] = (),
    labels: Mapping[str, str] | None = None,
) -> None:
    """Each replaces the entry of its series, machine and labels. The file's others stay.

    The series in `gone` lose their entries under `labels`. With no labels, they are noted as gone.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'baseline.json'}.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _locked(path):
            write_whole(path.resolve(), _merged(path, entries, gone, labels))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _merged(
    path: Path,
    entries: Sequence[BaselineEntry],
    gone: Collection[tuple[str, str]],
    labels: Mapping[str, str] | None,
) -> str:
    kept = _read(path)
    # A run that has no entries under its own labels was gated against those under any.
    own = any(entry.labels == labels for entry, _ in kept)
    merged = {
        _place(entry): stored
        for entry, stored in kept
        if (entry.key, entry.device) not in gone or (own and entry.labels != labels)
    }
    for entry in entries:
        old = merged.get(_place(entry), {})
        selections = {*(old.get("selections") or ()), *(entry.selections or ())}
        new = dump_entry(replace(entry, selections=tuple(sorted(selections)) or None))
        # A series that did not move keeps its entry, and so stays out of the diff.
        if _text({**old, "run": entry.run}) != _text(new):
            merged[_place(entry)] = new
    places = sorted(merged, key=lambda at: (merged[at]["name"], at))
    texts = ",\n".join(_text(merged[at]) for at in places)
    noted = sorted({*read_gone(path), *(gone if labels is None else ())})
    note = f', "gone": {json.dumps(noted)}' if noted else ""
    return f'{{"format": {FORMAT}, "baseline": [\n{texts}\n]{note}}}\n'


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Whoever held the lock before us has put a new file in its place, so we lock that."""
    while True:
        with path.open("ab") as file:
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield
                return


def _read(path: Path) -> list[tuple[BaselineEntry, Stored]]:
    with reading(path):
        listed = _parsed(path).get("baseline")
        if not isinstance(listed, list):
            raise InputError("it is no baseline file. `cyclecheck accept RUN --to FILE` makes one.")
        return [(_loaded(stored, number), stored) for number, stored in enumerate(listed, start=1)]


def _parsed(path: Path) -> Stored:
    text = read_stored(path)
    if b"\n<<<<<<< " in text:
        raise InputError("it holds a merge conflict. Keep one side, and accept a run again.")
    return parse(text) if text else {"baseline": []}


def _loaded(stored: Any, number: int) -> BaselineEntry:
    try:
        return load_entry(stored)
    except ValueError as error:
        raise InputError(f"entry {number} {error}. Delete it, and accept a run again.") from None


def _place(entry: BaselineEntry) -> str:
    return json.dumps([entry.device, entry.slot, entry.labels], sort_keys=True)


def _text(stored: Stored) -> str:
    """A field a line, so that a diff shows which figure moved."""
    lines = (f"  {json.dumps(name)}: {_field(name, value)}" for name, value in stored.items())
    return " {\n" + ",\n".join(lines) + "\n }"


def _field(name: str, value: Any) -> str:
    if name in INVENTORIES and value:
        return _listed(value)
    return json.dumps(_tidy(name, value), sort_keys=True)


def _listed(inventory: str | list[Any]) -> str:
    """An operator a line, unless they are more than anyone would review."""
    rows = rows_of(inventory) if isinstance(inventory, str) else inventory
    listed = "[\n" + ",\n".join(f"   {json.dumps(row)}" for row in rows) + "\n  ]"
    return listed if len(listed) <= MOST_BYTES else json.dumps(pack(rows))


def _tidy(name: str, value: Any) -> Any:
    """Without the rounding errors of a fit, which differ from one numpy to the next."""
    if name != "points" and isinstance(value, (list, tuple)):
        return [_tidy(name, each) for each in value]
    return float(f"{value:.12g}") if isinstance(value, float) else value
