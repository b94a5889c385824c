import itertools
import math
from types import SimpleNamespace

import pytest

from cyclecheck.errors import InputError
from cyclecheck.scaling import Budget, check_scaling, decision, judge_scaling, shuffled_rounds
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


def test_no_round_is_taken_beyond_the_answer():
    rounds = iter([{1: 1, 2: 2, 3: 3}] * 5)
    judge_scaling(rounds)
    assert len(list(rounds)) == 2


def test_a_budget_of_samples_ends_inconclusive_with_what_would_help():
    verdict = check_scaling(noisy(bent(0.15), 0.1), POINTS, seed=0, budget=Budget(samples=31))
    assert (verdict.outcome, verdict.samples) == ("inconclusive", 30)
    assert "the budget is 31 samples" in verdict.evidence[-2]
    assert "spread the points wider" in verdict.evidence[-1]


def test_a_budget_of_seconds_starts_after_the_first_round(monkeypatch):
    clock = itertools.count(1000)  # a second a round, after a long compile
    monkeypatch.setattr(decision, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    verdict = check_scaling(noisy(bent(0.15), 0.1), POINTS, seed=0, budget=Budget(seconds=5))
    assert (verdict.outcome, len(verdict.rounds)) == ("inconclusive", 6)
    assert "the budget is 5 seconds" in verdict.evidence[-2]


@pytest.mark.parametrize("spread", [0, 0.002])
def test_a_steady_counter_is_decided_on_no_budget_at_all(spread):
    verdict = check_scaling(noisy(bent(0), spread), POINTS, seed=0, budget=Budget(0, 0))
    assert (verdict.outcome, verdict.samples) == ("pass", 9)


@pytest.mark.parametrize("value", [-1, math.nan, None])
def test_a_budget_is_checked(value):
    with pytest.raises(InputError, match="seconds"):
        Budget(seconds=value)
