"""Start-up: the markers, `--cycle-as-popart`, and the two objects that do the work."""

from __future__ import annotations

import sys

import pytest

from cyclecheck.plugin.options import read_settings
from cyclecheck.plugin.recorder import Recorder
from cyclecheck.plugin.runner import Runner
from cyclecheck.plugin.selection import MARKERS


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if getattr(early_config.known_args_namespace, "cycle_as_popart", False):
        _stand_in_for_popart()


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    settings = read_settings(config)
    if settings.as_popart:  # too late above, where a conftest loaded this plugin
        _stand_in_for_popart()
    runner = Runner(config, settings)
    config.pluginmanager.register(runner, Runner.NAME)
    if not hasattr(config, "workerinput"):  # xdist workers send their results to the controller
        config.pluginmanager.register(Recorder(config, settings, runner), "cyclecheck-recorder")


def _stand_in_for_popart() -> None:
    from cyclecheck import host

    sys.modules["popart"] = host
