"""Patches and switches are found, sent, and made again in a PyTorch that lacks them."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path
from unittest import mock

import pytest

from cyclecheck import InputError, TorchModel
from cyclecheck.clocks.shipping import pickled
from cyclecheck.sources.torch_patches import find_patches, patched
from cyclecheck.sources.torch_switches import Switches
from tests.torch_extra import need_torch

torch = need_torch()
nn, functional = torch.nn, torch.nn.functional
X = torch.tensor([-1.0, 2.0])


def sent(value):
    return pickled(value, Path(__file__).parent)


def doubled(function):
    @wraps(function)
    def twice(*arguments, **keywords):
        return 2 * function(*arguments, **keywords)

    return twice


class Doubler:
    def __call__(self, x, inplace):
        return 2 * x


PATCHES = {
    "lambda": (functional, "relu", lambda x, inplace: -x),
    "wraps": (functional, "relu", doubled(functional.relu)),
    "wraps twice": (functional, "relu", doubled(doubled(functional.relu))),
    "decorated": (functional, "relu", torch.no_grad()(lambda x, inplace: -x)),
    "partial": (functional, "relu", partial(functional.leaky_relu, negative_slope=0.5)),
    "reads a switch": (functional, "relu", lambda x, inplace: x * torch.backends.mkldnn.enabled),
    "object": (functional, "relu", Doubler()),
    "another operator": (functional, "relu", functional.silu),
    "built-in": (torch, "relu", doubled(torch.relu)),
    "another built-in": (torch, "relu", torch.tanh),
    "method": (nn.ReLU, "forward", doubled(nn.ReLU.forward)),
    "another class's method": (nn.ReLU, "forward", nn.Tanh.forward),
    "inherited method": (nn.ReLU, "__call__", doubled(nn.Module.__call__)),
    "global of a module": (nn.modules.activation, "F", type("F", (), {"relu": Doubler()})),
}


@pytest.mark.parametrize(("owner", "name", "value"), PATCHES.values(), ids=list(PATCHES))
def test_a_patch_is_made_again_and_undone(monkeypatch, owner, name, value):
    module = nn.ReLU()
    with monkeypatch.context() as patching:
        patching.setattr(owner, name, value)
        expected, message = module(X).tolist(), sent(find_patches(module))
    with patched(pickle.loads(message)):
        assert module(X).tolist() == expected != [0, 2]
    assert module(X).tolist() == [0, 2]


def test_a_hook_on_every_module_is_a_patch():
    module = nn.ReLU()
    with nn.modules.module.register_module_forward_hook(lambda layer, x, y: -y):
        message = sent(find_patches(module))
    with patched(pickle.loads(message)):
        assert module(X).tolist() == [0, -2]


@pytest.mark.parametrize("value", [mock.Mock(), partial(lambda lock: None, threading.Lock())])
def test_a_patch_that_cannot_be_sent_is_refused_when_it_is_called(value):
    with mock.patch("torch.nn.functional.relu", value):
        message = sent(find_patches(nn.ReLU()))
    with patched(pickle.loads(message)):
        nn.Tanh()(X)
        with pytest.raises(
            InputError, match=r"patch of torch\.nn\.functional\.relu cannot be sent"
        ):
            nn.ReLU()(X)


def test_a_patch_that_the_module_holds_does_not_turn_into_the_original(monkeypatch):
    with monkeypatch.context() as patching:
        patching.setattr(functional, "relu", doubled(functional.relu))
        message = sent(functional.relu)
    assert pickle.loads(message)(X).tolist() == [0, 4]


def test_a_pool_that_the_module_holds_is_named():
    module = nn.ReLU()
    module.pool = ThreadPoolExecutor(1)
    with pytest.raises(InputError, match=r"holds a ThreadPoolExecutor.*other threads"):
        sent(TorchModel(module))


@contextmanager
def setting(setter, value, default):
    setter(value)
    try:
        yield
    finally:
        setter(default)


def attribute(owner, name, value):
    change = partial(setting, partial(setattr, owner, name), value, getattr(owner, name))
    return change, partial(getattr, owner, name)


backends = torch.backends
SWITCHES = {
    "dtype": (
        partial(setting, torch.set_default_dtype, torch.double, torch.float),
        torch.get_default_dtype,
    ),
    "precision": (
        partial(setting, torch.set_float32_matmul_precision, "medium", "highest"),
        torch.get_float32_matmul_precision,
    ),
    "deterministic": (
        partial(setting, torch.set_deterministic_debug_mode, 1, 0),
        torch.is_deterministic_algorithms_warn_only_enabled,
    ),
    "mkldnn": attribute(backends.mkldnn, "enabled", False),
    "mkldnn's precision": attribute(backends.mkldnn.conv, "fp32_precision", "bf16"),
    "fast path": (
        partial(setting, backends.mha.set_fastpath_enabled, False, True),
        backends.mha.get_fastpath_enabled,
    ),
    "attention": (
        partial(setting, backends.cuda.enable_flash_sdp, False, True),
        backends.cuda.flash_sdp_enabled,
    ),
    "autocast": (partial(torch.autocast, "cpu"), lambda: (X[None] @ X[:, None]).dtype),
    "inference mode": (torch.inference_mode, torch.is_inference_mode_enabled),
    "device": (partial(torch.device, "meta"), lambda: torch.ones(1).device),
}


@pytest.mark.parametrize(("change", "read"), SWITCHES.values(), ids=list(SWITCHES))
def test_a_switch_is_set_again_and_undone(change, read):
    with change():
        expected, message = read(), sent(Switches.current())
    before = Switches.current()
    with pickle.loads(message).applied():
        assert read() == expected
    assert read() != expected
    assert Switches.current() == before
