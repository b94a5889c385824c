"""The side of the plugin that faces the user: the header, the run folder and the closing table."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from cyclecheck.errors import DeviceError, InputError
from cyclecheck.plugin.runner import is_ours, needs_device

if TYPE_CHECKING:
    from cyclecheck.plugin.options import Settings
    from cyclecheck.plugin.runner import Runner
    from cyclecheck.runs.folder import Run, TestReport
    from cyclecheck.runs.writer import RunWriter

_COLOURS = {"fail": {"red": True}, "inconclusive": {"yellow": True}}
_SEVERITY = ("passed", "skipped", "inconclusive", "failed")


class Recorder:
    """Works from test reports alone, so that a run is the same with xdist as without."""

    def __init__(self, config: pytest.Config, settings: Settings, runner: Runner) -> None:
        self._config, self._settings, self._runner = config, settings, runner
        self._in_use = settings.requested
        self._announced: set[str] = set()
        self._writer: RunWriter | None = None
        self._tests: dict[str, TestReport] = {}
        self._keys: set[str] = set()
        self._problems: list[str] = []
        self._run: Run | None = None
        self._page: Path | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        # Before collection, where a test's `import onnx` would lock popart out. A controller of
        # remote workers need have no device of its own.
        workers = self._config.getoption("tx", None) or []
        if self._settings.requested and all("popen" in worker for worker in workers):
            self._check_device()

    def pytest_report_header(self) -> list[str]:
        return [self._header(device) for device in self._announced]

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._in_use |= any(map(is_ours, session.items))
        if not self._announced and any(map(needs_device, session.items)):
            self._check_device()
            for line in self.pytest_report_header():
                self._say(line)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        payload = getattr(report, "cyclecheck", None)
        if payload is None:
            if self._in_use and report.failed and report.when == "???":  # xdist: a worker crashed
                self._note_test(report.nodeid, "failed", str(report.longrepr))
            return
        self._in_use = True
        if payload["device"] and payload["device"] not in self._announced:
            self._announced.add(payload["device"])
            self._say(self._header(payload["device"]))
        self._note_test(payload["test"], payload["outcome"], _message(report))
        if payload["measures"]:  # from set-up on, so that a bad folder shows before any compile
            self._open_folder()
        for line in payload["results"]:
            self._store(line, report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._in_use or self._config.getoption("collectonly"):
            return
        if self._settings.strict and not self._keys:
            self._problems.append("--cycle-strict: this run measured nothing")
        if self._writer:
            stopped = session.shouldfail or session.shouldstop
            self._publish(self._writer, finished=session.exitstatus in (0, 1) and not stopped)
        if self._problems and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not (self._run or self._problems):
            return
        from cyclecheck.report import terminal, wording

        results = self._run.results if self._run else []
        terminalreporter.section(": ".join(filter(None, ["cyclecheck", wording.devices(results)])))
        for outcome, line in terminal.closing_table(results) if results else []:
            terminalreporter.write_line(line, **_COLOURS.get(outcome, {}))
        if any(result.origin.device == "host" for result in results):
            terminalreporter.write_line(wording.HOST_CAVEAT)
        for problem in self._problems:
            terminalreporter.write_line(problem, red=True)
        if self._page:
            terminalreporter.write_line(f"report: {self._shown(self._page)}", bold=True)

    def _check_device(self) -> None:
        if not self._config.getoption("collectonly"):
            try:
                self._announced.add(str(self._runner.device()))
            except DeviceError as error:
                raise pytest.UsageError(str(error)) from None

    def _header(self, device: str) -> str:
        stand_in = "; `import popart` gives cyclecheck.host" if self._settings.as_popart else ""
        return f"cyclecheck: {device}{stand_in}"

    def _note_test(self, test: str, outcome: str, message: str) -> None:
        from cyclecheck.runs.folder import TestReport

        known = self._tests.get(test)
        if known is None or _SEVERITY.index(outcome) > _SEVERITY.index(known.outcome):
            self._tests[test] = TestReport(test, outcome, message)

    def _store(self, line: str, report: Any) -> None:
        writer = self._open_folder()
        from cyclecheck.runs.line import decode

        result = decode(line)
        writer.append([result])
        if result.key in self._keys:
            self._problems.append(f"{result.test} measured {result.slug} twice in one run")
        self._keys.add(result.key)
        if report.failed and result.fit and result.outcome in ("fail", "inconclusive"):
            _add_line(report, f"plot: {self._shown(writer.folder / result.plot_path)}")

    def _open_folder(self) -> RunWriter:
        from cyclecheck.runs.writer import RunWriter

        if self._writer is None:
            invocation = self._config.invocation_params
            command = ["pytest", *map(str, invocation.args)]
            try:
                self._writer = RunWriter.create(self._settings.folder, command)
            except InputError as error:
                pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
        return self._writer

    def _publish(self, writer: RunWriter, *, finished: bool) -> None:
        from cyclecheck.report.page import write_report

        writer.list_tests(self._tests.values())
        self._run = writer.close(finished=finished, problems=self._problems)
        self._page = write_report(self._run)

    def _say(self, line: str) -> None:
        if reporter := self._config.pluginmanager.get_plugin("terminalreporter"):
            reporter.write_line(line)

    def _shown(self, path: Path) -> str:
        relative = os.path.relpath(path, self._config.invocation_params.dir)
        return str(path) if relative.startswith("..") else relative


def _message(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2])
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr or "")


def _add_line(report: Any, line: str) -> None:
    if hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection("cyclecheck", line)
    else:
        report.longrepr = f"{report.longrepr}\n{line}"
