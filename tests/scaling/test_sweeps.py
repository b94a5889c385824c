import dataclasses
import itertools
import json
import math

import numpy as np
import pytest

from cyclecheck.errors import InputError
from cyclecheck.scaling import (
    Budget,
    check_scaling,
    judge_cost,
    judge_scaling,
    shuffled_rounds,
)
from cyclecheck.scaling.wording import Nouns
from tests.scaling.counters import POINTS, bent, noisy, untouchable

CURVES = {
    "constant": lambda x: 1860,
    "linear": lambda x: 10 + 3 * x,
    "nlogn": lambda x: 10 + 3 * x * math.log2(x),
    "quadratic": lambda x: 10 + 3 * x**2,
    "cubic": lambda x: 10 + 3 * x**3,
}


@pytest.mark.parametrize("tolerance", [0.01, 0.15, 0.3])
@pytest.mark.parametrize(
    ("share", "outcome"), [(0.9, "pass"), (-0.9, "pass"), (1.1, "fail"), (-1.1, "fail")]
)
def test_an_exact_counter_is_decided_in_three_rounds(tolerance, share, outcome):
    verdict = check_scaling(bent(share * tolerance), POINTS, tolerance=tolerance)
    assert (verdict.outcome, verdict.samples, verdict.noise) == (outcome, 9, 0)
    assert verdict.bend.size == pytest.approx(abs(share) * tolerance)


@pytest.mark.parametrize(("bend", "outcome"), [(0, "pass"), (0.02, "fail")])
def test_so_is_one_that_jitters_in_its_fifth_digit(bend, outcome):
    verdict = check_scaling(noisy(bent(bend), 1e-4), POINTS, tolerance=0.01, seed=0)
    assert (verdict.outcome, verdict.samples) == (outcome, 9)


def test_one_glitch_in_an_exact_counter_costs_a_few_rounds_and_moves_nothing():
    glitch = itertools.chain([1.5], itertools.repeat(1))
    verdict = check_scaling(lambda x: (7 + 4 * x) * next(glitch), POINTS, tolerance=0.01, seed=0)
    assert verdict.outcome == "pass"
    assert verdict.samples <= 36  # twelve rounds outvote one
    assert (verdict.slope, verdict.overhead) == pytest.approx((4, 7))


@pytest.mark.parametrize("truth", CURVES)
@pytest.mark.parametrize("expect", CURVES)
def test_each_shape_passes_as_itself_and_is_named_when_another_fails(truth, expect):
    verdict = check_scaling(CURVES[truth], [2, 16, 40, 64], expect=expect, tolerance=0.05)
    assert verdict.outcome == ("pass" if truth == expect else "fail")
    assert (f"{truth} fits" in verdict.evidence[-1]) == (truth != expect)
    json.dumps(dataclasses.asdict(verdict.fit), allow_nan=False)


@pytest.mark.parametrize("shape", [lambda x: 1 / x, lambda x: math.comb(x, 2), math.log])
def test_a_shape_can_be_a_function(shape):
    verdict = check_scaling(lambda x: 5 + 900 * shape(x), [2, 4, 8, 16], expect=shape)
    assert verdict.outcome == "pass"
    assert (verdict.slope, verdict.overhead) == pytest.approx((900, 5))


@pytest.mark.parametrize("spread", [0, 1e-4, 0.01])
@pytest.mark.parametrize(
    ("curve", "cause"), [(lambda x: 0.1, "does not rise"), (lambda x: 400 - x, "falls")]
)
def test_a_flat_or_falling_series_is_not_linear(curve, cause, spread):
    verdict = check_scaling(noisy(curve, spread), POINTS, seed=0, budget=Budget(samples=90))
    assert verdict.outcome == "fail"
    assert cause in verdict.evidence[-1]
    assert "bend" not in verdict.evidence[1]  # it may well be 0%, and is not why


def test_an_overhead_that_dwarfs_the_rise_is_still_linear():
    assert check_scaling(lambda x: 1e9 + x, POINTS).outcome == "pass"


def test_a_rise_lost_in_noise_is_not_called_flat():
    measure = noisy(lambda x: 2000 + x, 0.2)
    assert check_scaling(measure, POINTS, seed=0, budget=Budget(60)).outcome == "inconclusive"


def test_a_failure_shows_both_costs_and_the_knee():
    rounds = shuffled_rounds(lambda x: 2e6 * (x + 3 * max(0, x - 50)), range(10, 90, 10))
    assert judge_scaling(rounds, nouns=Nouns("batches_per_step")).evidence == (
        "10 to 50   2.00M per batch",
        "50 to 80   8.00M per batch   bend 75%, tolerance 15%",
        "two straight lines fit: the knee is at 50",
    )


def test_a_pass_names_the_shapes_that_fit_as_well():
    assert "nlogn" in check_scaling(lambda x: x, POINTS).evidence[-1]


def test_a_jump_at_the_largest_point_fails():
    assert check_scaling(lambda x: x + 20 * (x == 100), range(1, 101)).outcome == "fail"


def test_a_point_near_an_end_is_not_judged_unless_it_is_the_only_one():
    def curve(x):
        return x + (x == 2)

    assert check_scaling(curve, [1, 2, 50, 100]).outcome == "pass"
    assert check_scaling(curve, [1, 2, 100]).outcome == "fail"


def test_noise_alone_does_not_widen_the_range_of_a_constant():
    flat, sloping = noisy(lambda x: 50, 0.05), noisy(lambda x: 50 + x, 0.05)
    for measure, outcome in ((flat, "pass"), (sloping, "fail")):
        verdict = check_scaling(measure, range(0, 16, 2), expect="constant", tolerance=0.1, seed=0)
        assert verdict.outcome == outcome


@pytest.mark.parametrize("seed", range(12))
def test_the_outcome_depends_on_neither_the_units_nor_the_order_of_the_points(seed):
    rng = np.random.default_rng(seed)
    curve, spread = bent(rng.uniform(0, 0.3)), rng.choice([0, 0.005, 0.02])

    def judged(points, x_unit=1, y_unit=1):
        measure = noisy(curve, spread, seed)
        verdict = check_scaling(
            lambda x: y_unit * measure(x / x_unit),
            [x * x_unit for x in points],
            seed=seed,
            budget=Budget(samples=60),
        )
        return verdict.outcome, verdict.samples

    assert judged(POINTS) == judged(POINTS[::-1]) == judged(POINTS, 1e-3, 10 ** rng.uniform(-9, 9))


@pytest.mark.parametrize(("limit", "outcome"), [(3.1, "pass"), (3, "pass"), (2.99, "fail")])
def test_an_exact_cost_may_reach_its_limit(limit, outcome):
    verdict = judge_cost(shuffled_rounds(lambda x: 1e4 + 3 * x, POINTS), limit)
    assert (verdict.outcome, verdict.samples) == (outcome, 9)


@pytest.mark.parametrize(("limit", "outcome"), [(3.5, "pass"), (3, "inconclusive"), (2.5, "fail")])
def test_a_noisy_cost_must_clear_its_limit(limit, outcome):
    rounds = shuffled_rounds(noisy(lambda x: 3 * x, 0.05), POINTS, seed=0)
    verdict = judge_cost(rounds, limit, budget=Budget(samples=90), nouns=Nouns("batches_per_step"))
    assert (verdict.outcome, verdict.claim) == (outcome, f"within {limit:.2f} per batch")


@pytest.mark.parametrize("count", [0, -1, math.nan, math.inf, None, "many"])
def test_an_unusable_count_names_its_point(count):
    with pytest.raises(InputError, match=f"count at 200 is {count}"):
        check_scaling(lambda x: count if x == 200 else x, POINTS)


@pytest.mark.parametrize(
    ("points", "expect", "message"),
    [
        ([], "linear", "has none"),
        ([1, 2, 2.0], "linear", "has two points, at 1 and 2"),
        ([128], "linear", "has one point, at 128"),
        ([1, 2, 3], "linear+cubic", "needs 4 distinct points .* three points, at 1, 2 and 3"),
        ([-4, -3, -2, -1], "linear+quadratic", "must rise"),
        ([1, 2, math.nan], "linear", "not nan"),
        ([1, 2, "3"], "linear", "not '3'"),
        ([-1, 2, 3], "nlogn", "at -1"),
        ([-2, 1, 3], "quadratic", "at 3"),
        (300, "linear", "must be a list"),
        ([0, 1, 2], math.log, r"log\(x\) must give a number .* at 0"),
        ([1, 2, 3], lambda x: 1 / (x - 2), "at 2 .*ZeroDivisionError"),
        ([1, 2, 2000], lambda x: 2**x, "at 2000 .*OverflowError"),
        ([1, 2, 3], lambda x: None, "at 1"),
    ],
)
def test_unusable_points_are_refused_before_measuring(points, expect, message):
    with pytest.raises(InputError, match=message):
        check_scaling(pytest.fail, points, expect=expect)


@pytest.mark.parametrize(
    "setting",
    [{"expect": "sublinear"}, {"budget": 50}, *({"tolerance": t} for t in (0, 15, math.nan, "5%"))],
)
def test_unusable_settings_are_refused_before_measuring(setting):
    with pytest.raises(InputError):
        judge_scaling(untouchable(), **setting)


def test_counts_in_place_of_a_function_are_sent_to_judge_samples():
    with pytest.raises(InputError, match="judge_samples"):
        check_scaling([10, 20, 30], POINTS)


def test_points_counts_and_shapes_can_come_from_numpy():
    points = np.array([1, 4, 16, 64], np.uint8)
    verdict = check_scaling(lambda x: np.float32(3) * np.sqrt(x), points, expect=np.sqrt)
    assert (verdict.outcome, verdict.claim) == ("pass", "linear in sqrt(x)")
    assert verdict.slope == pytest.approx(3)


def test_rounds_must_exist_and_share_their_points():
    with pytest.raises(InputError, match="no samples"):
        judge_scaling([])
    with pytest.raises(InputError, match="another"):
        judge_scaling([{1: 1, 2: 2, 3: 3}, {1: 1, 2: 2}])


def test_a_verdict_is_not_a_truth_value():
    with pytest.raises(TypeError, match="three outcomes"):
        bool(check_scaling(lambda x: x, POINTS))


def test_a_pass_names_the_strays_that_the_rule_does_not_judge():
    counts = {1: 1000, 2: 90000, 3: 1002, 50: 1049, 99: 3, 100: 1099}
    verdict = check_scaling(counts.get, counts)
    assert verdict.outcome == "pass"
    assert "off the fit, but too near an end of the sweep to be judged: 2, 99" in verdict.evidence
