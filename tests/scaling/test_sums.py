"""Claims such as "linear+quadratic", and what a failed claim suggests."""

import math

import numpy as np
import pytest

from benchmarks import sum_trials
from cyclecheck.errors import InputError
from cyclecheck.results.format import decode, encode
from cyclecheck.results.result import Result
from cyclecheck.scaling import check_scaling, judge_samples, judge_scaling

DOUBLING, EVEN = (32, 64, 128, 256, 512), range(64, 513, 64)
SUM = "linear+quadratic"


def attention(x):
    return 900 + 300 * x + x**2


@pytest.mark.parametrize("points", [DOUBLING, DOUBLING[1:], EVEN])
def test_a_sum_passes_with_each_of_its_terms(points):
    verdict = check_scaling(attention, points, expect=SUM, tolerance=0.01)
    assert verdict.outcome == "pass"
    assert verdict.terms == pytest.approx({"linear": 300, "quadratic": 1})
    assert verdict.overhead == pytest.approx(900)
    assert verdict.slope == pytest.approx(300 + points[0] + points[-1])
    fitted = verdict.overhead + verdict.slope * np.array(verdict.fit.scaled)
    assert fitted == pytest.approx([attention(x) for x in points])


def test_three_terms_are_told_apart():
    def curve(x):
        return 5 + 700 * x * math.log2(x) + 20 * x**2 + 0.1 * x**3

    verdict = check_scaling(curve, EVEN, expect="nlogn+quadratic+cubic")
    assert verdict.terms == pytest.approx({"nlogn": 700, "quadratic": 20, "cubic": 0.1})


@pytest.mark.parametrize(
    ("square", "said"),
    [
        (1, "overtakes the linear one at about 300"),
        (0.1, "would overtake the linear one at about 3000, beyond the sweep"),
        (30, "is larger than the linear one at every point"),
    ],
)
def test_a_pass_says_where_one_term_overtakes_the_other(square, said):
    verdict = check_scaling(lambda x: 300 * x + square * x**2, DOUBLING, expect=SUM)
    assert "linear term: 300 per unit" in verdict.evidence
    assert f"the quadratic term {said}" in verdict.evidence


@pytest.mark.parametrize("curve", [lambda x: 3 * x - 50, lambda x: x**0.97])
def test_a_term_that_is_absent_is_zero_and_never_negative(curve):
    verdict = check_scaling(curve, DOUBLING, expect=SUM)
    assert (verdict.outcome, verdict.terms["quadratic"]) == ("pass", 0)
    assert verdict.slope_interval == pytest.approx((verdict.slope, verdict.slope))


@pytest.mark.parametrize("points", [DOUBLING, EVEN])
@pytest.mark.parametrize(
    "curve",
    [
        lambda x: x**3,
        lambda x: 1200 * x - x**2,
        lambda x: 7,
        lambda x: 1e4 / x,
        *(lambda x, at=at: attention(x) * (2 if x > at else 1) for at in (150, 200, 400)),
    ],
)
def test_a_cubic_a_step_and_what_needs_a_negative_term_fail(curve, points):
    verdict = check_scaling(curve, points, expect=SUM)
    assert verdict.outcome == "fail"
    assert min(verdict.terms.values()) >= 0
    assert len(set(verdict.fit.scaled)) == len(points)


def test_a_step_among_the_smallest_of_doubling_points_fails():
    verdict = check_scaling(lambda x: attention(x) * (1.5 if x > 64 else 1), DOUBLING, expect=SUM)
    assert verdict.outcome == "fail"


@pytest.mark.parametrize(
    ("written", "name"),
    [(" Quadratic + LINEAR", SUM), ("constant+linear+quadratic", SUM), ("cubic+cubic", "cubic")],
)
def test_a_sum_has_one_name_however_it_is_written(written, name):
    verdict = check_scaling(attention, DOUBLING, expect=written)
    assert verdict.claim == verdict.fit.shape == name


@pytest.mark.parametrize("written", ["linear+", "linear+square", "", 2])
def test_what_is_not_a_sum_is_refused_with_an_example(written):
    with pytest.raises(InputError, match=r"such as linear\+quadratic"):
        check_scaling(pytest.fail, DOUBLING, expect=written)


def test_counts_already_taken_need_more_points_than_coefficients_too():
    with pytest.raises(InputError, match="needs 4"):
        judge_samples({1: [1], 2: [4], 3: [9]}, expect=SUM)
    with pytest.raises(InputError, match="needs 4"):
        judge_scaling([{1: 1, 2: 4, 3: 9}], expect=SUM)


@pytest.mark.parametrize(
    ("expect", "formula", "terms"),
    [("quadratic", "x^2", {"quadratic": 3}), (math.sqrt, "sqrt(x)", None), (SUM, "x", None)],
)
def test_a_verdict_is_stored_with_its_terms_and_formula(expect, formula, terms):
    verdict = check_scaling(lambda x: 5 + 3 * x**2, DOUBLING, expect=expect)
    result = Result.of_verdict(verdict, name="encoder", parameter="seq", unit="cycles")
    stored = decode(encode(result))
    assert (stored.fit, stored.lead.terms) == (verdict.fit, verdict.terms)
    assert stored.fit.formula == formula
    assert terms is None or verdict.terms == pytest.approx(terms)


@pytest.mark.parametrize("points", [DOUBLING, EVEN])
@pytest.mark.parametrize("expect", ["linear", "nlogn", "quadratic"])
def test_a_failed_claim_suggests_the_sum_that_fits(expect, points):
    verdict = check_scaling(attention, points, expect=expect, tolerance=0.05)
    assert verdict.evidence[-1] == "linear+quadratic fits exactly"


@pytest.mark.parametrize(
    ("curve", "knee"),
    [
        (lambda x: x + 2 * max(0, x - 256), True),
        (lambda x: min(x, 256), True),
        (lambda x: x**0.7, False),
        (lambda x: x + 500 * (x > 200), False),
        (lambda x: 600 - x, False),
    ],
)
@pytest.mark.parametrize("points", [DOUBLING, EVEN])
def test_only_a_corner_is_called_a_knee(curve, knee, points):
    verdict = check_scaling(curve, points)
    assert verdict.outcome == "fail"
    assert ("knee" in verdict.evidence[-1]) == ("knee is at 256" in verdict.evidence[-1]) == knee


def test_recorded_noise_neither_fails_a_sum_nor_passes_another_curve():
    score = sum_trials.score(128)
    assert score["false alarms"] == score["misses"] == 0
    assert score["undecided"] <= 0.02
