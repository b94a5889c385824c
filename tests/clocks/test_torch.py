"""PyTorch under the real Callgrind. The tests share one counting process."""

from threading import Thread

import pytest

from cyclecheck import InputError, Session, TorchModel
from cyclecheck.devices.choice import choose_device
from tests.torch_extra import need_torch

torch = need_torch()
X = torch.ones(64, 64)

# Whichever runs first imports PyTorch under Valgrind.
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("clock")]


def session_of(module, inputs=X, **settings):
    device = choose_device("host", "instructions")
    return Session(TorchModel(module, inputs), device=device, **settings)


def count(module, inputs=X, **settings):
    with session_of(module, inputs, **settings) as session:
        return session.run()["outer"]


class Batch(dict):
    __getattr__ = dict.__getitem__


class Decodes(torch.nn.Module):
    def forward(self, batch):
        batch["keys_so_far"] = torch.cat([batch.keys_so_far, batch.x])
        return batch.x @ batch.keys_so_far.T


def test_every_batch_of_a_decoder_costs_the_same():
    inputs = (Batch(x=X, keys_so_far=X),)
    one, eight = (count(Decodes(), inputs, batches_per_step=n) for n in (1, 8))
    assert eight == pytest.approx(8 * one, rel=0.01)


class Delegates(torch.nn.Module):
    def forward(self, x):
        (thread := Thread(target=x.relu)).start()
        thread.join()


def test_work_on_another_thread_is_refused():
    with pytest.raises(InputError, match="Delegates does work on other threads"):
        count(Delegates())


def test_a_patch_is_counted_for_as_long_as_it_lasts(monkeypatch):
    gelu = torch.nn.functional.gelu
    with session_of(torch.nn.GELU()) as session:
        before = session.run()["outer"]
        with monkeypatch.context() as patching:
            tenfold = lambda x, approximate: [gelu(x) for _ in range(10)]  # noqa: E731
            patching.setattr(torch.nn.functional, "gelu", tenfold)
            assert session.run()["outer"] > 5 * before
    assert count(torch.nn.GELU()) == pytest.approx(before, rel=0.01)


def test_an_exported_module_costs_about_what_its_source_does():
    module = torch.nn.Linear(64, 4096)
    exported = torch.export.export(module, (X,)).module()
    assert count(exported) == pytest.approx(count(module), rel=0.1)


class Allocates(torch.nn.Module):
    def forward(self):
        return torch.ones(100_000)


def test_a_switch_is_counted():
    single = count(Allocates(), ())
    torch.set_default_dtype(torch.double)
    try:
        assert count(Allocates(), ()) > 1.3 * single
    finally:
        torch.set_default_dtype(torch.float)
