from dataclasses import replace

import pytest

from cyclecheck.history.reader import read_history
from cyclecheck.report.site.rows import run_outcomes
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import TestReport
from cyclecheck.scaling import judge_scaling
from tests.history.nights import IPU, count, night
from tests.report.mornings import rows
from tests.report.test_news import REGRESSED


def claimed(power, **verdict):
    rounds = [{x: 100 * x**power for x in (10, 20, 30)}] * 3
    claim = replace(judge_scaling(rounds), asserted=True, **verdict)
    return Result.of_rounds(SeriesId("model", parameter="size"), IPU, rounds, [claim], test="a")


@pytest.mark.parametrize(
    ("power", "outcome", "status", "figure"),
    [(2, "pass", "ok", "90.0k per batch at 30"), (1, "fail", "failed", "100 per unit of size")],
)
def test_a_control_quotes_a_slope_only_if_it_is_straight(tmp_path, power, outcome, status, figure):
    night(tmp_path, claimed(power, claim="not linear", negated=True, outcome=outcome))
    assert [(row.status, row.figure) for row in rows(tmp_path)] == [(status, figure)]


@pytest.mark.parametrize(("by_the_gate", "status"), [(True, "regressed"), (False, "failed")])
def test_a_regression_hides_no_failure_of_the_test_itself(tmp_path, by_the_gate, status):
    night(tmp_path, count("a", **REGRESSED), tests=[TestReport("a", "failed", excused=by_the_gate)])
    assert [row.status for row in rows(tmp_path)] == [status]


def test_a_failure_of_an_earlier_night_is_not_last_nights(tmp_path):
    for result in (claimed(2), count("b"), count("b")):
        night(tmp_path, result)
    assert [row.status for row in rows(tmp_path)] == ["ok", "earlier"]


def test_a_run_that_lists_no_tests_has_the_outcomes_of_its_claims(tmp_path):
    night(tmp_path, claimed(2), count("b"), finished=False)
    assert list(run_outcomes(read_history(tmp_path)).values()) == [{"failed": 1, "measured": 1}]
