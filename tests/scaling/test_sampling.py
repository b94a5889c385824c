import itertools
import math
from types import SimpleNamespace

import pytest

from cyclecheck.errors import InputError
from cyclecheck.scaling import Budget, check_scaling, judge_scaling, sampling, shuffled_rounds
from cyclecheck.scaling.sampling import IpuRound, SteadyRound, stopwatch
from tests.scaling.counters import POINTS, bent, noisy


def test_rounds_are_lazy_and_hand_over_the_points_unchanged():
    asked = []
    rounds = shuffled_rounds(lambda x: asked.append(x) or {"outer": x}, [1, 2.5])
    assert not asked
    assert next(rounds) == {1: {"outer": 1}, 2.5: {"outer": 2.5}}
    assert sorted(map(repr, asked)) == ["1", "2.5"]


def test_every_order_occurs_and_a_seed_fixes_them():
    def orders(seed):
        return [tuple(r) for r in itertools.islice(shuffled_rounds(str, POINTS, seed), 50)]

    assert len(set(orders(0))) == 6
    assert orders(0) == orders(0) != orders(1)


@pytest.mark.parametrize(("kind", "needed"), [(dict, 3), (SteadyRound, 2), (IpuRound, 2)])
@pytest.mark.parametrize(("last", "outcome"), [(3, "pass"), (4, "fail")])
def test_no_round_is_taken_beyond_the_answer(kind, needed, last, outcome):
    rounds = iter([kind({1: 1, 2: 2, 3: last})] * 5)
    assert judge_scaling(rounds).outcome == outcome
    assert len(list(rounds)) == 5 - needed


def test_two_rounds_that_differ_settle_nothing():
    rounds = map(IpuRound, shuffled_rounds(noisy(bent(0), 0.002), POINTS, 0))
    assert len(judge_scaling(rounds, budget=Budget(0, 0)).rounds) == 3


def test_a_budget_of_samples_ends_inconclusive_with_what_would_help():
    verdict = check_scaling(noisy(bent(0.15), 0.1), POINTS, seed=0, budget=Budget(samples=31))
    assert (verdict.outcome, verdict.samples) == ("inconclusive", 30)
    assert "the budget is 31 samples" in verdict.evidence[-2]
    assert "spread the points wider" in verdict.evidence[-1]


def test_a_budget_of_seconds_starts_after_the_first_round(monkeypatch):
    clock = itertools.count(1000)  # a second a round, after a long compile
    monkeypatch.setattr(sampling, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    verdict = check_scaling(noisy(bent(0.15), 0.1), POINTS, seed=0, budget=Budget(seconds=5))
    assert (verdict.outcome, len(verdict.rounds)) == ("inconclusive", 6)
    assert "the budget is 5 seconds" in verdict.evidence[-2]


@pytest.mark.parametrize(
    ("kind", "budget", "seconds", "taken", "limit"),
    [
        (dict, Budget(), 10, 3, "20 seconds"),
        (SteadyRound, Budget(), 10, 3, "20 seconds"),
        (IpuRound, Budget(), 10, 100, "100 rounds"),
        (IpuRound, Budget(), 100, 37, "3600 seconds"),
        (IpuRound, Budget(seconds=20), 5, 5, "20 seconds"),
        (IpuRound, Budget(samples=30), 10, 10, "30 samples"),
    ],
)
def test_only_sampling_is_charged_and_only_the_default_stretches_on_an_ipu(
    monkeypatch, kind, budget, seconds, taken, limit
):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(sampling, "time", clock)
    monkeypatch.setattr(stopwatch, "_stopped_for", 0)

    def undecided():
        for last in itertools.cycle([2.9, 3.7]):
            with stopwatch.stopped(), stopwatch.stopped():
                clock.now += 600
            clock.now += seconds
            yield kind({1: 1, 2: 2, 3: last})

    verdict = judge_scaling(undecided(), budget=budget)
    assert (verdict.outcome, len(verdict.rounds)) == ("inconclusive", taken)
    assert f"the budget is {limit}" in verdict.evidence[-2]


@pytest.mark.parametrize("spread", [0, 0.002])
def test_a_steady_counter_is_decided_on_no_budget_at_all(spread):
    verdict = check_scaling(noisy(bent(0), spread), POINTS, seed=0, budget=Budget(0, 0))
    assert (verdict.outcome, verdict.samples) == ("pass", 9)


@pytest.mark.parametrize("value", [-1, math.nan, None])
def test_a_budget_is_checked(value):
    with pytest.raises(InputError, match="seconds"):
        Budget(seconds=value)
