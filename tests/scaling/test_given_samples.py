"""Measurements made elsewhere."""

import numpy as np
import pytest

from cyclecheck.errors import InputError
from cyclecheck.scaling import check_scaling, judge_samples
from tests.scaling.counters import POINTS, bent, noisy


def taken(curve, spread, sizes, points=POINTS, seed=0):
    measure = noisy(curve, spread, seed)
    return {x: [measure(x) for _ in range(size)] for x, size in zip(points, sizes)}


def test_single_samples_are_judged_as_given():
    verdict = judge_samples({x: [331 + 4 * x + x % 7 - 3] for x in range(16, 2049, 16)})
    assert (verdict.outcome, verdict.noise, verdict.slope_interval) == ("pass", None, None)
    assert (verdict.slope, verdict.overhead) == pytest.approx((4, 331), rel=0.001)
    assert "noise is unknown" in verdict.evidence[-1]


def test_identical_counts_are_constant_and_not_linear():
    samples = {tiles: [1860] for tiles in (4, 16, 128, 1024)}
    assert judge_samples(samples, expect="constant").outcome == "pass"
    assert judge_samples(samples).outcome == "fail"


@pytest.mark.parametrize(
    "sizes", [(2, 2, 2), (3, 3, 3), (5, 5, 5), (7, 7, 7), (1, 9, 4), (2, 1, 1)]
)
@pytest.mark.parametrize(("bend", "outcome"), [(0, "pass"), (0.4, "fail")])
def test_a_few_steady_repeats_are_enough(sizes, bend, outcome):
    verdict = judge_samples(taken(bent(bend), 0.003, sizes))
    assert (verdict.outcome, verdict.samples) == (outcome, sum(sizes))


def test_a_few_wild_repeats_are_not():
    assert judge_samples(taken(bent(0), 0.2, (3, 3, 3))).outcome == "inconclusive"


def test_a_cold_first_run_is_set_aside():
    samples = taken(bent(0), 0.003, (5, 5, 5))
    samples[200][0] *= 3
    assert judge_samples(samples).outcome == "pass"


def test_noise_at_the_small_points_is_not_charged_to_the_large():
    rng = np.random.default_rng(0)
    samples = {2**k: 2**k + rng.uniform(0, 2, 3) for k in range(11)}
    assert judge_samples(samples).outcome == "pass"


def test_samples_beyond_the_shortest_point_count():
    samples = {1: [10, 10], 2: [20, 20] + [26] * 50, 3: [30, 30]}
    assert judge_samples(samples).outcome == "fail"


def test_sorted_samples_are_not_mistaken_for_rounds():
    spread = np.linspace(0.7, 1.3, 12)
    assert judge_samples({x: x * spread for x in POINTS}).outcome == "inconclusive"


@pytest.mark.parametrize("bend", [0, 0.4])
@pytest.mark.parametrize("seed", range(5))
def test_the_samples_of_a_sweep_get_the_sweeps_verdict(bend, seed):
    live = check_scaling(noisy(bent(bend), 0.03, seed), POINTS, seed=seed)
    again = judge_samples({x: [counts[x] for counts in live.rounds] for x in POINTS})
    assert (again.outcome, again.fit) == (live.outcome, live.fit)


def test_a_point_with_no_count_is_named():
    with pytest.raises(InputError, match="point 2 has no count"):
        judge_samples({1: [1], 2: [], 3: [3]})


def test_a_bare_count_is_named():
    with pytest.raises(InputError, match="counts at 2 must be a list"):
        judge_samples({1: [1], 2: 2, 3: [3]})
