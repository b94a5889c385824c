"""Profiles through the double of PopTorch. They share one run, as torch is slow to start."""

import pytest

pytestmark = pytest.mark.usefixtures("no_plots")

MODULE = """
    import poptorch, torch
    from torch import nn
    from cyclecheck import TorchModel
    from cyclecheck.errors import DeviceError
    from cyclecheck.profilers.ipu import module_probe

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList(nn.Sequential(nn.Linear(64, 64)) for _ in range(2))
            self.heads = nn.ModuleDict({"cs_a": nn.Linear(64, 64)})

        def forward(self, x):
            with poptorch.NameScope("mine"):
                for layer in self.layers:
                    x = layer(x)
            return self.heads["cs_a"](x).sin()

    def net(trained=False):
        module = Net()
        optimizer = torch.optim.SGD(module.parameters(), 0.1) if trained else None
        return TorchModel(module, torch.ones(4, 64), optimizer)

    def hooks(model):
        return [m for m in model.module.modules() if m._forward_hooks or m._forward_pre_hooks]
"""

TESTS = """
    @pytest.mark.parametrize("trained", [False, True])
    def test_each_submodule_has_its_own_cycles(cycle_session, trained):
        model = net(trained)
        session = cycle_session(model)
        before = session.run()
        counts = session.profile().set_index("name")["count"]
        working = ["Net", "layers/0/0", "layers/1/0", "heads/cs_a"]
        others = ["(optimizer)", "(unattributed)"] if trained else ["(unattributed)"]
        assert set(counts[counts > 0].index) == {*working, *others}
        assert counts[working].nunique() == 1
        assert (hooks(model), session.run()) == ([], before)

    def test_the_callers_error_is_its_own(cycle_device):
        with pytest.raises(poptorch.Error, match="^Out of memory$"):
            with module_probe(net(), Config(), cycle_device, "net"):
                raise poptorch.Error("Out of memory")

    @pytest.mark.parametrize(
        ("error", "raised", "words"),
        [
            (poptorch.Error("Out of memory on tile 0"), DeviceError, "without outlining.*tile 0"),
            (poptorch.UnrecoverableError("A link is down"), poptorch.Error, "^A link is down$"),
        ],
    )
    def test_only_a_misfit_is_blamed_on_outlining(cycle_session, monkeypatch, error, raised, words):
        def fail(*arguments):
            raise error

        model = net()
        session = cycle_session(model)
        before = session.run()
        monkeypatch.setattr(poptorch.PoplarExecutor, "compile", fail)
        with pytest.raises(raised, match=words):
            session.profile()
        assert (hooks(model), session.run()) == ([], before)

    def test_modules_that_share_layers_take_turns(cycle_session):
        model = net()
        part = TorchModel(nn.Sequential(nn.Tanh(), model.module.layers[1]), model.inputs)
        whole, other = cycle_session(model), cycle_session(part)
        before = whole.run(), other.run()
        for new, old in [(whole, other), (other, whole)]:
            alone = new.profile().set_index("name")["count"]
            assert new.profile(against=old).set_index("name")["count"][alone.index].equals(alone)
        assert (whole.run(), other.run()) == before

    def test_the_marks_return_for_a_second_compile(cycle_device, monkeypatch):
        model, marked = net(), []
        compile = poptorch.PoplarExecutor.compile
        with module_probe(model, Config(), cycle_device, "net") as probe:
            assert not hooks(model)
            monkeypatch.setattr(
                poptorch.PoplarExecutor,
                "compile",
                lambda *call: (marked.append(bool(hooks(model))), compile(*call)),
            )
            faults = iter([False, True])  # after a run, so that detaching fails too
            monkeypatch.setattr("ipu_machine.run_faults", lambda: next(faults, False))
            probe.sample()
            assert (marked, hooks(model)) == ([True], [])
            assert probe.finish().lowest().rows()[3].cost > 0

    def test_poptorch_tells_the_depth_of_its_pipeline(cycle_session):
        module = nn.Sequential(nn.Conv1d(1, 1, 1), nn.Tanh())
        module[1].ipu_id = 1
        model = TorchModel(module, torch.ones(1, 1, 8))
        session = cycle_session(model, pipelining=True, batches_per_step=40)
        names = set(session.profile().name)
        assert {"(biases of convolutions)", "(copies between IPUs)"} < names
        assert session.results()[0].profiles[0].step == 2
"""


def test_profiles_of_modules(project):
    pytest.importorskip("torch")
    project.enable_sdk(ipus=2).write_tests(MODULE + TESTS)
    project.pytest("--cycle-device=ipu").assert_outcomes(passed=8)
