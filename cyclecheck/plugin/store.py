"""A pytest run's results: gated, stored as they come, and published at the end."""

from __future__ import annotations

from collections import ChainMap
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Iterable, Iterator, Sequence

from cyclecheck.errors import InputError
from cyclecheck.gate.baseline import Baseline, MissingBaseline, open_baseline
from cyclecheck.gate.entry import BaselineEntry
from cyclecheck.plugin.settings import RunOptions
from cyclecheck.report.run.page import write_report
from cyclecheck.report.terminal import gate as messages
from cyclecheck.report.words.memory import absences
from cyclecheck.results.result import Result
from cyclecheck.results.text import printable
from cyclecheck.runs.folder import MissingSeries, Run, TestReport, find_run, parse_labels
from cyclecheck.runs.resume import run_to_resume
from cyclecheck.runs.writer import RunWriter

_SEVERITY = ("passed", "skipped", "xfailed", "inconclusive", "failed")
_SKIPPED = "{} has a baseline, and skipped. Mend it, or leave it out with {}."


class RunStore:
    """Knows nothing of pytest's hooks. It makes no folder until there is something to measure."""

    def __init__(self, settings: RunOptions, command: Sequence[str], device: str | None) -> None:
        self._settings, self._command, self._device = settings, command, device
        self._labels = parse_labels(settings.label)
        self._accepting = _accepting(settings)
        self._tests: dict[str, TestReport] = {}
        self._added: set[str] = set()  # the tests that have stored results
        self._absent_memory: dict[str, tuple[str, str]] = {}  # a name and a reason, by key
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
            settings = self._settings
            self._writer = RunWriter.create(
                settings.dir,
                self._command,
                self._labels,
                collected,
                settings.start,
                settings.selection,
                compile_only=settings.compile_only,
            )
            if self._baseline:
                self._baseline.note_in(self._writer.folder)
            for report in self._tests.values():
                self._writer.list_test(report)
        return self._writer

    def gated(self, result: Result) -> Result:
        """A search with no winner stores its nearest miss, which is nothing to hold to a best."""
        if self._baseline is None or (result.tuning and result.tuning.winner is None):
            return result
        return replace(result, gate=self._baseline.gate(result))

    def note_absent_memory(self, absent: Iterable[Sequence[str]]) -> list[str]:
        """Takes a key, a name and a reason for each series. Returns the keys with a baseline."""
        found = {key: (name, reason) for key, name, reason in absent}
        self._absent_memory.update(found)
        return [key for key in found if self._baseline and self._baseline.has(key, self._device)]

    def objections(
        self,
        results: Sequence[Result],
        missing: Sequence[MissingSeries] = (),
        lost_memory: Sequence[str] = (),
    ) -> str:
        """Why the gate fails the test that has these results, if it does."""
        lines = list(messages.regression_lines(results, self._accepting))
        if self._settings.strict:
            for result in results:
                if result.gate and result.gate.outcome in ("inconclusive", "no-baseline"):
                    lines += messages.strict_lines(result, result.gate)
            lines += messages.first_baseline_lines(results, self._accepting)
            lines += self._missing_lines(missing)
            lines += (messages.lost_memory_line(*self._absent_memory[key]) for key in lost_memory)
        return "\n".join(map(printable, lines))

    def missing(self, test: str, results: Sequence[Result]) -> tuple[MissingSeries, ...]:
        """What a test that has just passed ought to have measured besides."""
        if self._baseline is None or self._settings.compile_only:
            return ()
        known: Any = {result.key: test for result in results}, self._keys, self._absent_memory
        memory = self._settings.memory
        return tuple(self._baseline.missing(test, self._device, ChainMap(*known), memory=memory))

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
        if self._settings.strict and self._settings.stores_results:
            self.problems += (f"--cycle-strict: {gap}" for gap in self._gaps(files))
            with suppress(InputError, OSError):  # the problems fail the run all the same
                self.open(collected)  # or the history would show the night before as the latest
        if self._writer is None:
            return
        left = [report for test, report in self._earlier.items() if test not in self._tests]
        if not failed:  # or else pytest has said so
            self.problems += [f"{r.test} failed earlier" for r in left if r.outcome == "failed"]
        self.run = self._writer.run
        vanished = self._vanished(files) if ran_through else []
        self.notices += absences(self._absent_memory.values())
        self.notices += self._remarks(self.run, vanished)
        stored = list(self.problems)  # without the vanished series, which are stored as values
        if self._settings.strict:
            self.problems += self._missing_lines(vanished)
        # Resuming a few of a run's tests, with -k say, or other tests, does not finish it.
        was_finished = self._resumed is not None and self._resumed.info.finished
        whole = collected >= self.run.info.collected and self.replayed >= set(self.measured)
        finished = ran_through and (was_finished or whole)
        try:
            self.run = self._writer.close(finished=finished, problems=stored, vanished=vanished)
            self.notices += self._writer.notices
            self.page = write_report(self.run)
        except OSError as error:
            self.problems.append(cannot_write(error))

    def _remarks(self, run: Run, vanished: Sequence[MissingSeries]) -> Iterator[str]:
        if self._baseline is None:
            return
        yield from self._baseline.warnings
        for result in run.results:
            if result.gate and result.gate.dropped:
                yield messages.drop_line(result, result.gate, self._accepting)
        missing = [*run.info.missing, *vanished]
        if not self._settings.strict:  # or else they have failed the run
            yield from self._missing_lines(missing)
        accounted_for = {*self._keys, *self._absent_memory, *(series.key for series in missing)}
        unmatched = filter(self._could_measure, self._baseline.unmatched(accounted_for))
        # A test that failed or skipped has said why. But all skip in a run that only compiles.
        explained = {
            test
            for test, report in run.tests.items()
            if report.outcome == "failed" or not self._settings.compile_only
        }
        if names := [entry.name for entry in unmatched if entry.test not in explained]:
            yield messages.unmatched_line(names)

    def _could_measure(self, entry: BaselineEntry) -> bool:
        if self._settings.compile_only:
            return entry.memory is not None
        return entry.is_expected(memory=self._settings.memory)

    def _missing_lines(self, missing: Sequence[MissingSeries]) -> list[str]:
        lines = list(messages.missing_lines(missing, self._accepting))
        if lines and self._settings.strict:
            lines[0] = f"--cycle-strict: {lines[0]}"
        return lines

    def _vanished(self, files: Sequence[TestReport]) -> list[MissingSeries]:
        """What this selection has measured before, in tests that it no longer takes."""
        baseline, selection = self._baseline, self._settings.selection
        if baseline is None or selection is None or self._settings.compile_only:
            return []
        seen = {*self._tests, *self._earlier}
        absent = (t for t in baseline.tests() if t not in seen and not _is_within(t, files))
        return [
            series
            for test in absent
            for series in baseline.missing(
                test, self._device, self._keys, selection, memory=self._settings.memory
            )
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
        for file in (each for each in files if each.outcome == "skipped"):
            if any(self.missing(t, ()) for t in self._baseline.tests() if _is_within(t, [file])):
                yield _SKIPPED.format(file.test, "--ignore")
        for report in self._tests.values():
            skipped = report.outcome in ("skipped", "xfailed") and not report.excused
            if skipped and self.missing(report.test, ()):
                yield _SKIPPED.format(report.test, "--deselect")

    def _hold_to_these_terms(self, result: Result) -> None:
        """The run that is resumed may have had no gate or no memory, or not have been strict."""
        report = self.measured[result.test]
        missing = self.missing(result.test, ()) if report.outcome == "passed" else ()
        objection = self.objections([self.gated(result)], missing)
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
    """Store a run that could not start, so that the history shows it."""
    writer = RunWriter.create(settings.dir, command, parse_labels(settings.label))
    writer.close(finished=False, problems=[reason])


def cannot_write(error: OSError) -> str:
    return (
        f"The run folder cannot be written: {error.strerror}. Every result reported so far is "
        "stored. Mend that, then carry on with --cycle-resume=last."
    )


def _accepting(settings: RunOptions) -> messages.Accepting:
    def shown(path: Path) -> str:
        return str(path.relative_to(settings.start) if settings.start in path.parents else path)

    options = [f"--cycle-label={label}" for label in settings.label]
    if shown(settings.dir) != "reports":
        options.append(f"--cycle-dir={shown(settings.dir)}")
    if settings.baseline == "last":
        return messages.Accepting("last", options)
    if find_run(settings.baseline, settings.dir):
        return messages.Accepting("run")
    return messages.Accepting("file", [*options, f"--to={shown(Path(settings.baseline))}"])


def _is_within(test: str, collectors: Sequence[TestReport]) -> bool:
    """Each collector is a folder, a file or a class."""
    return test.startswith(tuple(each.test + sign for each in collectors for sign in ("::", "/")))


def _badness(report: TestReport) -> tuple[int, bool]:
    return _SEVERITY.index(report.outcome), not report.excused
