"""The cases and settings of a run that a family may have to do without."""

from __future__ import annotations

from collections import Counter
from typing import Iterable, Iterator, Sequence

from cyclecheck.results.failure import Failure
from cyclecheck.results.family import Absentee
from cyclecheck.results.settings import function_and_case
from cyclecheck.runs.folder import RunInfo, TestReport


def absentees_of(info: RunInfo) -> list[Absentee]:
    """Those that failed come before those that were skipped."""
    functions: dict[str, list[TestReport]] = {}
    for report in info.tests:
        functions.setdefault(function_and_case(report.test)[0], []).append(report)
    cases = [each for reports in functions.values() for each in _cases(reports)]
    return [*failed_settings(info.failures), *sorted(cases, key=lambda c: c.status == "skipped")]


def failed_settings(failures: Iterable[Failure]) -> list[Absentee]:
    """Without their reasons, which the command gives as its problems."""
    return [Absentee(None, failure.setting, failure.status) for failure in failures]


def _cases(reports: Sequence[TestReport]) -> Iterator[Absentee]:
    """Each goes by the parameters in which the cases of its function differ, or else by its id."""
    given = {pair for report in reports for pair in report.parameters.items()}
    values = Counter(name for name, _ in given)
    alike = Counter(tuple(report.parameters.items()) for report in reports)
    for report in (each for each in reports if each.outcome != "passed"):
        settings = {f"param.{k}": value for k, value in report.parameters.items() if values[k] > 1}
        if not settings or alike[tuple(report.parameters.items())] > 1:
            settings = {"case": function_and_case(report.test)[1]}
        status = "failed" if report.outcome in ("failed", "xfailed") else "skipped"
        yield Absentee(report.test, settings, status, report.message)
