"""Which runs make up "last night", and which series came and went with them."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from typing import Hashable, Mapping, Sequence

from cyclecheck.history.reader import History, PastRun, Timeline
from cyclecheck.runs.folder import NIGHT, MissingSeries, Run, TestReport

WEEK = timedelta(days=7)  # for so long, narrower or ungated runs do not hide what a run found


@dataclass(frozen=True)
class Job:
    """The latest run of one of the night's jobs, such as one of two SDKs."""

    run: PastRun
    tests: Sequence[TestReport]
    new: Sequence[Timeline]
    missing: Sequence[Timeline]  # it ought to have measured them, and no failed test is to blame
    missing_unseen: Sequence[MissingSeries]  # the same, where no run that is kept has them


def last_night(history: History) -> list[Job]:
    """The newest run, and those before it that no later run repeats.

    Beyond the hours of one night, a run counts only if that night's were narrower or cut short.
    """
    runs, newest = history.runs, history.runs[-1]
    latest: dict[PastRun, set[str]] = {}  # each with its tests that have been run again since
    tonight = [run for run in runs if newest.started - run.started <= NIGHT]
    for run in reversed(runs):
        age = newest.started - run.started
        if age > WEEK:
            break
        if age > NIGHT and not _is_carried(run, runs, tonight):
            continue
        # One that has only begun does not hide what the one before it found.
        repeats = [later for later in latest if not later.is_live and _same_job(run, later)]
        again = set().union(*map(_tests, repeats))
        whole = _tests(run) <= again or any(r.info.finished and _ask_alike(run, r) for r in repeats)
        if not (repeats and whole):
            latest[run] = again
    measured = {_series(timeline) for run in latest for timeline in run.timelines}
    by_age = sorted(history.timelines, key=lambda timeline: timeline.last_run.place)
    known = {_series(timeline): timeline for timeline in by_age}
    return [_job(run, runs, latest[run], measured, known) for run in reversed(latest)]


def _job(
    run: PastRun,
    runs: Sequence[PastRun],
    again: set[str],
    measured: set[Hashable],
    known: Mapping[Hashable, Timeline],
) -> Job:
    earlier = runs[: run.place]
    results = [timeline.latest for timeline in run.timelines if timeline.last_run is run]
    tests = Run(run.folder, run.info, results).tests
    before = next((r for r in reversed(earlier) if r.info.finished and _follows(run, r)), None)
    failed = {test for test, report in tests.items() if report.outcome == "failed"}
    expected = before.timelines if before and not run.is_live else []
    if not any(result.came_along for result in results):  # it was not asked to store memory
        expected = [timeline for timeline in expected if not timeline.latest.came_along]
    # A search stores memory only on a night when no setting runs.
    expected = [t for t in expected if not (t.latest.subject.tuned and t.latest.is_memory)]
    lost = [_series(timeline) for timeline in expected if timeline.latest.test not in failed]
    stored = {_identity(each.key, each.device, run): each for each in run.info.missing}
    since = {_series(timeline) for later in runs[run.place :] for timeline in later.timelines}
    missing = [series for series in lost if series not in measured and series not in stored]
    missing += [series for series in stored if series not in since]
    return Job(
        run,
        [report for test, report in tests.items() if test not in again],
        new=[timeline for timeline in run.timelines if earlier and timeline.entries[0].run is run],
        missing=[known[series] for series in missing if series in known],
        missing_unseen=[stored[series] for series in missing if series not in known],
    )


def _series(timeline: Timeline) -> Hashable:
    return _identity(timeline.latest.key, timeline.latest.origin.device, timeline.last_run)


def _identity(key: str, device: str, run: PastRun) -> Hashable:
    return key, device, *sorted(run.info.labels.items())


def _is_carried(run: PastRun, runs: Sequence[PastRun], tonight: Sequence[PastRun]) -> bool:
    """Whether it still speaks for its tests. A run that was made once, with no gate, does not."""
    rivals = [each for each in tonight if _same_place(run, each)] or tonight
    if not run.info.finished or any(len(_tests(each)) >= len(_tests(run)) for each in rivals):
        return False
    is_gated = any(e.gate for each in run.timelines for e in reversed(each.entries) if e.run is run)
    return is_gated or any(_ask_alike(run, earlier) for earlier in runs[: run.place])


def _follows(run: PastRun, earlier: PastRun) -> bool:
    """Whether it ought to measure what the earlier one did."""
    if run.info.selection and earlier.info.selection:
        return _same_place(run, earlier) and _ask_alike(run, earlier)
    return _same_job(run, earlier)


def _same_job(one: PastRun, other: PastRun) -> bool:
    shares_tests = _ask_alike(one, other) or not _tests(one).isdisjoint(_tests(other))
    return shares_tests and _same_place(one, other)


def _ask_alike(one: PastRun, other: PastRun) -> bool:
    """A command, or a run of an earlier release, has no selection."""
    if one.info.selection and other.info.selection:
        return one.info.selection == other.info.selection
    return one.info.command == other.info.command


def _same_place(one: PastRun, other: PastRun) -> bool:
    """With the same labels and hardware. A run that only compiles has a place of its own."""
    if one.info.labels != other.info.labels or one.info.compile_only != other.info.compile_only:
        return False
    ours, theirs = _hardware(one), _hardware(other)
    return not (ours and theirs and ours.isdisjoint(theirs))


def _hardware(run: PastRun) -> set[object]:
    """Without the number of IPUs, which is the test's choice. Outside counts have none.

    Memory is the same on many clocks, so it tells no job from another.
    """
    prints = (t.latest.origin.fingerprint for t in run.timelines if not t.latest.is_memory)
    return {
        tuple(sorted(fact for fact in each.items() if fact[0] != "ipus")) for each in prints if each
    }


def _tests(run: PastRun) -> set[str]:
    ran = {report.test for report in run.info.tests if report.outcome != "skipped"}
    return ran | {timeline.latest.test for timeline in run.timelines}
