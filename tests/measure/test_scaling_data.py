"""`measure` and `assert_efficiency`."""

from itertools import repeat

import pytest

from cyclecheck import Budget, Config, InputError, Sweep, workloads
from cyclecheck.errors import Unsuited
from cyclecheck.measure.efficiency import judge_efficiency


def sweep_of(**points):
    return Sweep(workloads.sin_chain, Config(items_per_batch=5), device="host", **points)


def test_measure_gives_a_row_a_point_and_claims_nothing():
    with sweep_of(batches_per_step=[1, 4, 64]) as sweep:
        table = sweep.measure()
        assert table.equals(sweep.measure())  # from the same samples
        with pytest.raises(InputError, match="no counter 'inner_ipu_0' to measure; there is outer"):
            sweep.measure(counter="inner_ipu_0")
    assert (list(table["x"]), list(table["items"])) == ([1, 4, 64], [5, 20, 320])
    assert table["count"][0] < table["count"][2]
    assert table["efficiency"].isna().all()
    assert [result.outcome for result in sweep.results()] == ["measured"]


@pytest.mark.parametrize(
    ("swept", "at_least", "error", "message"),
    [
        ("replicas", 0.9, Unsuited, "needs an IPU"),
        ("replicas", 90, InputError, "such as 0.9 for 90%"),
        ("depth", 0.9, InputError, "this one is over depth"),
    ],
)
def test_efficiency_is_for_replicas_on_an_ipu(swept, at_least, error, message):
    with sweep_of(**{swept: [1, 2, 4]}) as sweep, pytest.raises(error, match=message):
        sweep.assert_efficiency(at_least)


@pytest.mark.parametrize(
    ("counts", "outcome"),
    [((900, 950, 1000), "pass"), ((900, 950, 1001), "fail"), ((900, 1001, 900), "fail")],
)
def test_every_number_of_replicas_must_be_efficient(counts, outcome):
    verdict = judge_efficiency(repeat(dict(zip((1, 2, 4), counts))), (1, 2, 4), 0.9, Budget())
    assert (verdict.outcome, verdict.claim) == (outcome, "at least 90% efficient")
    assert f"efficiency {900 / counts[2]:.1%}" in verdict.evidence[2]


def test_an_efficiency_within_the_noise_of_the_limit_is_inconclusive():
    rounds = ({1: 900, 2: 900, 4: 1000 + 30 * (-1) ** n} for n in range(40))
    assert judge_efficiency(rounds, (1, 2, 4), 0.9, Budget()).outcome == "inconclusive"


def test_an_argument_called_batch_size_counts_the_items():
    def model(builder, batch_size):
        return builder.aiOnnx.sin([builder.addInputTensor("FLOAT", [batch_size, 8])])

    with Sweep(model, device="host", batch_size=[1, 2, 4]) as sweep:
        assert list(sweep.measure()["items"]) == [1, 2, 4]
    with Sweep(model, device="host", batch_size=4, batches_per_step=[1, 2, 3]) as sweep:
        assert list(sweep.measure()["items"]) == [4, 8, 12]
    with Sweep(model, device="host", items_per_batch=7, batch_size=[1, 2, 4]) as sweep:
        assert list(sweep.measure()["items"]) == [7, 7, 7]
