"""Reading run folders. All else in one derives from run.json and results.jsonl."""

from __future__ import annotations

import json
import re
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from cyclecheck.errors import InputError
from cyclecheck.runs.line import build, check_format, decode
from cyclecheck.runs.result import Result, in_order

INFO, RESULTS = "run.json", "results.jsonl"
NIGHT = timedelta(hours=18)  # long enough for jobs that queue, and short of the night before
_RUN_NAME = re.compile(r"\d{8}T\d{6}Z-\w+")


@dataclass(frozen=True)
class TestReport:
    """How a test ended, so that one which measured nothing still shows."""

    __test__ = False

    test: str
    outcome: str  # passed, failed, inconclusive or skipped
    message: str = ""
    excused: bool = False  # the gate, --cycle-strict or the device did this, and not the test
    asserted: bool = False  # it failed on an assertion of its own, which a resumed run must keep


@dataclass(frozen=True)
class RunInfo:
    """What run.json holds."""

    started: str
    command: Sequence[str]
    commit: str | None
    labels: Mapping[str, str] = field(default_factory=dict)
    ended: str | None = None
    finished: bool = False
    tests: Sequence[TestReport] = ()
    problems: Sequence[str] = ()  # why the run failed, where no one test is to blame
    collected: int = 0  # how many tests it set out to run

    @property
    def start(self) -> datetime:
        started = datetime.fromisoformat(self.started.replace("Z", "+00:00"))
        return started.replace(tzinfo=started.tzinfo or timezone.utc).astimezone(timezone.utc)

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


def parse_labels(given: Sequence[str]) -> dict[str, str]:
    """Each --cycle-label. Runs with different labels have separate histories."""
    labels: dict[str, str] = {}
    for text in given:
        key, equals, value = text.partition("=")
        if not (key and equals) or labels.setdefault(key, value) != value:
            raise InputError(f"--cycle-label takes KEY=VALUE, once for each key; got {text!r}.")
    return labels


def list_runs(parent: Path) -> list[Path]:
    """The run folders in `parent`, oldest first. None of them is opened."""
    found = parent.iterdir() if parent.is_dir() else ()
    return sorted(path for path in found if _RUN_NAME.fullmatch(path.name))


def find_run(name: str, parent: Path) -> Path | None:
    """The run folder that a user means: a path, or a name in `parent`."""
    return next((path for path in (Path(name), parent / name) if (path / INFO).is_file()), None)


def read_run(folder: Path) -> Run:
    info = read_info(folder)
    with reading(folder):
        return Run(folder, info, in_order(map(decode, read_lines(folder))))


def read_info(folder: Path) -> RunInfo:
    with reading(folder):
        stored = json.loads((folder / INFO).read_bytes())
        check_format(stored)
        info = build(RunInfo, stored, tests=[build(TestReport, each) for each in stored["tests"]])
        return replace(info, started=info.start.isoformat())


def read_lines(folder: Path) -> list[str]:
    """The whole lines of results.jsonl. A last one that was cut short was never reported."""
    whole, _, last = (folder / RESULTS).read_bytes().rpartition(b"\n")
    lines = [line for line in whole.decode().split("\n") if line.strip()]
    with suppress(ValueError):
        json.loads(last.decode())  # whole after all, but an editor dropped its newline
        lines.append(last.decode())
    return lines


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever a damaged file makes go wrong into one error that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {type(error).__name__}: {error}") from error


def _test_outcome(result: Result) -> str:
    """Outside pytest there is no test, and the claims decide."""
    by_claims = {"fail": "failed", "inconclusive": "inconclusive"}.get(result.outcome, "passed")
    return result.test_outcome or by_claims
