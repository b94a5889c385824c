"""A pytest run's results: gated, stored as they come, and published at the end."""

from __future__ import annotations

from collections import ChainMap
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Iterator, Sequence

from cyclecheck.errors import InputError
from cyclecheck.gate.baseline import Baseline, MissingBaseline, open_baseline
from cyclecheck.gate.rule import describe_drop
from cyclecheck.plugin.settings import RunOptions
from cyclecheck.report.run.page import write_report
from cyclecheck.report.terminal.gate import regression_lines
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import MissingSeries, Run, TestReport, parse_labels
from cyclecheck.runs.resume import run_to_resume
from cyclecheck.runs.writer import RunWriter

_SEVERITY = ("passed", "skipped", "inconclusive", "failed")
_NO_CASES = "got empty parameter set"  # pytest's words


class RunStore:
    """Knows nothing of pytest's hooks. It makes no folder until there is something to measure."""

    def __init__(self, settings: RunOptions, command: Sequence[str], device: str | None) -> None:
        self._settings, self._command, self._device = settings, command, device
        self._labels = parse_labels(settings.label)
        self._tests: dict[str, TestReport] = {}
        self._added: set[str] = set()  # the tests that have stored results
        self.replayed: set[str] = set()
        self.notices: list[str] = []
        self.problems: list[str] = []  # each fails the run
        self.run: Run | None = None
        self.page: Path | None = None

        name = settings.resume
        self._resumed = run_to_resume(name, settings.dir, self._labels, device) if name else None
        self._writer = RunWriter(self._resumed.folder) if self._resumed else None
        self._baseline = self._open_baseline(settings.baseline) if settings.baseline else None
        earlier = self._writer.run.results if self._writer else ()
        self._keys = {result.key: result.test for result in earlier}
        self._earlier = self._writer.run.tests if self._writer else {}
        # A test that stored nothing is run again, as the device may have been to blame.
        settled = {r.test for r in earlier} | {r.test for r in self._earlier.values() if r.asserted}
        self.measured = {test: self._earlier[test] for test in settled}
        for result in earlier:
            self._hold_to_these_terms(result)
        self._earlier.update(self.measured)
        for report in self.measured.values() if self._writer else ():
            self.open().list_test(report)
        if self._resumed:
            self.notices.append(f"resumed, with {len(self.measured)} test(s) already measured")

    def open(self, collected: int = 0) -> RunWriter:
        if self._writer is None:
            folder = self._settings.dir
            self._writer = RunWriter.create(
                folder, self._command, self._labels, collected, self._settings.start
            )
            if self._baseline:
                self._baseline.note_in(self._writer.folder)
            for report in self._tests.values():
                self._writer.list_test(report)
        return self._writer

    def gated(self, result: Result) -> Result:
        return replace(result, gate=self._baseline.gate(result)) if self._baseline else result

    def objection(self, result: Result) -> str | None:
        """Why the gate fails this result's test, if it does."""
        gate = result.gate
        if gate is None or gate.outcome == "ok":
            return None
        what = f"{result.headline(None)} ({result.origin})"
        if gate.outcome == "regressed":
            return "\n".join(regression_lines(result, gate))
        heading = f"--cycle-strict: the gate of {what} is {gate.outcome}"
        return "\n  ".join([heading, *gate.lines]) if self._settings.strict else None

    def missing(self, test: str, results: Sequence[Result]) -> tuple[MissingSeries, ...]:
        """What a test that has just passed ought to have measured besides."""
        if self._baseline is None or self._settings.compile_only:
            return ()
        measured = ChainMap({result.key: test for result in results}, self._keys)
        return tuple(self._baseline.missing(test, self._device, measured))

    def enter(self, report: TestReport, results: Sequence[Result] = ()) -> None:
        """Put one phase of a test on disk. Its worst phase stands for it."""
        for result in results:
            if result.key in self._keys:
                self.problems.append(f"{result.test} measured {result.slug} twice in one run")
            self._keys[result.key] = result.test
        if results or report.missing:
            self.open().append([replace(each, test_outcome=report.outcome) for each in results])
            self._added.add(report.test)
        known = self._tests.get(report.test)
        if known is None or _badness(report) > _badness(known):
            self._tests[report.test] = report
            if self._writer:
                self._writer.list_test(report)

    def forget(self, test: str) -> None:
        """The test will be run again, and that attempt counts."""
        self._tests.pop(test, None)
        self._keys = {key: owner for key, owner in self._keys.items() if owner != test}

    def close(
        self, *, ran_through: bool, collected: int, failed: bool, files: Sequence[TestReport]
    ) -> None:
        """`files` are those that skipped or failed as they were collected."""
        if self._settings.strict and not self._settings.compile_only:
            self.problems += (f"--cycle-strict: {gap}" for gap in self._gaps(files))
            with suppress(InputError, OSError):  # the problems fail the run all the same
                self.open(collected)  # or the history would show the night before as the latest
        if self._writer is None:
            return
        left = [report for test, report in self._earlier.items() if test not in self._tests]
        if not failed:  # or else pytest has said so
            self.problems += [f"{r.test} failed earlier" for r in left if r.outcome == "failed"]
        self.run = self._writer.run
        if self._baseline:
            self.notices += self._baseline.warnings + self._remarks(self.run, self._baseline)
        # Resuming a few of a run's tests, with -k say, or other tests, does not finish it.
        was_finished = self._resumed is not None and self._resumed.info.finished
        whole = collected >= self.run.info.collected and self.replayed >= set(self.measured)
        finished = ran_through and (was_finished or whole)
        try:
            self.run = self._writer.close(finished=finished, problems=self.problems)
            self.notices += self._writer.notices
            self.page = write_report(self.run)
        except OSError as error:
            self.problems.append(cannot_write(error))

    def _remarks(self, run: Run, baseline: Baseline) -> list[str]:
        missing = [series for report in run.info.tests for series in report.missing]
        drops = [
            describe_drop(f"{r.test}: {r.headline(None)}", r.key, r.gate)
            for r in run.results
            if r.gate and r.gate.dropped
        ]
        return [
            *drops,
            *map(describe_missing, missing),
            *baseline.unmatched([*run.results, *missing]),
        ]

    def _gaps(self, files: Sequence[TestReport]) -> Iterator[str]:
        """The ways left for a night to look green by accident."""
        for file in (each for each in files if each.outcome == "failed"):
            yield f"{file.test} could not be collected: {file.message}"
        if not self._keys:
            yield "this run measured nothing"
        elif self._resumed and self._resumed.info.finished and not self._added:
            yield f"this run measured nothing, as {self._resumed.folder.name} had finished"
        if self._baseline is None:
            return
        if self._baseline.warnings:
            yield "a run was passed over, so the baseline may not be the right one"
        for report in (*files, *self._tests.values()):
            skipped = report.outcome == "skipped" and not report.excused
            # With no parameters left, a test goes by a name that none of its cases had.
            node = report.test.partition("[")[0] if _NO_CASES in report.message else report.test
            if skipped and self._baseline.expects(node, self._device, besides=self._keys):
                flag = "--ignore" if report in files else "--deselect"
                yield f"{node} has a baseline, and skipped. Mend it, or leave it out with {flag}."

    def _hold_to_these_terms(self, result: Result) -> None:
        """The run that is resumed may have had no gate, or not have been strict."""
        report = self.measured[result.test]
        objection = self.objection(self.gated(result))
        if self._settings.strict and (
            report.outcome != "passed" or result.outcome == "inconclusive"
        ):
            objection = objection or f"--cycle-strict: {report.message or 'it was inconclusive'}"
        if objection and report.outcome != "failed":
            self.measured[result.test] = TestReport(result.test, "failed", objection, excused=True)

    def _open_baseline(self, name: str) -> Baseline | None:
        own = self._writer.folder if self._writer else None
        try:
            return open_baseline(name, self._settings.dir, self._labels, exclude=own)
        except MissingBaseline as error:
            if self._settings.strict:
                raise InputError(f"--cycle-strict: {error}") from error
            self.notices.append(f"nothing was gated: {error}")
            return None


def note_failed_start(settings: RunOptions, command: Sequence[str], reason: str) -> None:
    """Or the history would show the night before as the latest news."""
    writer = RunWriter.create(settings.dir, command, parse_labels(settings.label))
    writer.close(finished=False, problems=[reason])


def describe_missing(series: MissingSeries) -> str:
    return (
        f"{series.name} has a baseline, and its test no longer measures it. Mend the test or, "
        f"if the series is gone on purpose, accept this run with -k {series.key}."
    )


def cannot_write(error: OSError) -> str:
    return (
        f"The run folder cannot be written: {error.strerror}. Every result reported so far is "
        "stored. Mend that, then carry on with --cycle-resume=last."
    )


def _badness(report: TestReport) -> tuple[int, bool]:
    return _SEVERITY.index(report.outcome), not report.excused
