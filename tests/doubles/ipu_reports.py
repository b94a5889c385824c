"""Poplar's reports, as JSON for the double of pva, and PopART's way of caching them.

`options` are a session's engine options. Poplar lets the variable override them; PopART does not.
"""

import json
import os
import shutil
from pathlib import Path

_SWITCHES = ("autoReport.all", "autoReport.outputGraphProfile", "autoReport.outputExecutionProfile")


class Overflow(Exception):
    """Has Poplar's message, and the path of its report or an empty text."""


def instruments(options):
    return _effective(options).get("autoReport.all") == "true"


def compiled(options, name, cache, executable, memory):
    """What compiling leaves: a report under the session's name, and a copy in the cache."""
    effective, capacity = _effective(options), memory["capacity"]
    reports = any(effective.get(key) == "true" for key in _SWITCHES)
    goes_on = effective.get("debug.allowOutOfMemory", str(reports).lower()) == "true"
    full = [(tile, total) for tile, (total, *_) in enumerate(memory["tiles"]) if total > capacity]
    if full and not goes_on:
        sizes = f"{full[0][1]} bytes used but tiles only have {capacity} bytes of memory"
        raise Overflow(f"Out of memory on tile {full[0][0]}: {sizes}", "")
    path = _path(effective, name)
    if reports:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"executable": executable, "memory": memory, "runs": []}))
    if full:
        text = "Out of memory: Cannot fit all variable data onto one or more tiles."
        raise Overflow(text, str(path.absolute()) if reports else "")
    if _is_expected(options):
        if not _path(options, name).exists():
            raise FileNotFoundError("profile.pop not found in the autoReport dir")
        _copy(_path(options, name), Path(cache or "session_cache", name, "profile.pop"))


def restore(options, name, cache, executable):
    """On a hit PopART copies back the first report that it finds in the cache, whosever it is."""
    found = min(Path(cache).rglob("profile.pop"), default=None)
    if found is None or not _is_expected(options):
        return
    if instruments(options):  # the run would be added to it
        owner = found.parent.name, json.loads(found.read_text())["executable"]
        assert owner == (name, executable), "PopART would restore the report of another session."
    _copy(found, _path(options, found.parent.name))


def ran(options, name, schedule, iterations, *, outlined):
    """A report keeps only the first runs."""
    effective = _effective(options)
    path = _path(effective, name)
    if not (instruments(options) and path.exists()):
        return
    steps = schedule.steps(iterations, outlined=outlined)
    if options.get("debug.retainDebugInformation") != "true":
        steps = [["", *step[1:]] for step in steps]
    report = json.loads(path.read_text())
    if len(report["runs"]) < int(effective.get("autoReport.executionProfileProgramRunCount", 2)):
        path.write_text(json.dumps({**report, "runs": [*report["runs"], steps]}))


def _effective(options):
    return {**options, **json.loads(os.environ.get("POPLAR_ENGINE_OPTIONS") or "{}")}


def _is_expected(options):
    return any(key in options for key in _SWITCHES)


def _path(options, name):
    return Path(options.get("autoReport.directory", "."), name, "profile.pop")


def _copy(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)
