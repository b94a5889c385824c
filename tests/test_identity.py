"""What is stored depends on what was measured, and on nothing else."""

import csv
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from cyclecheck import Config, Session, workloads
from cyclecheck.gate.entry import entry_of
from cyclecheck.sources.arguments import plain
from cyclecheck.sources.setup import Setup
from tests.torch_extra import need_torch


@dataclass
class Sizes:
    width: int


def layers(depth, builder, sizes=None):
    return workloads.sin_chain(builder, depth=depth)


def key(workload):
    return Setup(workload, Config()).subject(None).key("test", "outer")


@pytest.mark.parametrize(
    "make",
    [
        lambda n: partial(layers, n),
        lambda n: partial(layers, sizes=Sizes(n)),
        lambda n: partial(layers, sizes=[Sizes(Sizes(n))]),
        lambda n: partial(layers, sizes=SimpleNamespace(width=n)),
        lambda n: partial(layers, sizes=partial(max, n)),
        lambda n: partial(layers, sizes=Config(replicas=n)),
    ],
)
def test_arguments_that_differ_give_keys_that_differ(make):
    assert key(make(2)) == key(make(2)) != key(make(4))


def test_the_keys_that_were_right_stay():
    given = {"a": object(), "b": max, "c": Sizes, "d": np.dtype("int8"), "e": (1, "x")}
    assert Setup(partial(layers, **given), Config()).subject(None).arguments == {
        "a": "object",
        "b": "max",
        "c": "Sizes",
        "d": "int8",
        "e": [1, "x"],
    }


def test_the_asserted_claim_leads_in_any_order(ipu_project):
    ipu_project.write_tests("""
        def test_it(cycle_sweep):
            sweep = cycle_sweep(workloads.matmul, batches_per_step=[1, 2, 3])
            assert sweep.judge("cubic").outcome == "fail"
            sweep.assert_cost_at_most(1e12)
            sweep.assert_linear()
    """)
    assert "cubic" not in ipu_project.pytest().stdout.str()
    (run,) = ipu_project.runs()
    (row,) = csv.DictReader((run.folder / "summary.csv").read_text().splitlines())
    assert (row["outcome"], row["claim"], row["shape"]) == ("pass", "linear", "linear")
    assert run.results[0].claims[0].claim == "cubic"


def test_a_comparison_is_stored_with_its_own_device(ipu_project):
    ipu_project.write_tests("""
        def test_it(cycle_session):
            two = cycle_session(workloads.matmul, replicas=2)
            two.assert_cheaper_than(cycle_session(workloads.matmul), ratio=2)
    """)
    ipu_project.pytest()
    (result,) = ipu_project.runs()[0].results
    assert result.origin.fingerprint["ipus"] == 2


def test_a_fixture_and_a_session_of_ones_own_share_the_one_ipu(project):
    project.enable_sdk(ipus=1).write_tests("""
        from cyclecheck import Session

        def test_it(cycle_session, monkeypatch):
            monkeypatch.setattr("time.sleep", lambda seconds: seconds and pytest.fail("it waited"))
            theirs = cycle_session(workloads.matmul)
            with Session(workloads.matmul) as own:
                assert own.run() == theirs.run()
    """)
    project.pytest("--cycle-device=ipu").assert_outcomes(passed=1)


def test_a_pytorch_series_knows_which_runtime_ran_its_reference():
    torch = need_torch()
    with Session(workloads.TorchModel(torch.nn.ReLU(), torch.ones(4)), device="host") as session:
        session.run()
        (result,) = session.results()
    assert entry_of(result).runtime == result.origin.versions["onnxruntime"]


def test_what_a_dataclass_merely_carries_leaves_its_key_alone():
    @dataclass
    class Job:
        size: int
        folder: str
        data: np.ndarray
        parent: object = None

    def job(size, seed):
        made = Job(size, f"/tmp/pytest-{seed}/out", np.random.default_rng(seed).random((8, 8)))
        made.parent = made
        return plain(made)

    assert job(8, seed=1) == job(8, seed=2) != job(16, seed=1)
