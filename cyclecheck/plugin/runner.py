"""The side of the plugin that runs with the tests: in each xdist worker, or in the one process."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generator

import pytest

from cyclecheck.errors import DeviceError, Inconclusive, TooFewIpus, Unsuited

if TYPE_CHECKING:
    from cyclecheck.measure.device import Device
    from cyclecheck.plugin.bench import Bench
    from cyclecheck.plugin.options import Settings
    from cyclecheck.report.progress import ProgressLines

_FIXTURES = {"cycle_session", "cycle_sweep", "cycle_device", "cycle_record"}


class Runner:
    """Chooses the device, skips what cannot run on it, and puts results into test reports."""

    NAME = "cyclecheck-runner"

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self._progress: ProgressLines | None = None
        self._bench: Bench | None = None
        self._passed = False

    def device(self) -> Device:
        from cyclecheck.measure.device import choose_device

        settings = self._settings
        device = choose_device(settings.device, settings.clock, settings.wait_seconds)
        if settings.strict and settings.device == "auto" and device.kind == "host":
            raise DeviceError(
                f"--cycle-strict: auto would fall to the host ({device.reason}). Enable the SDK, "
                "or pass --cycle-device=host to measure the CPU on purpose."
            )
        return device

    def bench(self, request: pytest.FixtureRequest) -> Bench:
        """The running test's Bench, which closes with the first fixture that asked for it."""
        from cyclecheck.plugin.bench import Bench

        if self._bench is None:
            bench = self._bench = Bench(self.device)
            request.addfinalizer(lambda: bench.close(passed=self._passed))
        return self._bench

    def pytest_sessionstart(self) -> None:
        if self._settings.requested and hasattr(self._config, "workerinput"):
            with suppress(DeviceError):  # each test reports it; here, popart must beat onnx
                self.device()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # Capture is off here, so this is the user's own stderr.
        if any(map(is_ours, session.items)) and not self._config.getoption("collectonly"):
            from cyclecheck.report.progress import ProgressLines

            self._progress = ProgressLines()
            self._config.add_cleanup(self._progress.close)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self._progress:
            self._progress.restart()
        if not needs_device(item):
            return
        try:
            device = self.device()
        except DeviceError as error:
            item.session.shouldfail = "no device to measure on"
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        item.user_properties += [("cycle_device", device.kind), ("cycle_unit", device.unit)]
        if device.kind == "ipu":
            return
        if marker := item.get_closest_marker("ipu_only"):
            reason = marker.kwargs.get("reason") or "".join(map(str, marker.args))
            raise Unsuited(f"needs an IPU: {reason or 'the host cannot settle this claim'}")
        if not _fixtures(item) and not self._settings.as_popart:
            raise Unsuited("needs an IPU; --cycle-as-popart runs it on the host")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.when == "call":
            self._passed = report.passed
        error = call.excinfo.value if call.excinfo else None
        if is_ours(item) or self._bench or isinstance(error, (Inconclusive, TooFewIpus)):
            self._complete(item, report, error)
        if call.when == "teardown":
            self._bench, self._passed = None, False

    def _complete(self, item: pytest.Item, report: Any, error: BaseException | None) -> None:
        from cyclecheck.runs.line import encode

        strict = self._settings.strict
        if isinstance(error, (Inconclusive, TooFewIpus, Unsuited)):
            reason = f"inconclusive: {error}" if isinstance(error, Inconclusive) else str(error)
            if strict and not isinstance(error, Unsuited):
                _fail(report, f"--cycle-strict: {reason}")
            else:
                _skip(report, item, reason)
        outcome = "inconclusive" if report.skipped and isinstance(error, Inconclusive) else None
        # xdist may add a group to the node id, so the test is named from its parts.
        test = f"{item.parent.nodeid}::{item.name}" if item.parent else item.name
        results = []
        if self._bench and not (report.when == "setup" and report.passed):
            if strict and self._passed and report.when == "call" and self._bench.has_inconclusive():
                _fail(report, "--cycle-strict: the test passed over an inconclusive verdict")
            results = self._bench.new_results(test, outcome or report.outcome)
        # Plain data, which xdist carries to the controller with the rest of the report.
        report.cyclecheck = {
            "test": test,
            "outcome": outcome or report.outcome,
            "device": self._description(item),
            "measures": self._bench is not None,
            "results": [encode(result) for result in results],
        }

    def _description(self, item: pytest.Item) -> str | None:
        chosen = any(name == "cycle_device" for name, _ in item.user_properties)
        return str(self.device()) if chosen else None


def is_ours(item: pytest.Item) -> bool:
    return bool(_fixtures(item)) or _is_marked(item)


def needs_device(item: pytest.Item) -> bool:
    """Of our tests, only one that just records its own verdicts does without."""
    only_records = _fixtures(item) == {"cycle_record"} and not item.get_closest_marker("ipu_only")
    return is_ours(item) and not only_records


def _fixtures(item: pytest.Item) -> set[str]:
    return _FIXTURES.intersection(getattr(item, "fixturenames", ()))


def _is_marked(item: pytest.Item) -> bool:
    return any(marker.name in ("requires_ipu", "ipu_only") for marker in item.iter_markers())


def _fail(report: Any, message: str) -> None:
    report.outcome, report.longrepr = "failed", message
    vars(report).pop("wasxfail", None)


def _skip(report: Any, item: pytest.Item, reason: str) -> None:
    path, line = item.reportinfo()[:2]
    report.outcome, report.longrepr = "skipped", (str(path), (line or 0) + 1, reason)
    vars(report).pop("wasxfail", None)
