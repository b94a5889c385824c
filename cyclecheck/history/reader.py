"""Every run in a folder, rearranged into a timeline for each series."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Hashable, Iterable, Mapping, NamedTuple, Sequence

from cyclecheck.errors import InputError
from cyclecheck.results.format import decode
from cyclecheck.results.origin import Origin, conditions
from cyclecheck.results.result import Estimate, Result, line_through
from cyclecheck.results.skim import skim
from cyclecheck.runs.folder import (
    RunInfo,
    is_being_written,
    is_run,
    list_runs,
    read_info,
    read_lines,
    reading,
)
from cyclecheck.runs.order import misdated


@dataclass(eq=False)
class PastRun:
    folder: Path
    info: RunInfo
    started: datetime  # if its own date is wrong, that of the run before
    misdated: bool = False
    place: int = 0  # among the runs that can be read
    timelines: list[Timeline] = field(default_factory=list)

    @cached_property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def is_live(self) -> bool:
        return not self.info.finished and is_being_written(self.folder)


class Observation(NamedTuple):
    """As much of a Result as a trend needs: a year of whole ones would fill the memory."""

    run: PastRun
    origin: Origin
    estimates: Mapping[str, Estimate]  # in the shape that the timeline's latest result claims
    points: Sequence[float]
    counts: Sequence[float]
    is_bent: bool  # no claim vouches for its fit, and its counts lie clearly off it
    outcome: str
    gate: str | None
    line: int  # of its run's results
    compile_seconds: float | None  # of the point that took longest

    @property
    def alarm(self) -> str:
        """Empty, "failed" or "regressed"."""
        if self.outcome == "fail":
            return "failed"
        return "regressed" if self.gate == "regressed" else ""

    def whole(self) -> Result:
        """Read again, for the few whose operators are wanted."""
        with reading(self.run.folder):
            return decode(read_lines(self.run.folder, self.run.info)[self.line])


@dataclass(eq=False)
class Timeline:
    """The results of one series that can be compared with each other, oldest first."""

    name: str
    latest: Result
    entries: list[Observation] = field(default_factory=list)

    @property
    def last_run(self) -> PastRun:
        return self.entries[-1].run

    @property
    def labels(self) -> Mapping[str, str]:
        return self.last_run.info.labels


@dataclass(frozen=True)
class History:
    runs: Sequence[PastRun]
    timelines: Sequence[Timeline]
    unreadable: Mapping[str, str]  # why, for the name of each run that was passed over
    order: Sequence[str]  # the names of all runs, readable or not


def read_history(folder: Path) -> History:
    """Of a folder of runs, or of one run. At least one must be readable."""
    folders = [folder.resolve()] if is_run(folder) else list_runs(folder)
    timelines: dict[Hashable, Timeline] = {}
    runs, unreadable = [], {}
    # Newest first, so that each timeline begins with its latest result.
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
    return History(_dated(runs[::-1]), ordered, unreadable, [each.name for each in folders])


def _dated(runs: list[PastRun]) -> list[PastRun]:
    wrong = misdated([run.started for run in runs])
    believed = next(run.started for at, run in enumerate(runs) if at not in wrong)
    for at, run in enumerate(runs):
        run.place, run.misdated = at, at in wrong
        run.started = believed = believed if run.misdated else run.started
    return runs


def timeline_name(result: Result, labels: Mapping[str, str]) -> str:
    """Safe for a file, and the same in every report."""
    identity = result.key, result.conditions, sorted(labels.items())
    return f"{result.slug}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:8]}"


def _read_run(folder: Path, timelines: dict[Hashable, Timeline]) -> PastRun:
    """Adds all of the run to `timelines`, or nothing."""
    info = read_info(folder)
    run, labels = PastRun(folder, info, info.start), tuple(sorted(info.labels.items()))
    with reading(folder):
        lines, found = read_lines(folder, info), {}
        for number, line in enumerate(lines):
            origin = (result := skim(line)).origin
            found[result.key, conditions(origin, result.points), labels] = result, origin, number
        new = {at: decode(lines[n]) for at, (*_, n) in found.items() if at not in timelines}
    timelines.update({at: Timeline(timeline_name(r, info.labels), r) for at, r in new.items()})
    for identity, (result, origin, number) in found.items():
        timeline = timelines[identity]
        entries, estimates, claimed = timeline.entries, result.estimates, timeline.latest.fit
        if entries and origin == entries[-1].origin:
            origin = entries[-1].origin  # it seldom changes, and is most of the size
        bent = result.is_bent and result.outcome != "pass"
        if result.fit and claimed and result.fit.scaled != claimed.scaled:
            bent = False  # its bend is from a shape that is no longer claimed
            estimates = {**estimates, **line_through(claimed.scaled, result.counts)}
        gate = result.gate.outcome if result.gate else None
        points, outcome = entries[-1].points if entries else result.points, result.outcome
        measured = run, origin, estimates, points, result.counts, bent
        entries.append(
            Observation(*measured, outcome, gate, number, _longest(result.compile_seconds))
        )
        run.timelines.append(timeline)
    return run


def _longest(seconds: Iterable[float | None]) -> float | None:
    """Of the points that were compiled. A sum would depend on how many the cache had."""
    return max((each for each in seconds if each is not None), default=None)
