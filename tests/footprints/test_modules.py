"""The memory of a PyTorch module on the host, and its list of weights."""

import platform
import random
from functools import partial

import numpy as np
import pytest

from cyclecheck import Session, Sweep
from cyclecheck.devices.choice import choose_device
from cyclecheck.errors import NoMemory
from cyclecheck.results.inventory import unpack
from cyclecheck.sources import torch_memory
from cyclecheck.workloads import TorchModel
from cyclecheck.workloads.submodules import weights_of_module
from tests.torch_extra import need_torch

torch = need_torch()
nn = torch.nn
on_host = partial(Session, device="host")


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))
        self.table, self.draws = None, []

    def forward(self, x):
        if self.table is None:
            self.table = torch.ones(1000)
        self.calls += 1
        self.draws.append((random.random(), np.random.rand(), torch.rand(()).item()))
        return x.add_(1) * 2


def listed(module):
    rows = unpack(weights_of_module(TorchModel(module)))
    return {row.name: (row.shapes, row.cost) for row in rows}


def test_a_sweep_over_batches_measures_one_batch_once_even_after_closing(monkeypatch):
    calls, measure = [], torch_memory.footprint_of_module
    monkeypatch.setattr(
        torch_memory, "footprint_of_module", lambda *a: calls.append(a) or measure(*a)
    )
    model = TorchModel(nn.Sequential(nn.Linear(4, 8), nn.ReLU()), torch.ones(16, 4))
    with Sweep(model, device="host", batches_per_step=[1, 2, 4]) as sweep:
        pass
    assert set(sweep.measure(counter="memory")["memory"]) == {160 + 2 * 512}
    assert len(calls) == 1
    assert list(sweep.results()[-1].origin.fingerprint) == ["cpu"]


def test_what_a_first_call_keeps_is_a_weight_and_nothing_of_the_users_changes():
    def random_states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    module, x, before = Stateful(), torch.zeros(64), random_states()
    with on_host(TorchModel(module, x)) as session:
        footprint = session.memory()
    assert footprint.weight_bytes == 4004
    assert 256 <= footprint.peak - 4004 < 300
    assert (module.table, module.draws, module.calls.item(), module.training) == (None, [], 0, True)
    assert random_states() == before
    assert not x.any()


def test_memory_that_comes_along_is_of_the_module_as_it_was_counted():
    model, device = TorchModel(nn.Linear(4, 4), torch.ones(4)), choose_device("host").with_memory()
    with Session(model, device=device) as first:
        first.run()
    model.module.bias = None
    with Session(model, device=device) as second:
        assert (second.memory().weight_bytes, first.memory().weight_bytes) == (64, 80)


def test_a_modules_own_error_fails_a_claim_and_spares_the_results():
    model, device = TorchModel(nn.Linear(4, 4), torch.ones(3)), choose_device("host").with_memory()
    with Session(model, device=device) as session:
        assert session.results() == []
        with pytest.raises(RuntimeError):
            session.assert_memory_at_most("1 MiB")


def test_a_module_that_takes_nothing_has_no_memory():
    model = TorchModel(nn.Identity(), torch.ones(3))
    with on_host(model) as session, pytest.raises(NoMemory, match="allocates nothing"):
        session.memory()


def test_tensors_that_memray_cannot_see_are_not_taken_for_none(monkeypatch):
    monkeypatch.setattr(torch_memory, "peak_of", lambda call: 0)
    torch_memory._check_tensors_are_seen.cache_clear()
    model = TorchModel(nn.Linear(4, 4), torch.ones(4))
    with on_host(model) as session, pytest.raises(NoMemory, match="an allocator of its own"):
        session.memory()


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the thresholds are glibc's")
def test_a_count_has_no_page_faults_that_a_reading_of_memory_would_end(project):
    result = project.script("""
        import resource, torch
        from cyclecheck import Session
        from cyclecheck.workloads import TorchModel
        session = Session(TorchModel(torch.nn.ReLU(), torch.ones(4)))
        def faults():
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            blocks = [bytearray(2**23) for _ in range(4)]
            return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
        assert min(faults() for _ in range(5)) < 10
    """)
    assert result.ret == 0


def test_weights_count_once_wherever_a_layer_keeps_them():
    module = nn.ModuleDict({"embed": nn.Embedding(8, 4), "head": nn.Linear(4, 8, bias=False)})
    module["head"].weight = module["embed"].weight
    module.turned = nn.Parameter(module["embed"].weight.t())
    module.register_buffer("mask", torch.ones(3, dtype=torch.bool).expand(5, 3), persistent=False)
    module.tables = {"sin": [torch.ones(2).half()]}
    module.tables["all"] = module.tables
    module.sparse = torch.eye(4).to_sparse()
    module["unused"] = nn.LazyLinear(3)
    assert listed(module) == {
        "turned": ("4x8", 128),
        "mask": ("5x3 bool", 3),
        "tables": ("2 float16", 4),
        "sparse": ("4", 16),
        "sparse#2": ("2x4 int64", 64),
    }


@pytest.mark.filterwarnings("ignore")
def test_quantized_weights_are_unpacked():
    module = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(8, 4)))
    assert sorted(listed(module).values()) == [("4", 16), ("4x8 qint8", 32)]
