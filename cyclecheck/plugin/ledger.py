"""A pytest run's results: gated, stored as they come, and published at the end."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Sequence

from cyclecheck.errors import InputError
from cyclecheck.plugin.options import Settings
from cyclecheck.runs.folder import Run, TestReport, parse_labels
from cyclecheck.runs.result import Result
from cyclecheck.runs.resume import measured_tests, reopen
from cyclecheck.runs.writer import RunWriter

if TYPE_CHECKING:
    from cyclecheck.runs.baseline.choice import Baseline

_SEVERITY = ("passed", "skipped", "inconclusive", "failed")


class Ledger:
    """Knows nothing of pytest's hooks. It makes no folder until there is something to measure."""

    def __init__(self, settings: Settings, command: Sequence[str]) -> None:
        self._settings, self._command = settings, command
        self._labels = parse_labels(settings.labels)
        self._writer: RunWriter | None = None
        self._earlier: dict[str, TestReport] = {}
        self._tests: dict[str, TestReport] = {}
        self.measured: dict[str, TestReport] = {}  # by the run that this one resumes
        self.notices: list[str] = []
        self.problems: list[str] = []  # each fails the run
        self.run: Run | None = None
        self.page: Path | None = None
        if settings.resume:
            self._writer = reopen(settings.resume, settings.folder, self._labels)
        if self._writer:
            self._earlier, self.measured = self._writer.run.tests, measured_tests(self._writer.run)
            self.notices.append(f"resumed, with {len(self.measured)} test(s) already measured")
        self._keys = {result.key for result in self._writer.run.results} if self._writer else set()
        self._baseline = self._open_baseline(settings.baseline) if settings.baseline else None

    def open(self) -> RunWriter:
        if self._writer is None:
            self._writer = RunWriter.create(self._settings.folder, self._command, self._labels)
            if self._baseline:
                self._baseline.note_in(self._writer.folder)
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
            return "\n  ".join([f"{what} regressed against {gate.baseline}", *gate.evidence])
        heading = f"--cycle-strict: the gate of {what} is {gate.outcome}"
        return "\n  ".join([heading, *gate.evidence]) if self._settings.strict else None

    def enter(self, report: TestReport, results: Sequence[Result] = ()) -> None:
        """Put one phase of a test on disk. Its worst phase stands for it."""
        for result in results:
            if result.key in self._keys:
                self.problems.append(f"{result.test} measured {result.slug} twice in one run")
            self._keys.add(result.key)
        if results:
            self.open().append([replace(each, test_outcome=report.outcome) for each in results])
        known = self._tests.get(report.test)
        if known is None or _SEVERITY.index(report.outcome) > _SEVERITY.index(known.outcome):
            self._tests[report.test] = report
            self._list_tests()

    def close(self, *, finished: bool, failed: bool) -> None:
        from cyclecheck.report.page import write_report  # loads matplotlib

        if self._settings.strict and not (self._keys or self._settings.compile_only):
            self.problems.append("--cycle-strict: this run measured nothing")
        if self._writer is None:
            return
        left = [report for test, report in self._earlier.items() if test not in self._tests]
        if not failed:  # or else pytest has said so
            self.problems += [f"{r.test} failed earlier" for r in left if r.outcome == "failed"]
        self.run = self._writer.run
        if self._baseline:
            self.notices += self._baseline.warnings + self._baseline.unmatched(self.run.results)
        try:
            self._list_tests()
            self.run = self._writer.close(finished=finished, problems=self.problems)
            self.page = write_report(self.run)
        except OSError as error:
            self.problems.append(cannot_write(error))

    def _list_tests(self) -> None:
        if self._writer:
            self._writer.list_tests({**self._earlier, **self._tests}.values())

    def _open_baseline(self, name: str) -> Baseline | None:
        from cyclecheck.runs.baseline.choice import MissingBaseline, open_baseline

        own = self._writer.folder if self._writer else None
        try:
            return open_baseline(name, self._settings.folder, self._labels, exclude=own)
        except MissingBaseline as error:
            if self._settings.strict:
                raise InputError(f"--cycle-strict: {error}") from error
            self.notices.append(f"nothing was gated: {error}")
            return None


def cannot_write(error: OSError) -> str:
    return (
        f"The run folder cannot be written: {error.strerror}. Every result reported so far is "
        "stored. Mend that, then carry on with --cycle-resume=last."
    )
