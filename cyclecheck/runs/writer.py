"""Writing a run folder, so that it can be read whenever the writer is stopped."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Iterable, Mapping, Sequence

from cyclecheck.errors import InputError
from cyclecheck.runs.folder import INFO, RESULTS, Run, RunInfo, TestReport, read_lines, read_run
from cyclecheck.runs.line import FORMAT, encode
from cyclecheck.runs.result import Result, in_order


class RunWriter:
    """The one writer of a run folder. A full disk raises OSError, and loses nothing."""

    def __init__(self, folder: Path, info: RunInfo | None = None) -> None:
        """Carry on with the run in `folder`, or begin the one that `info` describes."""
        self.folder = folder
        self._file = (folder / RESULTS).open("ab", buffering=0)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise InputError(f"{folder} is still being written. Wait for that run.") from None
        except OSError:
            pass  # some network file systems have no locks
        run = Run(folder, info, ()) if info else read_run(folder)
        self._info, self._results = run.info, list(run.results)
        self._drop_torn_line()
        self._update(finished=False, ended=None, problems=())

    @classmethod
    def create(
        cls,
        parent: Path,
        command: Sequence[str],
        labels: Mapping[str, str] | None = None,
        collected: int = 0,
        checkout: Path | None = None,
    ) -> RunWriter:
        commit, folder = current_commit(checkout), None
        try:
            folder, started = _new_folder(parent)
            info = RunInfo(started, list(command), commit, dict(labels or {}), collected=collected)
            return cls(folder, info)
        except OSError as error:
            if folder:  # or it would be taken for a damaged run
                shutil.rmtree(folder, ignore_errors=True)
            raise unwritable(parent, error) from None

    @property
    def run(self) -> Run:
        return Run(self.folder, self._info, in_order(self._results))

    def append(self, results: Sequence[Result]) -> None:
        """When this returns all of them are on disk, and if it raises none is."""
        data = "".join(encode(result) + "\n" for result in results).encode()
        size = self._file.seek(0, os.SEEK_END)
        try:
            while data:
                data = data[self._file.write(data) :]
            os.fsync(self._file.fileno())
        except BaseException:
            self._file.truncate(size)
            raise
        self._results += results

    def list_tests(self, tests: Iterable[TestReport]) -> None:
        self._update(tests=sorted(tests, key=lambda report: report.test))

    def close(self, *, finished: bool = True, problems: Sequence[str] = ()) -> Run:
        with self._file:
            ended = datetime.now(timezone.utc).isoformat(timespec="seconds")
            self._update(ended=ended, finished=finished, problems=list(problems))
        return self.run

    def _drop_torn_line(self) -> None:
        stored = (self.folder / RESULTS).read_bytes()
        end = stored.rfind(b"\n") + 1
        if stored[end:]:
            if stored[end:].decode(errors="replace") in read_lines(self.folder)[-1:]:
                self._file.write(b"\n")
            else:
                self._file.truncate(end)

    def _update(self, **changes: Any) -> None:
        info = replace(self._info, **changes)
        write_whole(self.folder / INFO, json.dumps({"format": FORMAT, **asdict(info)}, indent=1))
        self._info = info


def unwritable(parent: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write a run folder in {parent}: {error.strerror}. "
        "Choose another place with --cycle-dir."
    )


def write_whole(path: Path, text: str) -> None:
    """Readers see the old file or the new one, never a part of either."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _new_folder(parent: Path) -> tuple[Path, str]:
    """Its id is the fraction of the second, so that names sort by time."""
    parent.mkdir(parents=True, exist_ok=True)
    while True:
        now = datetime.now(timezone.utc)
        folder = parent / f"{now:%Y%m%dT%H%M%SZ}-{now.microsecond * 0x10000 // 10**6:04x}"
        with suppress(FileExistsError):
            folder.mkdir()
            return folder, now.isoformat(timespec="seconds")


def current_commit(checkout: Path | None = None) -> str | None:
    with suppress(OSError):
        command = ["git", "rev-parse", "--verify", "HEAD"]
        git = subprocess.run(command, cwd=checkout, capture_output=True)
        return git.stdout.decode().strip() or None
    return None
