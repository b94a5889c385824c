"""Reading run folders. All else in one derives from run.json and results.jsonl."""

from __future__ import annotations

import fcntl
import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Iterator, Mapping, Optional, Sequence, Tuple

from cyclecheck.errors import InputError
from cyclecheck.results.failure import Failure
from cyclecheck.results.format import convert, decode, parse, read_stored
from cyclecheck.results.result import Parameter, Result, in_order, latest_of
from cyclecheck.runs.order import in_run_order

INFO, RESULTS = "run.json", "results.jsonl"
TESTS = "tests.jsonl"  # how each test ended, until the run ends and run.json takes them in
NIGHT = timedelta(hours=18)  # long enough for jobs that queue, and short of the night before


@dataclass(frozen=True)
class MissingSeries:
    """It has a baseline, and a run that ought to have measured it did not."""

    key: str
    device: str
    name: str


@dataclass(frozen=True)
class TestReport:
    """How a test ended, so that one which measured nothing still shows."""

    __test__ = False

    test: str
    outcome: str  # passed, failed, inconclusive, skipped or xfailed
    message: str = ""
    excused: bool = False  # the gate, --cycle-strict or the device did this, and not the test
    asserted: bool = False  # it failed on an assertion of its own, which a resumed run must keep
    missing: Tuple[MissingSeries, ...] = ()  # it passed without measuring them
    by_findings: bool = False  # the message is made from its claims, gates and missing series
    parameters: Mapping[str, Parameter] = field(default_factory=dict)  # pytest's own


@dataclass(frozen=True)
class RunInfo:
    """What run.json holds."""

    started: str
    command: Sequence[str]
    commit: Optional[str]
    labels: Mapping[str, str] = field(default_factory=dict)
    ended: Optional[str] = None
    finished: bool = False
    tests: Sequence[TestReport] = ()
    problems: Sequence[str] = ()  # why the run failed, where no one test is to blame
    collected: int = 0  # how many tests it set out to run
    dirty: bool = False  # the commit's files had uncommitted changes
    lines: Optional[int] = None  # in results.jsonl, when the run finished
    selection: Optional[str] = None  # equal for pytest runs that ask for the same tests
    vanished: Tuple[MissingSeries, ...] = ()  # this selection took their tests before, and not now
    compile_only: bool = False  # it stored memory, and could count no cycles
    failures: Tuple[Failure, ...] = ()  # the settings that a command could not measure

    @property
    def start(self) -> datetime:
        try:
            started = datetime.fromisoformat(self.started.replace("Z", "+00:00"))
        except ValueError:
            raise ValueError(f"began at {self.started!r}, which is no time") from None
        return started.replace(tzinfo=started.tzinfo or timezone.utc).astimezone(timezone.utc)

    @property
    def missing(self) -> list[MissingSeries]:
        return [*(series for report in self.tests for series in report.missing), *self.vanished]

    @property
    def by_pytest(self) -> bool:
        return list(self.command[:1]) == ["pytest"]


@dataclass(frozen=True)
class Run:
    folder: Path
    info: RunInfo
    results: Sequence[Result]

    @property
    def tests(self) -> dict[str, TestReport]:
        """A run may die between storing a test's results and listing it: they speak for it."""
        gated = {r.test for r in self.results if r.gate and r.gate.outcome != "ok"}
        unlisted = {
            r.test: TestReport(r.test, _test_outcome(r), excused=r.test in gated)
            for r in self.results
        }
        return {**unlisted, **{report.test: report for report in self.info.tests}}

    @property
    def broken_tests(self) -> set[str]:
        """Those that failed, and not by the gate. A broken workload is often a cheap one."""
        return {r.test for r in self.tests.values() if r.outcome == "failed" and not r.excused}


def parse_labels(given: Sequence[str]) -> dict[str, str]:
    """Each --cycle-label. Runs with different labels have separate histories."""
    labels: dict[str, str] = {}
    for text in given:
        key, equals, value = text.partition("=")
        if not (key and equals) or labels.setdefault(key, value) != value:
            raise InputError(f"--cycle-label takes KEY=VALUE, once for each key; got {text!r}.")
    return labels


def list_runs(parent: Path) -> list[Path]:
    """The run folders in `parent`, in the order that they began."""
    return [folder for folder in in_run_order(parent) if is_run(folder) or _has_results(folder)]


def _has_results(folder: Path) -> bool:
    """One with neither results nor run.json was killed as it began, and nothing is lost."""
    return (folder / RESULTS).is_file() and (folder / RESULTS).stat().st_size > 0


def is_run(folder: Path) -> bool:
    return (folder / INFO).is_file()


def find_run(name: str, parent: Path) -> Path | None:
    """The run folder that a user means: a path, or a name in `parent`."""
    return next((path for path in (Path(name), parent / name) if is_run(path)), None)


def read_run(folder: Path) -> Run:
    info = read_info(folder)
    with reading(folder):
        return Run(folder, info, in_order(latest_of(map(decode, read_lines(folder, info)))))


def read_info(folder: Path) -> RunInfo:
    with reading(folder):
        info = convert(parse(read_stored(folder / INFO)), RunInfo)
        tests = {report.test: report for report in info.tests}
        with suppress(FileNotFoundError):
            for line in whole_lines(read_stored(folder / TESTS)).splitlines():
                report = convert(parse(line), TestReport)
                tests[report.test] = report
        return replace(info, started=info.start.isoformat(), tests=tuple(tests.values()))


def read_lines(folder: Path, info: RunInfo) -> list[bytes]:
    stored = read_stored(folder / RESULTS)
    whole = whole_lines(stored)
    lines = [line for line in whole.split(b"\n") if line.strip()]
    # Older runs do not say how many lines they wrote, but none that finished left a torn one.
    torn = info.finished and info.lines is None and stored[len(whole) :].strip()
    if torn or len(lines) < (info.lines or 0):
        raise ValueError(f"has lost results: {RESULTS} is cut short")
    return lines


def whole_lines(stored: bytes) -> bytes:
    """A last line that was cut short was never reported. One may merely lack its newline."""
    end = stored.rfind(b"\n") + 1
    with suppress(ValueError, RecursionError):
        json.loads(stored[end:])
        return stored
    return stored[:end]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever a damaged file makes go wrong into one error that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    except OSError as error:
        raise InputError(f"{path} is damaged: {error.strerror}: {error.filename}") from error
    except ValueError as error:
        raise InputError(f"{path} is damaged: it {error}.") from error
    except (LookupError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged: it is not laid out as cyclecheck writes it."
        ) from error


def _test_outcome(result: Result) -> str:
    """Outside pytest there is no test, and the claims decide."""
    by_claims = {"fail": "failed", "inconclusive": "inconclusive"}.get(result.outcome, "passed")
    return result.test_outcome or by_claims


def is_being_written(folder: Path) -> bool:
    """Its writer holds a lock for as long as it lives."""
    try:
        with (folder / RESULTS).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
