"""A small share of the trials in benchmarks/verdict_trials.py."""

import numpy as np
import pytest

from benchmarks import verdict_noise as noise
from benchmarks.verdict_trials import Setting, cyclecheck_rule, knee, one_sample_rule, score
from cyclecheck.scaling import Budget, check_scaling, judge_samples, judge_scaling
from tests.scaling.counters import POINTS, bent, noisy


def test_recorded_noise_that_fools_one_sample_a_point_does_not_fool_us():
    assert score(one_sample_rule, Setting(), 112)["false alarms"] > 0.3
    ours = score(cyclecheck_rule, Setting(), 112)
    assert ours["false alarms"] == ours["misses"] == 0
    assert ours["undecided"] <= 0.02
    assert ours["samples"] < 50


@pytest.mark.parametrize("source", [noise.heavy_tails, noise.bursts, noise.drift, noise.ticks])
def test_other_kinds_of_noise(source):
    ours = score(cyclecheck_rule, Setting([source]), 42)
    assert ours["false alarms"] == ours["misses"] == ours["undecided"] == 0


def test_a_nearly_exact_counter_resolves_a_tight_tolerance():
    setting = Setting([noise.gaussian(0.002)], [POINTS], [knee(0), knee(0.02)], tolerance=0.01)
    ours = score(cyclecheck_rule, setting, 40)
    assert ours["false alarms"] == ours["misses"] == ours["undecided"] == 0


@pytest.mark.parametrize(("bend", "outcome"), [(0.135, "pass"), (0.165, "fail")])
def test_a_bend_close_to_the_tolerance_is_sampled_until_it_is_clear(bend, outcome):
    for seed in range(15):
        assert check_scaling(noisy(bent(bend), 0.003, seed), POINTS, seed=seed).outcome == outcome


def test_an_early_answer_gives_its_reason_when_the_interval_does_not():
    paces = iter([pace for pace in (1, 1.02, 1.04, 2) for _ in POINTS])
    verdict = check_scaling(lambda x: x * next(paces), POINTS)
    assert verdict.outcome == "pass"
    assert (
        verdict.evidence[2]
        == "the least disturbed samples bend 0%, and 4 of 4 rounds give the same verdict"
    )


def rounds_taken(rows):
    verdict = judge_scaling(dict(zip(POINTS, row)) for row in rows * 5)
    return verdict.outcome, len(verdict.rounds)


def test_the_lowest_samples_end_a_sweep_early_only_if_they_are_a_floor():
    def paced(*paces):
        return [[x * pace for x in POINTS] for pace in paces]

    assert rounds_taken(paced(1, 1.002, 1.004, 1.3)) == ("pass", 4)
    assert rounds_taken(paced(1, 1.1, 1.2, 1.3)) == ("pass", 7)  # as the sign test needs


def test_a_short_run_of_stalls_at_one_point_raises_no_alarm():
    stalled = [[100 + i / 10, 200 + i / 10, 450 + i / 10] for i in range(4)]
    clean = [[100 + i / 10, 200 + i / 10, 300 + i / 10] for i in range(8)]
    assert rounds_taken(stalled + clean)[0] == "pass"


def test_blurred_floors_raise_no_alarm_where_overhead_is_most_of_the_count():
    def outcome(seed):
        rng = np.random.default_rng(seed)
        return check_scaling(
            lambda x: (1e5 + 20 * x) * rng.normal(1, 0.01), POINTS, seed=seed, budget=Budget(210)
        ).outcome

    assert "fail" not in map(outcome, range(12))


def test_an_undecided_sweep_of_many_points_is_told_to_use_fewer():
    measure = noisy(lambda x: 10 + x, 0.05, 0)
    verdict = check_scaling(measure, range(10, 310, 10), seed=0, budget=Budget(300))
    assert (verdict.outcome, verdict.evidence[-1][-16:]) == ("inconclusive", "use fewer points")


def test_no_failure_shows_a_bend_that_may_be_within_the_tolerance():
    setting = Setting(sweeps=[POINTS, (1, 2, 4, 8), range(10, 70, 10)], curves=[knee(0.3)])
    verdicts = [check_scaling(t.measure, t.points, seed=t.seed) for t in setting.trials(48)]
    intervals = [v.bend.interval for v in verdicts if v.outcome == "fail" and v.bend.interval]
    assert len(intervals) > 30
    assert min(low for low, _ in intervals) >= 0.15


def test_a_failure_shows_the_bend_that_is_sure_and_not_a_larger_one_that_is_noise():
    samples = {10: [10, 10.01, 9.99], 20: [14, 26, 38], 40: [40, 40.01, 39.99], 50: [54] * 3}
    verdict = judge_samples({x: counts * 5 for x, counts in samples.items()})
    assert (verdict.outcome, verdict.bend.at) == ("fail", 40)
    assert verdict.bend.interval[0] > 0.15
