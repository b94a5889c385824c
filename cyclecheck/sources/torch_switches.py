"""PyTorch's switches that choose a kernel on the CPU, to be set alike in the counting process."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from typing import Any, Iterator, NamedTuple

from cyclecheck.workloads.pytorch import import_torch


class _Switch(NamedTuple):
    """Two functions, by their paths in `torch`, and the arguments that both take first."""

    getter: str
    setter: str
    which: tuple[str, ...] = ()

    def get(self) -> Any:
        return attrgetter(self.getter)(import_torch())(*self.which)

    def set(self, value: Any) -> None:
        attrgetter(self.setter)(import_torch())(*self.which, value)


def _native(name: str) -> _Switch:
    """A switch of `torch.backends` that has no public pair of functions."""
    return _Switch(f"_C._get_{name}", f"_C._set_{name}")


def _precision(*which: str) -> _Switch:
    return _Switch("_C._get_fp32_precision_getter", "_C._set_fp32_precision_setter", which)


# A switch comes before those that it also sets.
_SWITCHES = (
    _Switch("get_default_dtype", "set_default_dtype"),
    _Switch("get_float32_matmul_precision", "set_float32_matmul_precision"),
    _precision("generic", "all"),
    *(_precision("mkldnn", operator) for operator in ("all", "matmul", "conv", "rnn")),
    _Switch("get_deterministic_debug_mode", "set_deterministic_debug_mode"),
    _native("deterministic_fill_uninitialized_memory"),
    _native("mkldnn_enabled"),
    _native("mkldnn_deterministic"),
    _native("nnpack_enabled"),
    _native("cpu_allow_fp16_reduced_precision_reduction"),
    _Switch("_C._get_qengine", "_C._set_qengine"),
    _Switch("backends.mha.get_fastpath_enabled", "backends.mha.set_fastpath_enabled"),
    _Switch("backends.opt_einsum._get_enabled", "backends.opt_einsum._set_enabled"),
    _Switch("backends.opt_einsum._get_strategy", "backends.opt_einsum._set_strategy"),
    # Despite their names, these choose the CPU's attention too.
    _Switch("backends.cuda.flash_sdp_enabled", "backends.cuda.enable_flash_sdp"),
    _Switch("backends.cuda.math_sdp_enabled", "backends.cuda.enable_math_sdp"),
    _native("math_sdp_allow_fp16_bf16_reduction"),
    _Switch("is_anomaly_enabled", "set_anomaly_enabled"),
    _Switch("is_autocast_enabled", "set_autocast_enabled", ("cpu",)),
    _Switch("get_autocast_dtype", "set_autocast_dtype", ("cpu",)),
    _Switch("is_autocast_cache_enabled", "set_autocast_cache_enabled"),
    _Switch("_C._check_sparse_tensor_invariants", "_C._set_check_sparse_tensor_invariants"),
)


@dataclass(frozen=True)
class Switches:
    """How they stand on this thread."""

    values: dict[_Switch, Any]
    inference_mode: bool
    modes: list[Any]
    """What intercepts every operator, as `set_default_device` or a `TorchDispatchMode` does."""

    @classmethod
    def current(cls) -> Switches:
        torch, values = import_torch(), {}
        for switch in _SWITCHES:
            # An older PyTorch lacks some. A newer hides the old precision once the new is set.
            with suppress(AttributeError, TypeError, RuntimeError):
                values[switch] = switch.get()
        dispatch = import_module("torch.utils._python_dispatch")
        modes = [
            *torch.overrides._get_current_function_mode_stack(),
            *dispatch._get_current_dispatch_mode_stack(),
        ]
        return cls(values, torch.is_inference_mode_enabled(), modes)

    @contextmanager
    def applied(self) -> Iterator[None]:
        torch, before = import_torch(), self.current()
        with ExitStack() as restore:
            restore.callback(torch.clear_autocast_cache)
            restore.callback(before._set)
            self._set()
            if self.inference_mode:
                restore.enter_context(torch.inference_mode())
            for mode in self.modes:
                restore.enter_context(mode)
            yield

    def _set(self) -> None:
        for switch, value in self.values.items():
            with suppress(RuntimeError):  # the old precision, again
                if switch.get() == value:
                    continue
            switch.set(value)
