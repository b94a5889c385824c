"""The side of the plugin that faces the user: the header, the run folder and the closing table."""

from __future__ import annotations

import os
import re
import warnings
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generator, Iterator

import pytest

from cyclecheck.errors import DeviceError, InputError
from cyclecheck.plugin import reports
from cyclecheck.plugin.selection import is_ours, needs_device

if TYPE_CHECKING:
    from cyclecheck.plugin.runner import Runner
    from cyclecheck.plugin.settings import RunOptions
    from cyclecheck.plugin.store import RunStore
    from cyclecheck.results.result import Result


_RAN_THROUGH = (
    pytest.ExitCode.OK,
    pytest.ExitCode.TESTS_FAILED,
    pytest.ExitCode.NO_TESTS_COLLECTED,
)


class Recorder:
    """Works from test reports alone, so that a run is the same with xdist as without."""

    def __init__(self, config: pytest.Config, settings: RunOptions, runner: Runner) -> None:
        self._config, self._settings, self._runner = config, settings, runner
        self._idle = bool(config.getoption("collectonly"))
        self._store: RunStore | None = None  # until the run turns out to be for us
        self._devices: list[str] = []
        self._test_names: dict[str, str] = {}
        self._files: dict[str, Any] = {}  # the report of each that was not collected
        self._cut_short = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if self._settings.requested and not self._idle:
            # A controller of remote workers need have no device of its own.
            workers = self._config.getoption("tx", None) or []
            local = all(re.match(r"(\d+\*)?popen", worker) for worker in workers)
            # Before collection, where a test's `import onnx` would lock popart out.
            self._begin(check_device=local)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["cyclecheck_measured"] = self._runner.measured

    def pytest_report_header(self) -> list[str]:
        return list(map(self._header, self._devices))

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._files[report.nodeid] = report

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if not (self._idle or self._devices) and any(map(is_ours, session.items)):
            self._begin(check_device=any(map(needs_device, session.items)))
            for line in self.pytest_report_header():
                self._say(line)

    # A wrapper, to come before everyone who counts or shows the report: the gate may change it.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> Generator[None, Any, None]:
        if hasattr(report, "cyclecheck"):
            with self._stopping_on_error():
                self._receive(report, report.cyclecheck)
        elif report.when == "???" and self._store:  # how xdist reports a worker that crashed
            self._cut_short = True
            test = self._test_names.get(report.nodeid, report.nodeid)
            with self._stopping_on_error():
                self._receive(report, {"test": test, "outcome": "failed"})
        elif report.when == "call" and report.passed and self._store:
            self._receive_stranger(report, self._store)
        yield

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._store:
            from cyclecheck.runs.folder import TestReport

            stopped = self._cut_short or session.shouldfail or session.shouldstop
            self._store.close(
                ran_through=exitstatus in _RAN_THROUGH and not stopped,
                collected=session.testscollected,
                failed=exitstatus != 0,
                files=[
                    TestReport(node, each.outcome, each.longreprtext.split("\n")[-1].lstrip("E "))
                    for node, each in self._files.items()
                ],
            )
            if self._store.problems and exitstatus == 0:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        store = self._store
        if not (store and (store.run or store.problems)):
            return
        from cyclecheck.report.terminal.closing import closing_lines
        from cyclecheck.report.words.wording import devices
        from cyclecheck.runs.absentees import absentees_of

        results = store.run.results if store.run else []
        terminalreporter.write_sep("=", ": ".join(filter(None, ["cyclecheck", devices(results)])))
        verbose = self._config.getoption("verbose") > 0
        absent = absentees_of(store.run.info) if store.run else ()
        for line in closing_lines(results, store.notices, store.problems, absent, verbose=verbose):
            terminalreporter.write_line(line.text, **({line.colour: True} if line.colour else {}))
        if store.page:
            terminalreporter.write_line(f"report: {self._shown(store.page)}", bold=True)

    def _begin(self, *, check_device: bool) -> RunStore:
        """Whatever can be wrong with the device or the options shows here, before any test."""
        from cyclecheck.plugin.store import RunStore, note_failed_start

        settings = self._settings
        command = ["pytest", *map(str, self._config.invocation_params.args)]
        kind = None if settings.device == "auto" else settings.device
        try:
            if check_device:
                device = self._runner.device()
                kind = device.kind
                self._devices.append(str(device))
            self._store = self._store or RunStore(settings, command, kind)
        except (DeviceError, InputError, OSError) as error:
            if settings.strict and not (settings.compile_only or settings.resume):
                with suppress(InputError, OSError):
                    note_failed_start(settings, command, str(error))
            raise pytest.UsageError(str(error)) from None
        measured = self._store.measured.values()
        self._runner.measured = {each.test: (each.outcome, each.message) for each in measured}
        return self._store

    def _receive(self, report: Any, sent: dict[str, Any]) -> None:
        from cyclecheck.results.format import decode
        from cyclecheck.runs.folder import TestReport

        store = self._store or self._begin(check_device=False)
        if "replayed" in sent:
            store.replayed.add(sent["replayed"])
            return
        self._test_names[report.nodeid] = sent["test"]
        if sent.get("device") and sent["device"] not in self._devices:
            self._devices.append(sent["device"])
            self._say(self._header(sent["device"]))
        if report.outcome == "rerun":  # as pytest-rerunfailures marks an attempt that it discards
            store.forget(sent["test"])
            return
        if sent.get("measures"):  # from set-up on, so that a bad folder shows before any compile
            session: Any = self._config.pluginmanager.get_plugin("session")
            store.open(session.testscollected)
        results = [store.gated(decode(line)) for line in sent.get("results", ())]
        if report.when == "setup" and report.passed:
            return
        excused = sent.get("excused", False)
        lost = store.note_absent_memory(sent.get("absent_memory", ()))
        missing = store.missing(sent["test"], results) if sent.get("passed") else ()
        message, by_findings = reports.message(report), sent.get("by_a_claim", False)
        if objections := store.objections(results, missing, () if report.failed else lost):
            if not report.failed:
                message, excused, by_findings = objections, True, not lost
            reports.fail(report, objections)
        outcome = "failed" if report.failed else sent["outcome"]
        asserted = sent.get("asserted", False)
        ending = TestReport(sent["test"], outcome, message, excused, asserted, missing, by_findings)
        store.enter(replace(ending, parameters=sent.get("parameters", {})), results)
        for result in results:
            if replace(result, test_outcome=outcome).fails_unasserted:
                self._warn_unasserted(report, result)
            is_drawn = result.lead is not None and result.lead.fit
            if report.failed and is_drawn and result.outcome in ("fail", "inconclusive"):
                plot = store.open().folder / result.plot_path
                reports.fail(report, f"plot: {self._shown(plot)}")

    def _receive_stranger(self, report: Any, store: RunStore) -> None:
        """A test that has lost our fixtures and markers may have had a baseline."""
        test = re.sub(r"@[^\]:]*$", "", report.nodeid)  # xdist may add its group
        if store.missing(test, ()):
            with self._stopping_on_error():
                self._receive(report, {"test": test, "outcome": "passed", "passed": True})

    def _warn_unasserted(self, report: Any, result: Result) -> None:
        """Past the warning filters, which could turn it into a failure of a test that passed."""
        text = (
            f"{result.headline(result.lead)}, and no one asserted that verdict. "
            "Call .require() on it."
        )
        path, line, _ = report.location
        warning = warnings.WarningMessage(
            pytest.PytestWarning(text), pytest.PytestWarning, path, (line or 0) + 1
        )
        self._config.hook.pytest_warning_recorded.call_historic(
            kwargs={
                "warning_message": warning,
                "when": "runtest",
                "nodeid": report.nodeid,
                "location": None,
            }
        )

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        """A result that cannot be stored is not reported, and measuring more would be a waste."""
        from cyclecheck.plugin.store import cannot_write

        try:
            yield
        except InputError as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
        except OSError as error:
            pytest.exit(cannot_write(error), pytest.ExitCode.INTERRUPTED)

    def _header(self, device: str) -> str:
        stand_in = "; `import popart` gives cyclecheck.host" if self._settings.as_popart else ""
        return f"cyclecheck: {device}{stand_in}"

    def _say(self, line: str) -> None:
        if reporter := self._config.pluginmanager.get_plugin("terminalreporter"):
            reporter.write_line(line)

    def _shown(self, path: Path) -> str:
        relative = os.path.relpath(path, self._config.invocation_params.dir)
        return str(path) if relative.startswith("..") else relative
