import numpy as np
import pytest

from benchmarks.change_trials import NOISES
from cyclecheck import InputError, find_changes

NIGHT = np.arange(60)


def noisy(seed, runs=60):
    return 100 + np.random.default_rng(seed).standard_normal(runs)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "changes"),
    [
        ([], []),
        ([5, 9], []),
        ([7] * 30, []),
        ([0] * 30, []),
        ([5, 5, 6], [2]),
        ([1_000_000] * 9 + [1_000_001] * 9, [9]),
        ([5] * 9 + [8] + [5] * 9, []),
        ([5] * 9 + [8, 8] + [5] * 9, [9, 11]),
        ([5] * 9 + [6] + [8] * 9, [9, 10]),
        ([-3] * 5 + [0] * 5, [5]),
        ([0.3] * 5 + [0.1 + 0.2] * 5, []),
    ],
)
def test_every_lasting_step_of_an_exact_counter_is_a_change(values, changes):
    assert find_changes(values) == changes


@pytest.mark.parametrize("noise", NOISES)
def test_noise_alone_is_seldom_flagged(noise):
    rng = np.random.default_rng(0)
    flagged = [bool(find_changes(100 + NOISES[noise](rng, 60))) for _ in range(200)]
    assert np.mean(flagged) <= (0.02 if noise.startswith("normal") else 0.1)


@pytest.mark.parametrize(("at", "size", "within"), [(30, 2, 3), (59, 5, 0), (58, 5, 0)])
def test_a_step_is_found_once_and_where_it_is(at, size, within):
    found = [find_changes(noisy(seed) + size * (at <= NIGHT)) for seed in range(200)]
    assert np.mean([len(each) == 1 and abs(each[0] - at) <= within for each in found]) >= 0.9


def test_outliers_neither_count_nor_hide_a_short_level_in_a_long_history():
    values = noisy(1, 365)
    values[[0, 40, 41, 300]] *= 3
    values[200:206] += 10
    found = find_changes(values)
    assert found == [200, 206]
    assert {type(at) for at in found} == {int}


def test_a_slow_drift_shows_as_steps():
    assert len(find_changes(noisy(2, 365) + np.linspace(0, 20, 365))) >= 3


def test_a_counter_that_stops_being_exact_is_not_flagged_every_night():
    assert find_changes([*[100] * 60, *noisy(3, 30) + 20]) == [60]


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e7), (-1, 100)])
def test_units_and_sign_do_not_matter(scale, offset):
    assert find_changes(iter((noisy(4) + 8 * (NIGHT >= 20)) * scale + offset)) == [20]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 1, float("nan"), 1], "index 2 is nan"),
        ([1, float("inf")], "index 1 is inf"),
        ([1, "slow"], "one number for each run"),
        ([[1, 2], [3, 4]], "not a table"),
    ],
)
def test_what_is_not_a_count_is_an_error_and_never_no_change(values, message):
    with pytest.raises(InputError, match=message):
        find_changes(values)
