"""The doubles of poptorch, tensorflow and popdist, in this process. PopART is the host runtime."""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType

import pytest

from cyclecheck import sdk
from tests.conftest import DOUBLES

PACKAGES = ("poptorch", "popdist", "tensorflow")
VARIABLES = ("POPLAR_", "POPART_", "POPXL_", "POPTORCH_", "TF_POPLAR_", "PVTI_")


@pytest.fixture(autouse=True)
def sdks(monkeypatch):
    """By file, as their folder on the path would bring the double of popart too."""
    for name in [name for name in os.environ if name.startswith(VARIABLES)]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(sdk, "signs", list)
    # These tests run no model, so they need neither the executors nor torch.
    monkeypatch.setitem(sys.modules, "poptorch.execution", ModuleType("poptorch.execution"))
    before = set(sys.modules)
    for name in PACKAGES:
        spec = spec_from_file_location(name, DOUBLES / name / "__init__.py")
        monkeypatch.setitem(sys.modules, name, module_from_spec(spec))
        spec.loader.exec_module(sys.modules[name])
    yield
    for name in set(sys.modules) - before:
        if name.startswith(tuple(f"{package}." for package in PACKAGES)):
            del sys.modules[name]


def backend(config):
    """What PopTorch would hand to its compiler for inference."""
    options = config.to_poptorch()
    if options.defaultOutputMode():
        options.outputMode(sys.modules["poptorch"].OutputMode.All)
    return options.toDict()


def ipu_settings(config):
    """Every attribute of the IPUConfig by dotted name, with enums as names."""
    ipu_config = config.to_tensorflow()
    ipu_config.configure_ipu_system()
    return {name: getattr(value, "name", value) for name, value in ipu_config.to_dict().items()}
