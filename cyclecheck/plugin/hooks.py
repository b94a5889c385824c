"""Start-up: the markers, `--cycle-as-popart`, and when to load the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generator

import pytest

from cyclecheck.plugin.options import (
    is_configured,
    is_requested,
    selects_ours,
    with_outside_paths_joined,
)
from cyclecheck.plugin.selection import MARKERS, SET_ASIDE, is_ours

if TYPE_CHECKING:
    from cyclecheck.plugin.runner import Runner


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    given = early_config.known_args_namespace
    device = given.cycle_device or early_config.getini("cycle_device")
    if given.cycle_as_popart:
        _stand_in_for_popart()
    elif device == "ipu" or selects_ours(given.markexpr):
        from cyclecheck.sdk import import_popart_first

        import_popart_first()


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Start again if pytest took the value of one of our options for a test.

    It looks for its ini file and root beside the tests before it knows our options, so
    `--cycle-dir /elsewhere` would cost the run its settings and every series its key.
    """
    invocation = config.invocation_params
    arguments = list(map(str, invocation.args))
    joined = with_outside_paths_joined(arguments, invocation.dir)
    if joined == arguments or hasattr(config, "workerinput"):
        return None
    return pytest.main(joined, list(invocation.plugins or ()))


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    if config.getoption("cycle_as_popart"):  # too late above, where a conftest loaded this plugin
        _stand_in_for_popart()
    controls_workers = config.getoption("tx", None)  # and so will collect nothing itself
    if is_requested(config) or is_configured(config) or controls_workers:
        start(config)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, Any, None]:
    yield  # to every conftest that adds markers
    if any(map(is_ours, items)):
        start(config)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, Any, None]:
    """Here, since a test needs no marker or fixture of ours to make a Sweep of its own."""
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(SET_ASIDE):
        start(item.config).set_aside(item, report, call.excinfo.value)


def start(config: pytest.Config) -> Runner:
    """Load the machinery, once, at the first sign that the run may need it."""
    from cyclecheck.plugin.recorder import Recorder
    from cyclecheck.plugin.runner import Runner
    from cyclecheck.plugin.settings import read_settings

    runner = config.pluginmanager.get_plugin("cyclecheck-runner")
    if not isinstance(runner, Runner):
        settings = read_settings(config)
        runner = Runner(config, settings)
        config.pluginmanager.register(runner, "cyclecheck-runner")
        if not hasattr(config, "workerinput"):  # xdist workers send their results to the controller
            config.pluginmanager.register(Recorder(config, settings, runner), "cyclecheck-recorder")
    return runner


def _stand_in_for_popart() -> None:
    from cyclecheck.host.stand_in import stand_in_for_popart

    stand_in_for_popart()
