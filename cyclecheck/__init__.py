"""Hardware cycle-count profiling tests for Graphcore IPUs.

Names are imported on first use: pytest loads this package in every project that has it installed.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_HOMES = {
    "Budget": "scaling",
    "Config": "frameworks.config",
    "DeviceError": "errors",
    "Inconclusive": "errors",
    "InputError": "errors",
    "Model": "workloads",
    "Session": "measure.session",
    "Sweep": "measure.sweep",
    "TorchModel": "workloads",
    "Training": "workloads",
    "Tuning": "measure.tuning",
    "Verdict": "scaling",
    "check_scaling": "scaling",
    "find_changes": "scaling.changes",
    "load_history": "history.table",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from cyclecheck.errors import DeviceError as DeviceError
    from cyclecheck.errors import Inconclusive as Inconclusive
    from cyclecheck.errors import InputError as InputError
    from cyclecheck.frameworks.config import Config as Config
    from cyclecheck.history.table import load_history as load_history
    from cyclecheck.measure.session import Session as Session
    from cyclecheck.measure.sweep import Sweep as Sweep
    from cyclecheck.measure.tuning import Tuning as Tuning
    from cyclecheck.scaling import Budget as Budget
    from cyclecheck.scaling import Verdict as Verdict
    from cyclecheck.scaling import check_scaling as check_scaling
    from cyclecheck.scaling.changes import find_changes as find_changes
    from cyclecheck.workloads import Model as Model
    from cyclecheck.workloads import TorchModel as TorchModel
    from cyclecheck.workloads import Training as Training


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
