"""Writing a run folder, so that it can be read whenever the writer is stopped."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import subprocess
import uuid
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime, timezone
from io import FileIO
from pathlib import Path
from typing import Any, Iterable, Mapping, Sequence

from cyclecheck.errors import InputError
from cyclecheck.results.failure import Failure
from cyclecheck.results.format import FORMAT, encode
from cyclecheck.results.result import Result, in_order, latest_of
from cyclecheck.runs.folder import (
    INFO,
    RESULTS,
    TESTS,
    MissingSeries,
    Run,
    RunInfo,
    TestReport,
    read_run,
    whole_lines,
)
from cyclecheck.runs.order import new_run_folder


class RunWriter:
    """The one writer of a run folder. A full disk raises OSError, and loses nothing."""

    def __init__(self, folder: Path, info: RunInfo | None = None) -> None:
        """Carry on with the run in `folder`, or begin the one that `info` describes."""
        self.folder = folder
        self.notices: list[str] = []
        self._file = _locked_results(folder)
        run = Run(folder, info, ()) if info else read_run(folder)
        self._info, self._results = run.info, list(run.results)
        self._tests = {report.test: report for report in run.info.tests}
        stored = whole_lines((folder / RESULTS).read_bytes())
        self._file.truncate(len(stored))
        self._file.write(b"" if stored[-1:] in b"\n" else b"\n")
        self._size = self._file.seek(0, os.SEEK_END)
        self._update(finished=False, ended=None, problems=(), lines=None, vanished=())

    @classmethod
    def create(
        cls,
        parent: Path,
        command: Sequence[str],
        labels: Mapping[str, str] | None = None,
        collected: int = 0,
        checkout: Path | None = None,
        selection: str | None = None,
        *,
        compile_only: bool = False,
    ) -> RunWriter:
        commit, folder = current_commit(checkout), None
        dirty = bool(commit and _git(checkout, "status", "--porcelain", "--untracked-files=no"))
        try:
            folder, started = new_run_folder(parent)
            began = started.isoformat(timespec="seconds"), list(command), commit, dict(labels or {})
            info = RunInfo(
                *began,
                collected=collected,
                dirty=dirty,
                selection=selection,
                compile_only=compile_only,
            )
            return cls(folder, info)
        except OSError as error:
            if folder:
                shutil.rmtree(folder, ignore_errors=True)
            raise unwritable(parent, error) from None

    @property
    def run(self) -> Run:
        info = replace(self._info, tests=[self._tests[test] for test in sorted(self._tests)])
        return Run(self.folder, info, in_order(latest_of(self._results)))

    def append(self, results: Sequence[Result]) -> None:
        """When this returns all of them are on disk, and if it raises none is."""
        self._restore_if_disturbed()
        self._size = _append(self._file, map(encode, results))
        self._results += results

    def list_test(self, report: TestReport) -> None:
        """It takes the place of an earlier report of that test."""
        self._restore_if_disturbed()
        with (self.folder / TESTS).open("ab", buffering=0) as file:
            _append(file, [json.dumps({"format": FORMAT, **asdict(report)})])
        self._tests[report.test] = report

    def close(
        self,
        *,
        finished: bool = True,
        problems: Sequence[str] = (),
        vanished: Sequence[MissingSeries] = (),
        failures: Sequence[Failure] = (),
    ) -> Run:
        try:
            self._restore_if_disturbed()
            ended = datetime.now(timezone.utc).isoformat(timespec="seconds")
            lines = len(self._results) if finished else None
            found = {"problems": list(problems), "vanished": tuple(vanished)}
            self._update(ended=ended, finished=finished, lines=lines, failures=failures, **found)
        finally:
            self._file.close()
        return self.run

    def _restore_if_disturbed(self) -> None:
        """A sync or a clean-up may take the file away, and we would write on into nothing."""
        path = self.folder / RESULTS
        with suppress(FileNotFoundError):
            found = path.stat()
            if (
                os.path.samestat(found, os.fstat(self._file.fileno()))
                and found.st_size == self._size
            ):
                return
        self.folder.mkdir(parents=True, exist_ok=True)
        write_whole(path, "".join(encode(result) + "\n" for result in self._results))
        self._file.close()
        self._file = _locked_results(self.folder)
        self._size = self._file.seek(0, os.SEEK_END)
        self._update()
        self.notices.append(f"something changed {path} during the run, so it was written again")

    def _update(self, **changes: Any) -> None:
        info = replace(self.run.info, **changes)
        write_whole(self.folder / INFO, json.dumps({"format": FORMAT, **asdict(info)}, indent=1))
        (self.folder / TESTS).unlink(missing_ok=True)
        self._info = info


def _locked_results(folder: Path) -> FileIO:
    file = (folder / RESULTS).open("ab", buffering=0)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise InputError(f"{folder} is still being written. Wait for that run.") from None
    except OSError:
        pass  # some network file systems have no locks
    return file


def _append(file: FileIO, lines: Iterable[str]) -> int:
    """All of the lines or none. Returns the file's new size."""
    data = "".join(line + "\n" for line in lines).encode()
    size = file.seek(0, os.SEEK_END)
    try:
        while data:
            data = data[file.write(data) :]
        os.fsync(file.fileno())
    except BaseException:
        file.truncate(size)
        raise
    return file.tell()


def unwritable(parent: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write a run folder in {parent}: {error.strerror}. "
        "Choose another place with --cycle-dir."
    )


def write_whole(path: Path, text: str) -> None:
    """Readers see the old file or the new one, never a part of either."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def current_commit(checkout: Path | None = None) -> str | None:
    return _git(checkout, "rev-parse", "--verify", "HEAD")


def _git(checkout: Path | None, *arguments: str) -> str | None:
    with suppress(OSError):
        command = ["git", "--no-optional-locks", *arguments]
        git = subprocess.run(command, cwd=checkout, capture_output=True)
        return os.fsdecode(git.stdout).strip() or None
    return None
