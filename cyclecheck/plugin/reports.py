"""Reading and changing pytest's test reports."""

from __future__ import annotations

import re
from typing import Any

import pytest


def fail(report: Any, text: str) -> None:
    """Fail with `text`, or add it to the failure that there is."""
    if not report.failed:
        replace(report, "failed", text)
    elif hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection("cyclecheck", text)
    else:
        report.longrepr = f"{report.longrepr}\n{text}"


def skip(report: Any, item: pytest.Item, reason: str) -> None:
    path, line = item.reportinfo()[:2]
    replace(report, "skipped", (str(path), (line or 0) + 1, reason))


def replace(report: Any, outcome: str, longrepr: object) -> None:
    report.outcome, report.longrepr = outcome, longrepr
    vars(report).pop("wasxfail", None)


def message(report: Any) -> str:
    """Why the test did not pass, without the traceback."""
    if isinstance(report.longrepr, tuple):
        return re.sub("^Skipped: ", "", str(report.longrepr[2]))  # as pytest's own summary does
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}"
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr or "")


def hide_our_frames(excinfo: pytest.ExceptionInfo[BaseException]) -> None:
    """For an error that says all there is to say: the user's own line is what they need to see."""
    for entry in excinfo.traceback:
        module = entry.frame.f_globals.get("__name__", "")
        if module.startswith("cyclecheck.") and not module.startswith("cyclecheck.suites"):
            entry.frame.f_locals["__tracebackhide__"] = True
