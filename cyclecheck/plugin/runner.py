"""The side of the plugin that runs with the tests: in each xdist worker, or in the one process."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generator, Sequence

import pytest

from cyclecheck.errors import DeviceError, Inconclusive, InputError, Unsuited
from cyclecheck.plugin import reports, selection
from cyclecheck.plugin.parameters import parameters_of

if TYPE_CHECKING:
    from cyclecheck.devices.device import Device
    from cyclecheck.plugin.measurements import TestMeasurements
    from cyclecheck.plugin.settings import RunOptions
    from cyclecheck.report.terminal.progress import ProgressLines


class AlreadyMeasured(Exception):
    """The run that this one resumes has the test's results."""


class Runner:
    """Chooses the device, skips what cannot run on it, and puts results into test reports."""

    def __init__(self, config: pytest.Config, settings: RunOptions) -> None:
        self._config, self._settings = config, settings
        self._worker: dict[str, Any] = getattr(config, "workerinput", {})
        self._progress: ProgressLines | None = None
        self._test, self._held = _Test(), ExitStack()
        # The outcome and message of each test that a resumed run has measured.
        self.measured: dict[str, Sequence[str]] = self._worker.get("cyclecheck_measured", {})

    def device(self, clock: str | None = None) -> Device:
        """`clock` takes the place of the one that the options name, and the test reports it."""
        device = self._chosen_device(clock or self._settings.clock)
        if clock:
            self._test.device = device
        return device.with_memory() if self._settings.memory else device

    def _chosen_device(self, clock: str) -> Device:
        from cyclecheck.devices.choice import choose_device
        from cyclecheck.devices.ipu import OfflineIpu

        settings = self._settings
        if settings.compile_only:
            return OfflineIpu(settings.ipu_version, settings.gateway_mode)
        device = choose_device(settings.device, clock, settings.wait)
        if settings.strict and settings.device == "auto" and device.kind == "host":
            raise DeviceError(
                f"--cycle-strict: auto would fall to the host ({device.reason}). Enable the SDK, "
                "or pass --cycle-device=host to measure the CPU on purpose."
            )
        return device

    def measurements(self, request: pytest.FixtureRequest) -> TestMeasurements:
        """Those of the running test, which close with the first fixture that asked for them."""
        from cyclecheck.plugin.measurements import TestMeasurements

        test = self._test
        if test.measurements is None:
            name, threshold = selection.name_of(request.node), selection.threshold(request.node)
            measurements = test.measurements = TestMeasurements(
                name, self.device, threshold, self._settings
            )
            request.addfinalizer(lambda: measurements.close(passed=test.passed))
        return test.measurements

    def set_aside(self, item: pytest.Item, report: Any, error: BaseException) -> None:
        reason = f"inconclusive: {error}" if isinstance(error, Inconclusive) else str(error)
        if self._settings.strict and not isinstance(error, Unsuited):
            reports.replace(report, "failed", f"--cycle-strict: {reason}")
        else:
            reports.skip(report, item, reason)

    def pytest_sessionstart(self) -> None:
        if self._settings.requested and self._worker:
            with suppress(DeviceError):  # each test reports it; here, popart must beat onnx
                self.device()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if any(map(selection.is_ours, session.items)):
            from cyclecheck.report.terminal.progress import ProgressLines

            self._progress = ProgressLines()  # capture is off here, so it finds the real stderr
            self._config.add_cleanup(self._progress.close)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, None]:
        if self._progress:
            self._progress.restart()
        with self._held:
            yield

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if selection.name_of(item) in self.measured:
            raise AlreadyMeasured
        if self._settings.compile_only and selection.is_ours(item) and not selection.compiles(item):
            raise Unsuited("nothing to compile")
        if not selection.needs_device(item):
            return
        try:
            device = self._test.device = self.device()
        except DeviceError as error:
            item.session.shouldfail = "no device to measure on"
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        item.user_properties += [("cycle_device", device.kind), ("cycle_unit", device.unit)]
        if device.kind == "host":
            self._set_up_on_host(item)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        self._test.running = True
        yield
        self._test.running = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        if call.excinfo and call.excinfo.errisinstance((InputError, DeviceError)):
            reports.hide_our_frames(call.excinfo)
        report = (yield).get_result()
        error = call.excinfo.value if call.excinfo else None  # only now, for a unittest.TestCase
        if call.when == "call":
            self._test.passed = report.passed
        if selection.name_of(item) in self.measured:
            if error:
                self._replay(item, report)
                report.cyclecheck = {"replayed": selection.name_of(item)}
        elif selection.is_ours(item) or self._test.measurements:
            self._attach_results(item, report, error)
        if call.when == "teardown":  # and not once a test, which a plugin may run several times
            self._test = _Test()

    def _set_up_on_host(self, item: pytest.Item) -> None:
        from cyclecheck.devices.cores import own_core

        if reason := selection.ipu_only_reason(item):
            raise Unsuited(f"needs an IPU: {reason}")
        if not (selection.our_fixtures(item) or self._settings.as_popart):
            raise Unsuited("needs an IPU; --cycle-as-popart runs it on the host")
        if worker := self._worker:
            number = int("".join(filter(str.isdecimal, worker["workerid"])) or 0)
            self._held.enter_context(
                own_core(number, worker["workercount"], run=worker["testrunuid"])
            )

    def _replay(self, item: pytest.Item, report: Any) -> None:
        outcome, message = self.measured[selection.name_of(item)]
        if outcome == "failed":
            reports.replace(report, "failed", f"failed before this run was resumed\n{message}")
            report.when = "call"  # a failure, as it was then, and not an error in set-up
        else:
            reports.skip(report, item, f"already measured: {outcome}")

    def _attach_results(self, item: pytest.Item, report: Any, error: BaseException | None) -> None:
        measurements, name = self._test.measurements, selection.name_of(item)
        lines, excused, by_a_claim = [], isinstance(error, selection.SET_ASIDE), False
        absent_memory, parameters = [], parameters_of(item)
        more_to_come = self._test.running or (report.when == "setup" and report.passed)
        if measurements and not more_to_come:
            from cyclecheck.results.format import encode

            results = [replace(each, parameters=parameters) for each in measurements.new_results()]
            undecided = any(c.outcome == "inconclusive" for r in results for c in r.claims)
            if undecided and self._settings.strict and report.when == "call" and report.passed:
                reports.fail(report, "--cycle-strict: the test passed over an inconclusive verdict")
                excused = True
            lines, absent_memory = list(map(encode, results)), measurements.absent_memory()
            raised = getattr(error, "verdict", None)
            by_a_claim = any(claim is raised for result in results for claim in result.claims)
        # Plain data, which xdist carries to the controller with the rest of the report.
        report.cyclecheck = {
            "test": name,
            "parameters": parameters,
            "outcome": _outcome(report, error),
            "by_a_claim": by_a_claim,
            "passed": report.when == "call" and report.passed and not more_to_come,
            "excused": excused,
            "asserted": report.failed and isinstance(error, AssertionError),
            "device": self._test.device and str(self._test.device),
            "measures": measurements is not None and self._settings.stores_results,
            "results": lines,
            "absent_memory": absent_memory,
        }


def _outcome(report: Any, error: BaseException | None) -> str:
    if isinstance(error, Inconclusive):
        return "inconclusive"
    return "xfailed" if report.skipped and hasattr(report, "wasxfail") else str(report.outcome)


class _Test:
    """What is known of the running test."""

    def __init__(self) -> None:
        self.device: Device | None = None
        self.measurements: TestMeasurements | None = None
        self.running = False  # and yet reporting, as subtests do
        self.passed = False
