"""The run folder's two primary files: run.json and results.jsonl."""

from __future__ import annotations

import json
import os
import secrets
import subprocess
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Mapping, Sequence

from cyclecheck.errors import InputError
from cyclecheck.runs.line import FORMAT, check_format, decode
from cyclecheck.runs.result import Result, in_order


@dataclass(frozen=True)
class TestReport:
    """How a test ended, so that one which measured nothing still shows."""

    __test__ = False

    test: str
    outcome: str  # passed, failed, inconclusive or skipped
    message: str = ""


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


@dataclass(frozen=True)
class Run:
    folder: Path
    info: RunInfo
    results: Sequence[Result]


class RunWriter:
    """Owns a new run folder. Only one process writes to it."""

    def __init__(self, parent: Path, command: Sequence[str], project: Path) -> None:
        now = datetime.now(timezone.utc)
        self.folder = parent / f"{now:%Y%m%dT%H%M%SZ}-{secrets.token_hex(2)}"
        self._info = RunInfo(now.isoformat(timespec="seconds"), command, _commit(project))
        self._results: list[Result] = []
        try:
            self.folder.mkdir(parents=True)
            self._write_info()
            (self.folder / "results.jsonl").touch()
        except OSError as error:
            raise InputError(
                f"Cannot write a run folder in {parent}: {error.strerror}. "
                "Choose another place with --cycle-dir."
            ) from error

    def append(self, line: str) -> Result:
        """The line is on disk when this returns."""
        with (self.folder / "results.jsonl").open("a", encoding="utf-8") as file:
            file.write(line + "\n")
            file.flush()
            os.fsync(file.fileno())
        self._results.append(decode(line))
        return self._results[-1]

    def close(self, *, finished: bool, tests: Sequence[TestReport], problems: Sequence[str]) -> Run:
        self._info = replace(
            self._info,
            ended=datetime.now(timezone.utc).isoformat(timespec="seconds"),
            finished=finished,
            tests=sorted(tests, key=lambda report: report.test),
            problems=problems,
        )
        self._write_info()
        return Run(self.folder, self._info, in_order(self._results))

    def _write_info(self) -> None:
        draft = self.folder / "run.json.tmp"
        draft.write_text(json.dumps({"format": FORMAT, **asdict(self._info)}, indent=1), "utf-8")
        draft.replace(self.folder / "run.json")


def read_run(folder: Path) -> Run:
    try:
        stored = json.loads((folder / "run.json").read_text("utf-8"))
        check_format(stored)
        known = {each.name: stored[each.name] for each in fields(RunInfo) if each.name in stored}
        tests = [TestReport(t["test"], t["outcome"], t["message"]) for t in stored["tests"]]
        lines = (folder / "results.jsonl").read_text("utf-8").splitlines()
        return Run(folder, RunInfo(**{**known, "tests": tests}), in_order(map(decode, lines)))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a run that can be read: {error}") from error


def _commit(project: Path) -> str | None:
    try:
        git = subprocess.run(
            ["git", "rev-parse", "--verify", "HEAD"], cwd=project, capture_output=True, text=True
        )
    except OSError:
        return None
    return git.stdout.strip() or None
