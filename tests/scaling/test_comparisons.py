import pytest

from cyclecheck.errors import InputError
from cyclecheck.scaling import Budget, judge_ratio, judge_repeatable, shuffled_rounds
from tests.scaling.counters import noisy, untouchable


def pair(first, second, spread=0, seed=0):
    return shuffled_rounds(noisy((first, second).__getitem__, spread, seed), (0, 1), seed)


@pytest.mark.parametrize(
    ("first", "limit", "outcome"),
    [(999, 1, "pass"), (1000, 1, "fail"), (1100, 1.1, "pass"), (1101, 1.1, "fail")],
)
def test_cheaper_is_strict_and_a_ratio_may_be_reached(first, limit, outcome):
    verdict = judge_ratio(pair(first, 1000), limit)
    assert (verdict.outcome, verdict.samples) == (outcome, 6)


@pytest.mark.parametrize(("first", "outcome"), [(80, "pass"), (120, "fail")])
def test_a_noisy_comparison_is_decided(first, outcome):
    verdict = judge_ratio(pair(first, 100, 0.1), names=("overlap", "plain"))
    assert (verdict.outcome, verdict.claim) == (outcome, "cheaper than plain")
    assert verdict.evidence[0].startswith("overlap ")


def test_equal_costs_are_not_called_cheaper_by_luck():
    verdicts = [judge_ratio(pair(9, 9, 0.05, seed), budget=Budget(40)) for seed in range(60)]
    outcomes = [verdict.outcome for verdict in verdicts]
    assert "pass" not in outcomes
    assert outcomes.count("fail") <= 2


def test_what_slows_a_whole_round_cancels_out():
    rounds = ({0: 98 * pace, 1: 100 * pace} for pace in [1, 2, 1.5, 3] * 5)
    verdict = judge_ratio(rounds)
    assert (verdict.outcome, verdict.evidence[1]) == ("pass", "ratio 0.980, limit 1")


@pytest.mark.parametrize("spread", [0, 0.03])
@pytest.mark.parametrize(("other", "outcome"), [(105, "pass"), (125, "fail")])
def test_repeatable_treats_both_copies_alike(other, outcome, spread):
    for counts in ((100, other), (other, 100)):
        assert judge_repeatable(pair(*counts, spread)).outcome == outcome


def test_the_gap_is_relative_to_the_cheaper_copy():
    assert judge_repeatable(pair(116, 100)).evidence[1] == "gap 16%, tolerance 15%"


def test_a_comparison_has_no_slope():
    with pytest.raises(AttributeError, match="not a claim about a sweep"):
        judge_ratio(pair(1, 2)).slope  # noqa: B018


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="limit"):
        judge_ratio(untouchable(), 0)
    with pytest.raises(InputError, match="tolerance"):
        judge_repeatable(untouchable(), -0.1)
    with pytest.raises(InputError, match="the keys 0 and 1"):
        judge_ratio([{1: 5, 2: 5}])
