"""The rule, on two results."""

import random
from dataclasses import replace

import pytest

from cyclecheck.gate.baseline import Baseline
from cyclecheck.gate.entry import entry_of
from cyclecheck.report.words import wording
from tests.gate.nights import EXTERNAL, HOST, IPU, measured, single, sweep


def gate(old, new):
    return Baseline([entry_of(old, "monday")], {}).gate(new)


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
    assert gate(make(1000, origin=origin), make(cost, origin=origin)).outcome == outcome


def test_a_regression_says_how_much_and_against_what():
    found = gate(sweep(1000), sweep(1030))
    assert (found.baseline, found.change) == ("monday", pytest.approx(0.03))
    assert found.evidence[:2] == ("slope: 1.00k to 1.03k, +3%", "threshold 1%")


@pytest.mark.parametrize(
    ("threshold", "cost", "outcome"),
    [(0.002, 1003, "regressed"), (0.05, 1040, "ok"), (0, 1000, "ok"), (0, 1000.01, "regressed")],
)
def test_a_test_sets_its_own_threshold(threshold, cost, outcome):
    assert gate(sweep(1000), sweep(cost, threshold=threshold)).outcome == outcome


@pytest.mark.parametrize("overhead", [0, 10])
def test_overhead_is_measured_against_the_count_at_the_smallest_point(overhead):
    assert gate(sweep(overhead=overhead), sweep(overhead=overhead + 90)).outcome == "ok"
    found = gate(sweep(overhead=overhead), sweep(900, overhead + 200))
    assert (found.outcome, found.change) == ("regressed", pytest.approx(0.02, rel=0.01))
    assert found.evidence[0].startswith("overhead")


def test_a_small_slope_is_gated_under_a_large_overhead():
    assert gate(sweep(100, 10**6), sweep(102, 10**6)).outcome == "regressed"


def test_a_curve_that_gets_cheaper_has_not_regressed_in_overhead():
    def curve(scale, extra=0):
        return measured("sweep", lambda x: extra + scale * x**2, [10, 20, 30])

    assert gate(curve(100), curve(90)).outcome == "ok"
    assert gate(curve(100), curve(100, extra=200)).outcome == "regressed"


@pytest.mark.parametrize(
    ("slope", "expect"), [(0, "constant"), (0, None), (0.01, None), (-900, None)]
)
def test_counts_that_do_not_rise_are_gated_point_by_point(slope, expect):
    old = sweep(slope, 10**5, expect=expect)
    assert gate(old, sweep(slope + 2, 10**5, expect=expect)).outcome == "ok"
    found = gate(old, sweep(slope + 60, 10**5, expect=expect))
    assert found.outcome == "regressed"
    assert found.evidence[0].startswith("count at 30")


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
        ({"origin": HOST}, "device ipu, now host"),
        ({"origin": replace(IPU, unit="ns")}, "unit ipu-cycles, now ns"),
        ({"points": (10, 20, 40)}, "points [10, 20, 30], now [10, 20, 40]"),
        ({"test": "test_renamed"}, "new, or was renamed"),
    ],
)
def test_only_like_is_compared_with_like(other, reason):
    found = gate(sweep(), sweep(2000, **other))
    assert found.outcome == "no-baseline"
    assert reason in found.evidence[0]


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
    assert "only a rise of 102% or more can be seen" in gate(old, on_host(rng)).evidence[1]
    assert [gate(old, on_host(rng, work)).outcome for work in (1.7, 2.4)] == ["ok", "regressed"]


def test_host_overhead_is_not_gated():
    rng = random.Random(2)
    assert gate(on_host(rng), on_host(rng, overhead=20000)).outcome == "ok"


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
    assert "ONNX Runtime changed" in "".join(found.evidence)


def test_noisy_outside_counts_may_drift_as_a_cpu_does():
    noise, timed = jitter(0.01, random.Random(3)), replace(EXTERNAL, unit="ns")
    old, drifted, slow = (sweep(c, origin=timed, noise=noise) for c in (1000, 1900, 4000))
    assert [gate(old, drifted).outcome, gate(old, slow).outcome] == ["ok", "regressed"]
    assert any("give them the unit cycles" in line for line in gate(old, drifted).evidence)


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
    shaky = sweep(108, 10**5, noise=jitter(0.002, random.Random(5)))
    found = gate(sweep(100, 10**5), shaky)
    assert found.change > 0.03
    assert found.outcome == "inconclusive"


def test_one_spike_among_exact_counts_does_not_blind_the_gate():
    spiked = single(1000, noise=iter([1, 1.1] + [1] * 7).__next__, rounds=9)
    assert [gate(spiked, single(count)).outcome for count in (1000, 1050)] == ["ok", "regressed"]
    spiked = sweep(1000, noise=iter([1] * 17 + [2] + [1] * 18).__next__, rounds=12)
    assert [gate(spiked, sweep(slope)).outcome for slope in (1000, 1025)] == ["ok", "regressed"]


def test_counts_that_fall_on_two_levels_are_noise():
    def run(high):
        return single(1000, noise=iter([1.1] * high + [1] * 9).__next__, rounds=9)

    assert {gate(run(old), run(new)).outcome for old in (1, 4) for new in (5, 7)} == {"ok"}


def test_a_gain_is_quoted_and_so_is_a_blunted_threshold():
    assert gate(sweep(1000), sweep(500)).change == pytest.approx(-0.5)
    assert gate(sweep(1000), sweep(1000)).least_seen is None
    result = single(1500, origin=HOST)
    result = replace(result, gate=gate(single(1000, origin=HOST), result))
    *_, caveat = wording.caveats([result])
    assert caveat == "In 1 noisy series, the gate sees only a rise of 152% or more."


CLAIMS = [None, "constant", "linear", "quadratic", lambda n: n, lambda n: n / 2]


@pytest.mark.parametrize("before", CLAIMS)
@pytest.mark.parametrize("after", CLAIMS)
@pytest.mark.parametrize("factor", [1, 2])
def test_the_gate_does_not_depend_on_how_a_claim_is_worded(before, after, factor):
    found = gate(sweep(1000, 0, expect=before), sweep(1000 * factor, 0, expect=after))
    assert found.outcome == ("ok" if factor == 1 else "regressed")
    assert found.change == pytest.approx(factor - 1, abs=1e-9)


def test_the_gate_quotes_the_slope_that_the_page_shows():
    result = on_host(random.Random(6))
    assert entry_of(result).slope == result.estimates["slope"]


def test_a_new_onnx_runtime_is_named_on_an_exact_clock():
    old, new = (
        single(origin=replace(HOST, unit="instructions", versions={"onnxruntime": version}))
        for version in ("1.19", "1.20")
    )
    assert "ONNX Runtime changed, from 1.19 to 1.20" in gate(old, new).evidence
