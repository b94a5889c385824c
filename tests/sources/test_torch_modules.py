"""Modules that are out of the ordinary: lazy, exported, or calling themselves."""

import pickle
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from cyclecheck import InputError, Session, TorchModel
from cyclecheck.clocks import Clock
from cyclecheck.clocks.shipping import pickled
from cyclecheck.profilers.modules import ModuleProbe
from cyclecheck.sources.torch_step import Surroundings, Work
from cyclecheck.workloads.lazy import initialized
from tests.torch_extra import need_torch

torch = need_torch()
nn, X = torch.nn, torch.ones(4, 8)


def measured(module):
    with Session(TorchModel(module, X), device="host") as session:
        assert session.run()["outer"] > 0
        return session.results()[0]


def test_lazy_layers_are_measured_as_what_they_become_and_stay_lazy():
    lazy = nn.Sequential(nn.LazyLinear(3), nn.LazyBatchNorm1d())
    state = torch.get_rng_state()
    origin = measured(lazy).origin
    assert torch.equal(torch.get_rng_state(), state)
    assert all(layer.has_uninitialized_params() for layer in lazy)
    plain = measured(nn.Sequential(nn.Linear(8, 3), nn.BatchNorm1d(3))).origin
    assert (origin.graph_digest, origin.inventory) == (plain.graph_digest, plain.inventory)


def test_a_lazy_layer_that_is_never_called_does_no_harm():
    module = nn.ReLU()
    module.spare = nn.LazyBatchNorm1d()
    measured(module)


def test_the_optimizer_of_a_lazy_module_follows_its_copy():
    module = nn.LazyLinear(3)
    model = initialized(TorchModel(module, X, torch.optim.SGD(module.parameters(), lr=1)))
    assert model.optimizer.param_groups[0]["params"][0] is model.module.weight
    assert model.module.weight.shape == (3, 8)


def test_the_copy_of_a_lazy_module_shares_the_users_other_objects():
    class Key:
        pass

    module, key = nn.LazyLinear(3), Key()
    module.table, module.lock = {key: 2}, threading.Lock()
    module.history = torch.ones(1, requires_grad=True) * 2
    twin = initialized(TorchModel(module, X)).module
    assert (twin.table[key], twin.lock) == (2, module.lock)


@pytest.fixture(scope="module")
def program():
    return torch.export.export(nn.Sequential(nn.Linear(8, 3), nn.GELU()), (X,))


@pytest.mark.filterwarnings("ignore:.*LeafSpec:FutureWarning")
@pytest.mark.parametrize("inside", [lambda module: module, nn.Sequential], ids=["alone", "inside"])
def test_an_exported_module_is_measured_and_can_be_sent(program, inside):
    module = inside(program.module())
    measured(module)
    with pytest.raises(NotImplementedError):
        module.eval()
    model = TorchModel(module, X)
    twin = pickle.loads(pickled(Work.of(model, Surroundings.of(model)), Path.cwd())).module
    assert torch.equal(twin(X), module(X))
    assert dict(twin.named_modules()).keys() == dict(module.named_modules()).keys()


def test_an_exported_program_is_asked_for_its_module(program):
    with pytest.raises(InputError, match=r"Pass the program's module\(\)"):
        TorchModel(program, X)


class Costs(nn.Module):
    def __init__(self, ticks, cost):
        super().__init__()
        self.ticks, self.cost = ticks, cost

    def forward(self, fails=False):
        self.ticks.append(self.cost)
        if fails:
            raise ValueError


class Recursive(nn.Module):
    def __init__(self, ticks):
        super().__init__()
        self.own, self.large, self.small = ticks.append, Costs(ticks, 100), Costs(ticks, 10)

    def forward(self, depth):
        self.own(1)
        if depth:
            self.large()
            self(depth - 1)
        else:
            with suppress(ValueError):
                self.small(fails=True)


def test_a_module_that_calls_itself_keeps_its_profile():
    ticks = []
    clock = Clock("ticks", "ns", lambda: sum(ticks))
    probe = ModuleProbe(TorchModel(Recursive(ticks), (2,)), clock)
    probe.sample()
    profile = probe.finish().lowest()
    assert [row.cost for row in profile.rows()] == [3, 200, 10, 0]
