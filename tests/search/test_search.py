import random
from dataclasses import replace

import pytest

from benchmarks.search_surfaces import KINDS, compiler, curves
from benchmarks.search_trials import is_near_best
from cyclecheck.errors import InputError
from cyclecheck.search import MOST_TRIALS, Answer, Limits, cheapest, search, strategy, values_at
from tests.search.devices import BATCHES, KIB, NO_LIMITS, PAIRS, device, model


def tried(space, limits=NO_LIMITS, attempt=None, **options):
    """The values of each setting, in order, with its answer."""
    found = search(space, limits, attempt or device(space, limits), **options)
    return {tuple(values_at(space, p).values()): answer for p, answer in found.answers.items()}


def inside(batch, proportion):
    cycles, memory = model(batch)
    return cycles * (1 + 8 * (proportion - 0.3) ** 2) * max(batch / 4, 1) ** 0.6, memory


def padded(batch):
    """Batches of 16 waste most of their second pass."""
    return 1e6 * {16: 30, 24: 21}.get(batch, 4 + batch), 20 * batch * KIB


def by_choice(batch, layout):
    cycles, memory = model(batch)
    return {"rows": (cycles, memory), None: (0.8 * cycles, 2 * memory)}.get(layout, (1e9, memory))


def with_holes(batch, proportion):
    if batch in (8, 16):
        raise ValueError("no")
    return model(batch / 2, proportion)


@pytest.mark.parametrize(
    ("space", "limits", "model"),
    [
        (PAIRS, NO_LIMITS, model),
        (PAIRS, Limits(seconds=0.003), model),
        (PAIRS, Limits(memory=300 * KIB), model),
        (PAIRS, Limits(0.0011), model),
        (PAIRS, NO_LIMITS, inside),
        (PAIRS, NO_LIMITS, with_holes),
        ({**PAIRS, "ipus": (1, 2, 4)}, Limits(memory=150 * KIB), model),
        ({"batch": BATCHES, "layout": ("blocks", None, "rows")}, NO_LIMITS, by_choice),
        ({"batch": (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)}, NO_LIMITS, padded),
    ],
)
def test_it_finds_what_trying_everything_finds(space, limits, model):
    attempt = device(space, limits, model)
    some, every = tried(space, limits, attempt), tried(space, limits, attempt, exhaustive=True)
    assert cheapest(some)[0] == cheapest(every)[0]
    assert len(some) < len(every)


def test_it_is_near_the_best_of_rough_surfaces_in_a_quarter_of_the_tries():
    surfaces = [generator(seed) for generator in (curves, compiler) for seed in range(len(KINDS))]
    found = [search(s.space, s.limits, s.answers.__getitem__).answers for s in surfaces]
    assert sum(map(is_near_best, surfaces, found)) >= len(surfaces) - 1
    assert sum(map(len, found)) <= 27 * len(surfaces)


@pytest.mark.parametrize("capacity", [1, 200, 400, 624, 1000])
def test_nothing_is_tried_that_is_larger_than_what_did_not_fit(capacity):
    failures = []
    for values, answer in tried(PAIRS, attempt=device(PAIRS, capacity=capacity * KIB)).items():
        assert not [f for f in failures if values[0] >= f[0] and values[1] >= f[1]]
        if answer.status == "does not fit":
            failures.append(values)
    assert failures


def test_what_is_ruled_out_would_have_failed():
    space, limits = {**PAIRS, "ipus": (4, 1, 2)}, Limits(0.004, 400 * KIB)
    attempt = device(space, limits)
    found = search(space, limits, attempt)
    assert len(found.ruled_out) > 20
    assert "measured" not in {attempt(place).status for place in found.ruled_out}
    assert "measured" not in {found.answers[place].status for place in found.ruled_out.values()}


@pytest.mark.parametrize("told", ["always", "of failures", "never"])
def test_a_setting_that_lowers_memory_is_followed_to_the_only_fit(told):
    space = {"batch": BATCHES, "ipus": (1, 2, 4, 8)}
    fits = device(space, capacity=115 * KIB)

    def attempt(place):
        answer = fits(place)
        is_told = told == "always" or (told == "of failures" and answer.is_too_large)
        return answer if is_told else replace(answer, memory=None, capacity=None)

    assert cheapest(tried(space, attempt=attempt)) == [(1, 8)]


def test_answers_that_disagree_on_a_direction_rule_nothing_out():
    memory = [900, 500, 800, 700, 500, 800, 900]
    space = {"batch": range(7)}
    attempt = device(space, model=lambda batch: (1e6, memory[batch] * KIB))
    found = search(space, NO_LIMITS, attempt)
    assert found.ruled_out == {}
    assert cheapest(found.answers)


def test_an_invalid_setting_rules_out_no_other():
    space = {"batch": BATCHES}
    found = search(space, NO_LIMITS, lambda place: Answer("invalid"))
    assert (len(found.answers), found.ruled_out) == (len(BATCHES), {})


def test_a_step_just_over_the_limit_rules_nothing_out_on_a_noisy_clock():
    space, limits = {"batch": BATCHES}, Limits(0.001)
    assert search(space, limits, device(space, limits)).ruled_out.keys() >= {(1,)}
    assert (1,) not in search(space, limits, device(space, limits), noise=0.3).ruled_out


def test_noise_that_it_is_told_of_does_not_prolong_it():
    space, rng = {"a": range(12), "b": range(12)}, random.Random(0)
    level = tried(space, attempt=lambda _: Answer("measured", rng.uniform(1, 1.2)), noise=0.2)
    assert len(level) < 40


def test_the_order_of_the_values_changes_nothing():
    shuffled = {name: random.Random(0).sample(v, len(v)) for name, v in PAIRS.items()}
    assert list(tried(shuffled)) == list(tried(PAIRS))


def test_stored_answers_lead_it_along_the_same_steps():
    first, asked = search(PAIRS, NO_LIMITS, device(PAIRS)), []

    def replay(place):
        asked.append(place)
        return first.answers[place]

    assert search(PAIRS, NO_LIMITS, replay) == first
    assert asked == list(first.answers)


@pytest.mark.parametrize("space", [{}, {"batch": [4]}, {"batch": [4], "layout": [(1, 2)]}])
def test_a_space_of_one_setting_is_tried_once(space):
    assert len(tried(space)) == 1


def test_only_an_exhaustive_search_goes_past_the_most_trials(monkeypatch):
    monkeypatch.setattr(strategy, "MOST_TRIALS", 5)
    space = {"batch": range(MOST_TRIALS + 1)}
    assert len(tried(space, attempt=lambda _: Answer("invalid"))) == 5
    assert len(tried(space, attempt=lambda _: Answer("invalid"), exhaustive=True)) > MOST_TRIALS


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"a": range(10**9), "b": range(10**9)}, "the limit is 10,000"),
        ({"a": [1], "b": []}, "b has no values"),
        ({"a": [1, 2, 1]}, "a has the value 1 twice"),
    ],
)
def test_a_bad_space_is_refused_before_any_try(space, message):
    with pytest.raises(InputError, match=message):
        search(space, NO_LIMITS, pytest.fail)
