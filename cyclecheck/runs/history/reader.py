"""Every run in a folder, rearranged into a timeline for each series."""

from __future__ import annotations

import fcntl
import hashlib
import json
import math
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Hashable, Mapping, NamedTuple, Sequence

import orjson

from cyclecheck.errors import InputError
from cyclecheck.runs.folder import INFO, RESULTS, RunInfo, list_runs, read_info, read_lines, reading
from cyclecheck.runs.line import check_format, decode
from cyclecheck.runs.result import OUTCOMES, Result
from cyclecheck.scaling import SHAPES

TIMED = ("microseconds", "gib_per_second")
"""The estimates that `cyclecheck bench` adds whenever it knows the clock rate."""

_NO_INTERVAL = (None, None)


@dataclass(eq=False)
class PastRun:
    folder: Path
    info: RunInfo
    started: datetime
    timelines: list[Timeline] = field(default_factory=list)

    @cached_property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def is_live(self) -> bool:
        return not self.info.finished and is_being_written(self.folder)


class Context(NamedTuple):
    """What may differ between comparable counts, and so explain a change."""

    versions: Mapping[str, Any]
    graph_digest: str | None
    engine_options: Mapping[str, Any]
    machine: Mapping[str, Any]


class Entry(NamedTuple):
    """One series in one run, without its samples."""

    run: PastRun
    estimates: Mapping[str, tuple[float, float | None, float | None]]  # value, low, high
    smallest: float  # the count at the first point
    mean: float  # of the counts at all points
    outcome: str
    gate: str | None
    context: Context


@dataclass(eq=False)
class Timeline:
    """The results of one series that can be compared with each other, oldest first."""

    name: str  # safe for a file, and the same in every report
    latest: Result
    entries: list[Entry] = field(default_factory=list)

    @property
    def last_run(self) -> PastRun:
        return self.entries[-1].run


@dataclass(frozen=True)
class History:
    runs: Sequence[PastRun]
    timelines: Sequence[Timeline]
    unreadable: Mapping[str, str]  # why, for the name of each run that was passed over


def read_history(folder: Path) -> History:
    """Of a folder of runs, or of one run. At least one must be readable."""
    folders = [folder.resolve()] if is_run(folder) else list_runs(folder)
    timelines: dict[Hashable, Timeline] = {}
    runs, unreadable = [], {}
    # Newest first, so that the one line of each series that is decoded in full is its latest.
    for each in reversed(folders):
        try:
            runs.append(_read_run(each, timelines))
        except InputError as error:
            unreadable[each.name] = str(error)
    if not runs:
        cure = "Name the folder that --cycle-dir wrote to."
        raise InputError(" ".join([f"{folder} holds no readable run.", *unreadable.values(), cure]))
    for timeline in timelines.values():
        timeline.entries.reverse()
    ordered = sorted(timelines.values(), key=lambda t: (t.latest.test, t.name))
    return History(runs[::-1], ordered, unreadable)


def is_run(folder: Path) -> bool:
    return (folder / INFO).is_file()


def is_being_written(folder: Path) -> bool:
    """Its writer holds a lock for as long as it lives."""
    try:
        with (folder / RESULTS).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _read_run(folder: Path, timelines: dict[Hashable, Timeline]) -> PastRun:
    """Adds all of the run to `timelines`, or nothing."""
    info = read_info(folder)
    found: dict[Hashable, tuple[Timeline, Entry]] = {}
    with reading(folder):
        reports = (text for r in info.tests for text in (r.test, r.outcome, r.message))
        _check_text(info.commit or "", *info.problems, *reports)
        run = PastRun(folder, info, info.start)
        labels = tuple(sorted(info.labels.items()))
        for text in read_lines(folder):
            line = _parse(text)
            check_format(line)
            identity = _identity(line, labels)
            timeline = timelines.get(identity) or _new_timeline(identity, decode(text))
            found[identity] = timeline, _entry(line, run, timeline)
    for identity, (timeline, entry) in found.items():
        timelines[identity] = timeline
        timeline.entries.append(entry)
        run.timelines.append(timeline)
    return run


def _parse(text: str) -> Any:
    """With `json` alone, this would be a third of a report's time."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:  # as on a test name that is not UTF-8
        return json.loads(text)


def _check_drawable(result: Result) -> None:
    """Or one line edited by hand would cost the whole report, and not only its run."""
    gate, fit = result.gate, result.fit
    texts = [result.test, result.counter, result.subject.parameter or "", result.test_outcome or ""]
    texts += [result.subject.label, result.origin.device, result.origin.unit]
    texts += [text for claim in result.claims for text in (claim.claim, *claim.evidence)]
    numbers = [number for taken in result.rounds for pair in taken.items() for number in pair]
    numbers += [result.estimates[name].value for name in ("slope", "overhead") if fit]
    numbers += [end for each in result.estimates.values() for end in each.interval or ()]
    if gate is not None:
        texts += gate.evidence
        numbers += [] if gate.change is None else [gate.change]
    if fit is not None:
        numbers += [fit.slope, fit.overhead, fit.points[0], fit.scaled[0], *fit.scaled]
    _check_text(*texts)
    if not (result.samples and all(map(math.isfinite, numbers))):
        raise ValueError(f"{result.test} lacks samples, or has one that is not a number")


def _check_text(*fields: object) -> None:
    for each in fields:
        if not isinstance(each, str):
            raise TypeError(f"{each!r} stands where text should be")


def _identity(line: Mapping[str, Any], labels: Hashable) -> Hashable:
    """All that must be equal for two results to lie on one trend."""
    fit = line["fit"]
    sweep = fit and (fit["shape"], *fit["points"])
    if fit and fit["shape"] not in SHAPES:  # a user's function is known by its values
        sweep += tuple(f"{scaled:.9g}" for scaled in fit["scaled"])
    counted = line["device"], line["clock"], line["unit"], *sorted(line["fingerprint"].items())
    return line["key"], line["kind"], counted, sweep, labels


def _new_timeline(identity: Hashable, latest: Result) -> Timeline:
    _check_drawable(latest)
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()
    return Timeline(f"{latest.slug}-{digest[:8]}", latest)


def _entry(line: Mapping[str, Any], run: PastRun, timeline: Timeline) -> Entry:
    fit = line["fit"]
    estimates = {
        name: (each["value"], *(each["interval"] or _NO_INTERVAL))
        for name, each in line["estimates"].items()
    }
    counts = fit["counts"] if fit else estimates["count"][:1]
    smallest, mean = counts[0], sum(counts) / len(counts)
    for value, _, _ in estimates.values():
        if not (math.isfinite(value) and math.isfinite(mean)):
            raise ValueError(f"{line['test']} has a count that is not a number")
    later = timeline.entries[0].estimates if timeline.entries else estimates
    if (estimates.keys() ^ later.keys()).difference(TIMED):
        raise ValueError(f"{line['test']} has other estimates than in later runs")
    context = Context(
        {**line["versions"]}, line["graph_digest"], {**line["engine_options"]}, {**line["machine"]}
    )
    if timeline.entries and context == timeline.entries[-1].context:
        context = timeline.entries[-1].context  # it seldom changes, and is most of an entry's size
    outcome = min((c["outcome"] for c in line["claims"]), key=OUTCOMES.index, default="measured")
    gate = line["gate"] and line["gate"]["outcome"]
    return Entry(run, estimates, smallest, mean, outcome, gate, context)
