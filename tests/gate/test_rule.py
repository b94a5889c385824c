"""The rule, on two results."""

import random
from dataclasses import replace

import pytest

from cyclecheck.gate.baseline import Baseline
from cyclecheck.gate.entry import entry_of
from cyclecheck.report.words import findings, wording
from tests.gate.nights import EXTERNAL, HOST, IPU, measured, single, sweep


def gate(old, new):
    return Baseline([entry_of(old, "monday")], {}).gate(new)


def said(found):
    account = findings.of_gate(found)
    return "\n".join([account.sentence, *account.explanation, *account.details])


def curve(counts, **fields):
    return measured("sweep", counts.get, list(counts), **fields)


def jitter(spread, rng):
    return lambda: rng.lognormvariate(0, spread)


def on_host(rng, work=1, overhead=100, speed=None):
    """The CPU runs at up to 1.9 times its best cost for a whole run, and the reference with it."""
    speed = speed or rng.uniform(1, 1.9)
    noise = jitter(0.05, rng)
    reference = tuple(500 * speed * noise() for _ in range(5))
    slope = 1000 * work * speed
    return sweep(slope, overhead, origin=HOST, rounds=5, noise=noise, reference=reference)


@pytest.mark.parametrize("origin", [IPU, EXTERNAL], ids=str)
@pytest.mark.parametrize("make", [sweep, single])
@pytest.mark.parametrize(
    ("cost", "outcome"),
    [(500, "ok"), (1000, "ok"), (1009, "ok"), (1010, "regressed"), (1011, "regressed")],
)
def test_an_exact_counter_regresses_at_one_percent(origin, make, cost, outcome):
    old, new = (make(1000, origin=origin, noise=lambda c=c: c / 1000) for c in (1000, cost))
    assert gate(old, new).outcome == outcome


def test_a_regression_says_how_much_and_against_what():
    found = gate(sweep(1000, 0), sweep(1030, 0))
    assert (found.baseline, found.change) == ("monday", pytest.approx(0.03))
    assert said(found).splitlines() == [
        "30.0k to 30.9k ipu-cycles per step at steps=30, +3.0%",
        "it is in the cost per unit of steps, far more than in the overhead",
        "the threshold is 1%",
    ]


@pytest.mark.parametrize(
    ("threshold", "cost", "outcome"),
    [(0.002, 1003, "regressed"), (0.05, 1040, "ok"), (0, 1000, "ok"), (0, 1000.01, "regressed")],
)
def test_a_test_sets_its_own_threshold(threshold, cost, outcome):
    assert gate(sweep(1000), sweep(cost, threshold=threshold)).outcome == outcome


@pytest.mark.parametrize("overhead", [0, 10])
def test_overhead_is_measured_against_the_count_at_the_smallest_point(overhead):
    assert gate(sweep(overhead=overhead), sweep(overhead=overhead + 90)).outcome == "ok"
    found = gate(sweep(overhead=overhead), sweep(overhead=overhead + 200))
    assert (found.outcome, found.change) == ("regressed", pytest.approx(0.02, rel=0.01))
    assert (found.finding.lead.x, found.finding.pattern) == (10, "overhead")


def test_a_slope_under_a_large_overhead_counts_as_far_as_it_moves_a_point():
    assert gate(sweep(100, 10**6), sweep(102, 10**6)).outcome == "ok"
    assert gate(sweep(100, 10**6), sweep(102, 10**6, threshold=0.00005)).outcome == "regressed"


def test_a_rise_in_the_middle_of_a_sweep_is_seen():
    old = {size: 1000 * size for size in (128, 256, 512, 1024, 2048)}
    found = gate(curve(old), curve({**old, 256: 490_000, 512: 900_000}))
    assert (found.outcome, found.change) == ("regressed", pytest.approx(490 / 256 - 1))
    assert "it rose only at steps=256 and 512" in said(found)
    mixed = gate(curve({1: 1000, 2: 2000, 4: 4000}), curve({1: 1012, 2: 1200, 4: 1600}))
    assert "it rose only at steps=1, and fell at 2 and 4" in said(mixed)
    squares = {x: x * x for x in (10, 20, 30, 40, 50)}
    assert gate(curve(squares), curve({**squares, 30: 990})).change == pytest.approx(0.1)


@pytest.mark.parametrize(("slope", "overhead"), [(50, 1100), (110, 500)])
def test_a_sweep_whose_counts_all_fall_has_gained_whatever_its_line_does(slope, overhead):
    found = gate(sweep(100, 1000), sweep(slope, overhead))
    assert (found.outcome, found.finding.is_gain) == ("ok", True)


@pytest.mark.parametrize("points", [(1, 2, 4, 8), (2, 4, 8), (1, 3, 5)])
def test_sweeps_are_compared_at_the_points_that_both_have(points):
    old = sweep(1000, 0, points=(1, 2, 4))
    assert gate(old, sweep(1000, 0, points=points)).outcome == "ok"
    found = gate(old, sweep(2000, 0, points=points))
    assert (found.outcome, found.change) == ("regressed", pytest.approx(1))


def test_a_sweep_over_replicas_keeps_its_baseline_when_it_takes_more_ipus():
    def replicas(count, *points):
        origin = replace(IPU, fingerprint={**IPU.fingerprint, "ipus": points[-1]})
        result = measured("sweep", lambda x: count, points, origin=origin)
        return replace(result, subject=replace(result.subject, parameter="replicas"))

    assert gate(replicas(1000, 1, 2, 4), replicas(2000, 1, 2, 4, 8)).outcome == "regressed"


@pytest.mark.parametrize("make", [sweep, single])
def test_a_regression_does_not_widen_its_own_allowance(make):
    rng = random.Random(7)

    def restless(factor):
        return make(noise=lambda: factor * rng.gauss(1, 0.04), rounds=9)

    assert {gate(make(), restless(1.15)).outcome for _ in range(20)} == {"regressed"}
    assert "regressed" not in {gate(make(), restless(1)).outcome for _ in range(20)}


@pytest.mark.parametrize("make", [sweep, single])
def test_the_rise_that_a_noisy_gate_names_is_caught_nine_times_in_ten(make):
    rng = random.Random(8)

    def streamed(factor):
        return make(noise=lambda: factor * rng.gauss(1, 0.002), rounds=9)

    caught = 0
    for old in (streamed(1) for _ in range(60)):
        unchanged = gate(old, streamed(1))
        assert (unchanged.outcome, gate(old, streamed(1.03)).outcome) == ("ok", "regressed")
        assert 0.01 < unchanged.least_seen < 0.03
        caught += gate(old, streamed(1 + unchanged.least_seen)).outcome == "regressed"
    assert caught >= 50


def test_a_noisy_small_point_neither_hides_a_rise_nor_feigns_one():
    rng = random.Random(9)

    def run(cost):
        return measured(
            "sweep", lambda x: cost * x + rng.gauss(0, 30), [1, 10, 100, 1000], rounds=9
        )

    assert {gate(run(1000), run(1000)).outcome for _ in range(30)} == {"ok"}
    assert {gate(run(1000), run(1030)).outcome for _ in range(30)} == {"regressed"}


def test_a_curve_that_gets_cheaper_has_not_regressed_in_overhead():
    def square(scale, extra=0):
        return measured("sweep", lambda x: extra + scale * x**2, [10, 20, 30])

    assert gate(square(100), square(90)).outcome == "ok"
    assert gate(square(100), square(100, extra=200)).outcome == "regressed"


@pytest.mark.parametrize(
    ("slope", "expect"), [(0, "constant"), (0, None), (0.01, None), (-900, None)]
)
def test_counts_that_do_not_rise_are_gated_point_by_point(slope, expect):
    old = sweep(slope, 10**5, expect=expect)
    assert gate(old, sweep(slope + 2, 10**5, expect=expect)).outcome == "ok"
    found = gate(old, sweep(slope + 60, 10**5, expect=expect))
    assert found.outcome == "regressed"
    assert found.finding.lead.x == 30


@pytest.mark.parametrize(
    ("sides", "outcome"),
    [((1020, 2000), "regressed"), ((1000, 2040), "regressed"), ((1000, 1100), "ok")],
)
def test_a_comparison_gates_each_side_and_not_their_ratio(sides, outcome):
    old, new = (measured("comparison", pair.__getitem__, [0, 1]) for pair in ((1000, 2000), sides))
    assert gate(old, new).outcome == outcome


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (
            {"origin": replace(IPU, fingerprint={**IPU.fingerprint, "tiles": 4})},
            "tiles 1472, now 4",
        ),
        ({"origin": HOST}, "it is from the IPU, and there is no host CPU baseline yet"),
        ({"origin": replace(IPU, unit="ns")}, "unit ipu-cycles, now ns"),
        ({"points": (1, 2, 4)}, "shares no point with this sweep, as it has 10, 20, 30"),
        ({"test": "test_renamed"}, "new, or was renamed"),
    ],
)
def test_only_like_is_compared_with_like(other, reason):
    found = gate(sweep(), sweep(2000, **other))
    assert found.outcome == "no-baseline"
    assert reason in said(found)


def test_a_new_node_sdk_or_graph_keeps_its_baseline():
    moved = replace(IPU, machine={"host": "b"}, versions={"popart": "3.4"}, graph_digest="f")
    assert (
        gate(sweep(), sweep(1020, origin=moved, points=(10.0, 20.0, 30.0))).outcome == "regressed"
    )


def test_on_the_host_unchanged_code_is_ok_and_four_times_the_work_is_caught():
    rng = random.Random(0)
    for _ in range(5):
        old = on_host(rng)
        assert {gate(old, on_host(rng)).outcome for _ in range(10)} == {"ok"}
        assert {gate(old, on_host(rng, work=4)).outcome for _ in range(10)} == {"regressed"}


def test_a_noisy_gate_says_what_it_can_see():
    rng = random.Random(1)
    old = on_host(rng)
    assert "a rise of 2.4x is caught 9 times in 10" in said(gate(old, on_host(rng)))
    assert [gate(old, on_host(rng, work)).outcome for work in (1.7, 2.4)] == ["ok", "regressed"]


def test_on_the_host_an_overhead_counts_once_it_doubles_a_point():
    rng = random.Random(2)
    old = on_host(rng)
    outcomes = [gate(old, on_host(rng, overhead=each)).outcome for each in (5000, 40_000)]
    assert outcomes == ["ok", "regressed"]


def test_host_counts_that_happen_to_tie_are_not_taken_for_exact():
    assert gate(single(1000, origin=HOST), single(1500, origin=HOST)).outcome == "ok"


def test_one_disturbed_sample_of_three_neither_raises_nor_hides_a_regression():
    def disturbed(count):
        return single(count, origin=HOST, noise=iter([1, 9, 1.02]).__next__)

    assert gate(single(1000, origin=HOST), disturbed(1000)).outcome == "ok"
    assert gate(disturbed(1000), disturbed(4000)).outcome == "regressed"


def test_the_reference_is_not_trusted_across_an_upgrade_of_onnx_runtime():
    old = single(origin=HOST, reference=(900,) * 3)
    upgraded = replace(HOST, versions={"onnxruntime": "1.20"})
    assert gate(old, single(origin=HOST, reference=(300,) * 3)).outcome == "regressed"
    found = gate(old, single(origin=upgraded, reference=(300,) * 3))
    assert found.outcome == "ok"
    assert "ONNX Runtime changed" in said(found)


def test_noisy_outside_counts_may_drift_as_a_cpu_does():
    noise, timed = jitter(0.01, random.Random(3)), replace(EXTERNAL, unit="ns")
    old, drifted, slow = (sweep(c, origin=timed, noise=noise) for c in (1000, 1900, 4000))
    assert [gate(old, drifted).outcome, gate(old, slow).outcome] == ["ok", "regressed"]
    assert "give them the unit cycles" in said(gate(old, drifted))


@pytest.mark.parametrize("origin", [IPU, EXTERNAL], ids=["ours", "as TensorFlow logs it"])
@pytest.mark.parametrize("make", [sweep, single])
def test_a_streamed_ipu_series_is_gated_by_its_own_noise(make, origin):
    rng = random.Random(4)

    def streamed(cost):
        tonight = cost * rng.lognormvariate(0, 0.005)
        return make(tonight, noise=jitter(0.005, rng), rounds=6, origin=origin)

    assert {gate(streamed(1000), streamed(1000)).outcome for _ in range(50)} == {"ok"}
    assert {gate(streamed(1000), streamed(1100)).outcome for _ in range(50)} == {"regressed"}


def test_a_rise_whose_interval_straddles_the_threshold_is_inconclusive():
    found = gate(single(1000), single(1030, noise=iter([1, 0.97, 1.03]).__next__))
    assert (found.outcome, found.change) == ("inconclusive", pytest.approx(0.03))
    assert "too noisy to be sure" in said(found)


def test_one_spike_among_exact_counts_does_not_blind_the_gate():
    spiked = single(1000, noise=iter([1, 1.1] + [1] * 7).__next__, rounds=9)
    assert [gate(spiked, single(count)).outcome for count in (1000, 1050)] == ["ok", "regressed"]
    spiked = sweep(1000, noise=iter([1] * 17 + [2] + [1] * 18).__next__, rounds=12)
    assert [gate(spiked, sweep(slope)).outcome for slope in (1000, 1025)] == ["ok", "regressed"]


def test_counts_that_fall_on_two_levels_are_noise():
    def run(high):
        return single(1000, noise=iter([1.1] * high + [1] * 9).__next__, rounds=9)

    assert {gate(run(old), run(new)).outcome for old in (2, 4) for new in (5, 7)} == {"ok"}


def test_a_gain_is_quoted_and_so_is_a_blunted_threshold():
    assert gate(sweep(1000, 0), sweep(500, 0)).change == pytest.approx(-0.5)
    assert gate(sweep(1000), sweep(1000)).least_seen is None
    result = single(1500, origin=HOST)
    result = replace(result, gate=gate(single(1000, origin=HOST), result))
    *_, caveat = wording.caveats([result])
    assert caveat == "In 1 noisy series, it takes a rise of 3.8x to be caught 9 times in 10."


CLAIMS = [None, "constant", "linear", "quadratic", lambda n: n, lambda n: n / 2]


@pytest.mark.parametrize("before", CLAIMS)
@pytest.mark.parametrize("after", CLAIMS)
@pytest.mark.parametrize("factor", [1, 2])
def test_the_gate_does_not_depend_on_how_a_claim_is_worded(before, after, factor):
    found = gate(sweep(1000, 0, expect=before), sweep(1000 * factor, 0, expect=after))
    assert found.outcome == ("ok" if factor == 1 else "regressed")
    assert found.change == pytest.approx(factor - 1, abs=1e-9)


def test_the_gate_quotes_the_counts_that_the_page_shows():
    result = on_host(random.Random(6))
    assert tuple(shift.new for shift in gate(result, result).finding.shifts) == result.fit.counts


def test_a_new_onnx_runtime_is_named_on_an_exact_clock():
    old, new = (
        single(origin=replace(HOST, unit="instructions", versions={"onnxruntime": version}))
        for version in ("1.19", "1.20")
    )
    assert "ONNX Runtime changed, from 1.19 to 1.20" in said(gate(old, new))
