"""PyTorch modules: for real on the host, and against the double of poptorch."""

import sys
from collections import namedtuple
from functools import partial

import pytest

from cyclecheck import Budget, Config, InputError, Session, Sweep
from cyclecheck.clocks import Clock
from cyclecheck.errors import Unsuited
from cyclecheck.workloads import TorchModel
from tests.torch_extra import need_torch

torch = need_torch()
on_host = partial(Session, device="host")


class Spy(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.calls = torch.nn.BatchNorm1d(4), []

    def forward(self, x, scale=1):
        state = torch.get_num_threads(), torch.is_grad_enabled(), self.norm.training
        self.calls.append((*state, tuple(x.shape), scale, float(torch.rand(()))))
        return self.norm(x.add_(1)) * scale


def linear(width=8):
    return TorchModel(torch.nn.Linear(width, width), torch.ones(width, width))


def test_each_batch_is_a_real_call_on_one_thread_and_nothing_of_the_users_changes():
    spy, x, threads = Spy(), torch.zeros(2, 4), torch.get_num_threads()
    torch.set_num_threads(2)
    random_state = torch.get_rng_state()
    try:
        model = TorchModel(spy, {"x": x, "scale": 3})
        with on_host(model, batches_per_step=5, replicas=2, seed=1) as session:
            assert session.run()["outer"] == session.read() > 0
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert len(spy.calls) == 5 * 2 * 9  # batches, with a warm-up, for each sample
    assert {call[:-1] for call in spy.calls} == {(1, False, False, (2, 4), 3)}
    assert spy.calls[0][-1] == float(torch.rand((), generator=torch.Generator().manual_seed(1)))
    assert spy.norm.training
    assert not x.any()
    assert torch.equal(torch.get_rng_state(), random_state)


def test_the_counted_step_is_the_second(monkeypatch):
    spy = Spy()
    clock = Clock("ticks", "ns", lambda: len(spy.calls) ** 2)
    monkeypatch.setattr("cyclecheck.sources.torch_host.open_clock", lambda name: clock)
    with on_host(TorchModel(spy, torch.zeros(2, 4)), batches_per_step=3) as session:
        assert session._source.sample() == {"outer": 6**2 - 3**2}


def test_a_function_may_make_the_module_for_each_point():
    with Sweep(linear, device="host", width=[8, 128, 512]) as sweep:
        counts = sweep.judge(budget=Budget(samples=15)).fit.counts
    (series,) = sweep.results()
    assert counts[2] > 5 * counts[0]
    assert (series.subject.workload, series.subject.framework) == ("linear", "poptorch")
    assert (series.origin.device, series.origin.versions["torch"]) == ("host", torch.__version__)


def test_batches_are_laid_end_to_end_through_any_nesting():
    pair = namedtuple("pair", "ids extra")(torch.ones(2, 3), [torch.ones(1), None])
    (made,), named = TorchModel(Spy(), (pair,)).arguments(4)
    assert (made.ids.shape, made.extra[0].shape, made.extra[1], named) == ((8, 3), (4,), None, {})
    with pytest.raises(InputError, match=r"Give it the shape \[1\]"):
        TorchModel(Spy(), torch.tensor(1.0)).arguments(4)


@pytest.mark.parametrize(
    "settings", [{"patterns": "all"}, {"poptorch": {"_Popart.setPatterns": {"InPlace": False}}}]
)
def test_patterns_that_inference_would_ignore_are_refused(settings):
    with pytest.raises(InputError, match="training only"):
        on_host(TorchModel(Spy(), ()), Config(**settings))


def training():
    spy = Spy()
    return TorchModel(spy, (), torch.optim.SGD(spy.parameters(), lr=1))


def test_training_skips_on_the_host():
    with pytest.raises(Unsuited, match="training needs an IPU"):
        on_host(training())


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        (lambda: on_host(Spy()), r"Wrap it: TorchModel\(module, inputs\)"),
        (lambda: on_host(lambda: Spy()), "Spy needs example inputs"),
        (lambda: on_host(lambda: (Spy(), torch.ones(1))), "Spy needs example inputs"),
        (lambda: on_host(training(), synthetic_data="zeros"), "Leave synthetic_data out"),
        (lambda: TorchModel(Spy, ()), "takes a torch.nn.Module, not type"),
        (lambda: TorchModel(Spy(), torch.ones(1).numpy()), "not ndarray"),
        (lambda: TorchModel(Spy(), (), "sgd"), "from torch.optim"),
        (lambda: TorchModel(Spy(), (), torch.optim.SGD(Spy().parameters(), 1)), "Spy does not"),
        (lambda: on_host(linear(), Config(counters={"inner"})), "reads only the outer one"),
        (lambda: on_host(linear(), gradient_accumulation=2), "has no optimizer"),
        (lambda: on_host(linear()).popart, "has no PopART session"),
    ],
)
def test_a_mistake_is_named(mistake, reason):
    with pytest.raises(InputError, match=reason):
        mistake()


def test_without_torch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="the torch extra"):
        TorchModel(object())


ON_TWO_IPUS = """
    import itertools, threading
    import ipu_machine, poptorch, torch
    from cyclecheck import Session
    from cyclecheck.errors import TooFewIpus, Unsuited
    from cyclecheck.devices.ipu import OfflineIpu
    from cyclecheck.workloads import TorchModel

    def linear(ipu_id=0, trained=False):
        layer = torch.nn.Linear(8, 8)
        layer.ipu_id = ipu_id
        optimizer = torch.optim.SGD(layer.parameters(), lr=0.1) if trained else None
        return TorchModel(layer, torch.ones(3, 8), optimizer)

    def compiles():
        return (ipu_machine.STATE / "events.jsonl").read_text().count('"compile"')

    @pytest.fixture(autouse=True)
    def everything_is_released():
        yield
        assert not any(map(ipu_machine.is_ours, range(2)))

    def test_points_take_turns_with_each_other_and_with_popart(cycle_session, cycle_sweep):
        neighbour = cycle_session(workloads.matmul, replicas=2)
        before, compiled = neighbour.run(), compiles()
        config = Config(replicas=2, profile_dir="profiles")
        sweep = cycle_sweep(linear(), config, batches_per_step=[1, 2, 4], name="turns")
        assert sweep.assert_linear(0.01).overhead == pytest.approx(500)
        assert (neighbour.run(), compiles()) == (before, compiled + 3)

    def test_training(cycle_sweep):
        state = torch.get_rng_state()
        with torch.random.fork_rng():
            model = linear(trained=True)
        sweep = cycle_sweep(model, seed=3, batches_per_step=3, gradient_accumulation=[1, 2, 4])
        sweep.assert_linear(0.01)
        assert torch.equal(torch.get_rng_state(), state)

    def test_absent(cycle_session):
        for model, replicas in [(linear(), 4), (linear(ipu_id=3), 1)]:
            with pytest.raises(TooFewIpus, match="needs 4 IPUs.*has 2"):
                cycle_session(model, replicas=replicas)

    def test_busy(cycle_session):
        session, compiled = cycle_session(linear()), compiles()
        threading.Timer(0.3, ipu_machine.unlock, [ipu_machine.lock([0, 1])]).start()
        session.run()
        assert compiles() == compiled

    def test_another_process_is_quicker(cycle_session, monkeypatch):
        session, attach = cycle_session(linear()), poptorch.PoplarExecutor.attachToDevice

        def beaten(executor):
            monkeypatch.undo()
            taken = ipu_machine.lock([0, 1])
            try:
                attach(executor)
            finally:
                ipu_machine.unlock(taken)

        before = session.run()
        monkeypatch.setattr(poptorch.PoplarExecutor, "attachToDevice", beaten)
        assert session.run() == before

    @pytest.mark.parametrize("faults", [[True], [False, True]])
    def test_one_fault(cycle_session, monkeypatch, faults):
        session = cycle_session(linear(), name="faulted")
        runs = itertools.chain(faults, itertools.repeat(False))
        monkeypatch.setattr(ipu_machine, "run_faults", runs.__next__)
        assert session.run()["outer"] < 10**9

    def test_a_second_fault(cycle_session, monkeypatch):
        monkeypatch.setattr(ipu_machine, "run_faults", iter([True, True]).__next__)
        with pytest.raises(poptorch.RecoverableError):
            cycle_session(linear()).run()

    def test_the_cache_tells_constants_apart_and_not_weights(cycle_session):
        class Looped(torch.nn.Linear):
            def forward(self, x):
                return poptorch.for_loop(self.repeats, super().forward, [x])

        def count(repeats):
            module = Looped(4, 4)
            module.repeats = repeats
            model = TorchModel(module, torch.ones(1, 4))
            return cycle_session(model, cache_dir="cache", name=f"{next(names)}").run()["outer"]

        compiled, names = compiles(), itertools.count()
        assert count(2) == count(2) < count(3)
        assert compiles() == compiled + 2

    def test_offline():
        for workload in (linear(), linear):
            with pytest.raises(Unsuited, match="not compiled"):
                Session(workload, device=OfflineIpu("ipu2", gateway_mode=False))
"""


def test_on_an_ipu(project):
    project.enable_sdk(ipus=2).write_tests(ON_TWO_IPUS)
    project.pytest("--cycle-device=ipu", "--cycle-wait=60").assert_outcomes(passed=10)
    assert len(project.events("attach")) == len(project.events("detach"))
    assert len(list(project.path.glob("profiles/*/profile.pop"))) == 3
    results = {result.subject.label: result.origin for result in project.runs()[0].results}
    assert (results["turns"].unit, results["turns"].machine["clock_mhz"]) == ("ipu-cycles", 1850)
    assert "asked for IPU_RESET" in results["faulted"].notes[0]
