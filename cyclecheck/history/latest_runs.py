"""Which runs make up "last night", and which series came and went with them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from cyclecheck.history.reader import History, PastRun, Timeline
from cyclecheck.runs.folder import NIGHT, Run, TestReport


@dataclass(frozen=True)
class Job:
    """The latest run of one of the night's jobs, such as one of two SDKs."""

    run: PastRun
    tests: Sequence[TestReport]
    missing: Sequence[Timeline]  # measured by the job's last finished run, and not since
    new: Sequence[Timeline]


def last_night(history: History) -> list[Job]:
    """The newest run, and those of the hours before it that no later run repeats."""
    runs, newest = history.runs, history.runs[-1]
    latest: dict[PastRun, set[str]] = {}  # each with its tests that have been run again since
    for run in reversed(runs):
        if newest.started - run.started > NIGHT:
            break
        # One that has only begun does not hide what the one before it found.
        repeats = [later for later in latest if not later.is_live and _same_job(run, later)]
        again = set().union(*map(_tests, repeats))
        whole = _tests(run) <= again or any(r.info.command == run.info.command for r in repeats)
        if not (repeats and whole):
            latest[run] = again
    measured = {_series(timeline) for run in latest for timeline in run.timelines}
    return [_job(run, runs[: runs.index(run)], measured, latest[run]) for run in reversed(latest)]


def _job(run: PastRun, earlier: Sequence[PastRun], measured: set[object], again: set[str]) -> Job:
    before = next((r for r in reversed(earlier) if r.info.finished and _same_job(r, run)), None)
    expected = before.timelines if before and not run.is_live else []
    results = [timeline.latest for timeline in run.timelines if timeline.last_run is run]
    return Job(
        run,
        [r for r in Run(run.folder, run.info, results).tests.values() if r.test not in again],
        missing=[timeline for timeline in expected if _series(timeline) not in measured],
        new=[timeline for timeline in run.timelines if earlier and timeline.entries[0].run is run],
    )


def _series(timeline: Timeline) -> object:
    labels = sorted(timeline.last_run.info.labels.items())
    return timeline.latest.key, timeline.latest.origin.device, repr(labels)


def _same_job(one: PastRun, other: PastRun) -> bool:
    """With the same labels and hardware, and the same command or some of the same tests."""
    if one.info.labels != other.info.labels:
        return False
    ours, theirs = _hardware(one), _hardware(other)
    if ours and theirs and ours.isdisjoint(theirs):
        return False
    return one.info.command == other.info.command or not _tests(one).isdisjoint(_tests(other))


def _hardware(run: PastRun) -> set[object]:
    """Without the number of IPUs, which is the test's choice. Outside counts have none."""
    prints = (timeline.latest.origin.fingerprint for timeline in run.timelines)
    return {
        tuple(sorted(fact for fact in each.items() if fact[0] != "ipus")) for each in prints if each
    }


def _tests(run: PastRun) -> set[str]:
    ran = {report.test for report in run.info.tests if report.outcome != "skipped"}
    return ran | {timeline.latest.test for timeline in run.timelines}
