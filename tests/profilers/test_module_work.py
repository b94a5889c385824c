"""The work of PyTorch modules. Each figure is also that of PyTorch's flop counter, halved."""

import pytest

from cyclecheck import TorchModel
from cyclecheck.profilers.module_work import operators_with_work

torch = pytest.importorskip("torch")
nn = torch.nn


def work_of(module, *shape, **keywords):
    rows = operators_with_work(TorchModel(module, torch.ones(shape), **keywords))
    return {row.name: (row.multiply_adds, row.bytes) for row in rows}


class Scores(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(8, 8, bias=False)

    def forward(self, x):
        return self.fc(self.fc(x)) @ x.T


class Fused(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(32, 4, batch_first=True)

    def forward(self, x):
        return self.attention(x, x, x, need_weights=False)[0]


@pytest.mark.parametrize(
    ("module", "shape", "expected"),
    [
        (nn.Conv2d(8, 16, 3, stride=2, groups=4), (2, 8, 9, 9), 9216),
        (nn.ConvTranspose1d(8, 16, 3, stride=2, groups=4), (2, 8, 9), 1728),
        (nn.LSTM(8, 16, 2, bidirectional=True), (5, 2, 8), 92160),
        (Fused(), (2, 8, 32), 73728),
        (nn.TransformerEncoderLayer(32, 4, 48, batch_first=True), (2, 8, 32), 122880),  # fused
        (nn.TransformerEncoderLayer(32, 4, 48), (2, 8, 32), 116736),
    ],
)
def test_multiply_adds(module, shape, expected):
    assert sum(each or 0 for each, _ in work_of(module, *shape).values()) == expected


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_module_has_the_work_of_its_own_forward_in_every_call(mode):
    module = Scores()
    module.forward = mode()(module.forward)
    assert work_of(module, 4, 8) == {
        "Scores": (4 * 8 * 4, 4 * (32 + 32 + 16)),
        "fc": (2 * 4 * 8 * 8, 2 * 4 * (32 + 64 + 32)),
    }


def test_an_embedding_reads_only_its_rows():
    (row,) = operators_with_work(TorchModel(nn.Embedding(1000, 8), torch.arange(4)))
    assert row.bytes == 4 * 8 + 2 * 4 * 32


def test_work_is_empty_in_training_and_if_the_cpu_cannot_run_the_module():
    module = nn.Linear(8, 8)
    optimizer = object.__new__(torch.optim.SGD)  # a real one imports PyTorch's compiler
    optimizer.param_groups = []
    assert work_of(module, 4, 8, optimizer=optimizer) == {"Linear": (None, None)}
    assert work_of(module, 4, 7) == {"Linear": (None, None)}
    assert "forward" not in vars(module)
