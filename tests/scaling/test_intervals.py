"""The intervals hold the truth as often as they say."""

import itertools

import numpy as np
import pytest

from cyclecheck.errors import InputError
from cyclecheck.scaling import check_scaling, fit_rounds, shuffled_rounds, typical
from cyclecheck.scaling.estimators import dissent_allowed, student_t
from tests.scaling.counters import POINTS, bent, noisy

CURVE = bent(0.4)
SLOPE, OVERHEAD = np.polyfit(POINTS, [CURVE(x) for x in POINTS], 1)


def coverage(fits):
    intervals = np.array([(f.slope_interval, f.overhead_interval, f.bend.interval) for f in fits])
    truth = np.array([SLOPE, OVERHEAD, 0.4])
    return np.mean((intervals[..., 0] <= truth) & (truth <= intervals[..., 1]), axis=0)


@pytest.mark.parametrize("rounds", [2, 5, 20])
def test_coverage_on_a_fixed_number_of_rounds(rounds):
    source = shuffled_rounds(noisy(CURVE, 0.01), POINTS, seed=0)
    held = coverage(fit_rounds(itertools.islice(source, rounds)) for _ in range(300))
    assert held.min() >= 0.92  # 95%, less the error of 300 trials
    assert rounds > 6 or held.max() < 0.995  # nor are they wide for nothing


def test_coverage_at_the_moment_a_sweep_stops():
    fits = (check_scaling(noisy(CURVE, 0.02, seed), POINTS, seed=seed).fit for seed in range(200))
    assert coverage(fits).min() >= 0.92


@pytest.mark.parametrize("risk", [0.025, 0.01, 0.002])
def test_the_sign_test_keeps_its_risk_however_often_it_is_asked(risk):
    undecided = np.array([1.0])  # the chance of each number of tails from a fair coin
    for rounds in range(1, 501):
        undecided = np.convolve(undecided, [0.5, 0.5])
        undecided[: dissent_allowed(rounds, risk) + 1] = 0
    assert risk / 3 < 1 - undecided.sum() <= risk


@pytest.mark.parametrize(
    ("freedom", "risk", "tabled"), [(2, 0.025, 4.303), (6, 0.01, 3.143), (30, 0.001, 3.385)]
)
def test_student_t_errs_a_little_wide(freedom, risk, tabled):
    assert tabled <= student_t(freedom, risk) < 1.07 * tabled


def test_the_typical_count_is_the_median():
    assert typical([7]) == (7, None)
    assert typical([7, 7, 7]) == (7, (7, 7))
    assert typical([4, 9, 5, 500, 6, 8, 7]) == (7, (4, 500))
    value, (low, high) = typical([100, 101, 900])
    assert 0 <= low < value == 101 < high
    with pytest.raises(InputError):
        typical([])


def test_a_fit_is_not_bent_by_a_spell_that_starts_within_a_round():
    fast, slow = {1: 10, 2: 20, 3: 30}, {1: 20, 2: 40, 3: 60}
    rounds = [fast] * 4 + [{1: 10, 2: 40, 3: 30}] + [slow] * 4
    drifting = [{x: y * (1 + i / 1e4) for x, y in r.items()} for i, r in enumerate(rounds)]
    assert fit_rounds(drifting).bend.size < 0.01
