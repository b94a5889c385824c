"""Sessions, modules and the gate on the instructions clock, under the real Callgrind."""

from importlib import import_module

import numpy as np
import pytest

import cyclecheck.host as popart
from cyclecheck import InputError, Session, Sweep, TorchModel, workloads
from cyclecheck.devices.choice import choose_device
from cyclecheck.operators.costs import measure_case
from cyclecheck.scaling import Budget
from tests.host.sessions import BOTH_COUNTERS, build, exp_session, ones, replicated, run
from tests.torch_extra import need_torch


@pytest.fixture
def device(clock):
    return choose_device("host", "instructions")


def test_a_sweep_is_exact_and_says_where_it_came_from(device):
    counters = {"outer", "inner"}
    with Sweep(
        workloads.sin_chain, device=device, counters=counters, batches_per_step=[2, 4, 6]
    ) as sweep:
        outer = sweep.assert_linear(0.002).fit.counts
        inner = sweep.assert_scaling("constant", 0.002, counter="inner_ipu_0").fit.counts
    assert outer[0] == pytest.approx(2 * inner[0], rel=0.01)
    result = sweep.results()[0]
    assert len(result.rounds) <= 3
    assert not result.reference
    assert result.origin.unit == "instructions"
    assert set(result.origin.fingerprint) == {"architecture", "instruction_set", "clock"}
    assert {"onnxruntime", "valgrind", "libc"} <= set(result.origin.versions)


def test_an_own_session_gives_results_and_counts_one_replica(clock):
    popart.set_clock(clock)
    one = exp_session(3, **BOTH_COUNTERS)
    two = exp_session(3, ipus=2, **BOTH_COUNTERS, **replicated(2))
    x = np.arange(12, dtype=np.float32).reshape(3, 2, 2)
    np.testing.assert_allclose(run(two, {"x": x})["Exp:0"], np.exp(x), rtol=1e-6)
    run(one, {"x": x[:, 0].copy()})
    assert one.getCycleCount() == pytest.approx(two.getCycleCount(), rel=0.02)
    assert 0 < one.getCycleCount("inner_ipu_0") < one.getCycleCount()


def test_a_count_is_of_the_inputs_that_were_run(clock):
    popart.set_clock(clock)
    builder = popart.Builder()
    y = builder.aiOnnx.sin([builder.addInputTensor("DOUBLE", [4096], "x")])
    session, x = build(builder, [y], **BOTH_COUNTERS), np.zeros(4096)
    run(session, {"x": x})
    x[:] = 1e100  # whose sine takes far more work
    of_zeros = session.getCycleCount()
    run(session, {"x": x})
    assert session.getCycleCount() > 2 * of_zeros


@pytest.mark.parametrize("mode", list(popart.SyntheticDataMode)[:2])
@pytest.mark.parametrize("anchor", [("Final",), ("Sum",), ("EveryN", 2)])
def test_every_kind_of_step_counts_each_of_its_batches(clock, mode, anchor):
    popart.set_clock(clock)
    builder = popart.Builder()
    y = builder.aiOnnx.erf([builder.addInputTensor("FLOAT", [2**17], "x")])
    flow = {y: popart.AnchorReturnType(*anchor)}
    session = build(builder, flow, 4, syntheticDataMode=mode, **BOTH_COUNTERS)
    run(session, {"x": ones(4, 2**17)})
    assert session.getCycleCount() / session.getCycleCount("inner_ipu_0") == pytest.approx(4, 0.1)


def test_a_run_whose_count_is_not_read_never_reaches_valgrind(clock, monkeypatch):
    monkeypatch.setattr(clock.remote, "_call", lambda *_: pytest.fail("it was counted"))
    popart.set_clock(clock)
    assert run(exp_session(**BOTH_COUNTERS), {"x": ones(2)})["Exp:0"].all()


@pytest.mark.slow  # it imports PyTorch under Valgrind
def test_a_module_of_a_local_class_with_a_lambda_is_counted(device):
    torch = need_torch()

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer, self.activation = torch.nn.Linear(128, 128), lambda x: x.relu()

        def forward(self, x):
            return self.activation(self.layer(x))

    model = TorchModel(Net(), torch.ones(128, 128))
    with Sweep(model, device=device, batches_per_step=[2, 4, 6]) as sweep:
        counts = sweep.assert_linear(0.005).fit.counts
    with Session(model, device=device, batches_per_step=4) as again:
        assert again.run()["outer"] == pytest.approx(counts[1], rel=0.001)


@pytest.mark.slow
def test_a_users_module_is_counted_as_it_was_configured(clock, device, tmp_path, monkeypatch):
    torch = need_torch()
    (tmp_path / "configured.py").write_text(
        "import os, torch\n"
        "DEPTH = int(os.environ.get('DEPTH', 1))\n"
        "class Net(torch.nn.Linear):\n"
        "    def forward(self, x):\n"
        "        return [torch.nn.Linear.forward(self, x) for _ in range(DEPTH)]\n"
    )
    monkeypatch.setenv("DEPTH", "2")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(clock.remote, "_project", tmp_path)
    net = import_module("configured")
    model = TorchModel(net.Net(128, 128), torch.ones(128, 128))
    with Session(model, device=device) as session:
        two = session.run()["outer"]
    net.DEPTH = 8
    with Session(model, device=device) as session:
        assert session.run()["outer"] == pytest.approx(4 * two, 0.1)


def test_instructions_are_never_turned_into_time(device):
    need_torch()
    with pytest.raises(InputError, match="Instructions have no rate"):
        measure_case(None, device, 0.15, Budget(), mhz=1850)


@pytest.mark.slow
@pytest.mark.usefixtures("clock")
def test_the_gate_passes_the_same_code_and_catches_a_third_of_a_percent(project):
    tests = """
        @pytest.mark.cycle_threshold(0.001)
        @pytest.mark.parametrize("case", ["same", "changed"])
        def test_it(cycle_sweep, case):
            def sines(builder):
                return workloads.sin_chain(builder, depth=300 + ({more} and case == "changed"))

            cycle_sweep(sines, batches_per_step=[1, 2, 3]).assert_linear()
    """
    gated = ("--cycle-clock=instructions", "--cycle-baseline=last")
    project.write_tests(tests.format(more=False))
    assert project.pytest(*gated).ret == 0
    project.write_tests(tests.format(more=True))
    project.env.update(PYTHONHASHSEED="7", MALLOC_PERTURB_="1")
    result = project.pytest(*gated, "-n1")
    assert result.parseoutcomes() == {"passed": 1, "failed": 1}
    result.stdout.fnmatch_lines(["*changed* regressed +0.3*%*", "FAILED *changed*"])
    assert not list(project.state.glob("cyclecheck-callgrind-*"))
