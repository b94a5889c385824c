"""A whole run folder at once, for a command that has finished measuring."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Mapping, Sequence

from cyclecheck.report.run.page import write_report
from cyclecheck.results.failure import Failure
from cyclecheck.results.result import Result
from cyclecheck.runs.writer import RunWriter, unwritable


def check_writable(parent: Path) -> None:
    """Refuse now what `publish` would refuse after minutes of compiling. Leaves nothing behind."""
    nearest = next(path for path in (parent, *parent.parents) if os.path.lexists(path))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise unwritable(parent, error) from None


def publish(
    results: Sequence[Result],
    parent: Path,
    command: Sequence[str],
    labels: Mapping[str, str] | None = None,
    problems: Sequence[str] = (),
    failures: Sequence[Failure] = (),
) -> Path:
    """Write a finished run folder in `parent`, with its report. Returns the path of the page."""
    writer = RunWriter.create(parent, command, labels)
    try:
        writer.append(results)
        spelled_out = [each.as_text() for each in failures]
        return write_report(writer.close(problems=problems, failures=spelled_out))
    except OSError as error:
        raise unwritable(parent, error) from None
