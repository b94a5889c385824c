"""The fixtures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable

import pytest

from cyclecheck.plugin.hooks import start

if TYPE_CHECKING:
    from cyclecheck.devices.device import Device
    from cyclecheck.measure.session import Session
    from cyclecheck.measure.sweep import Sweep
    from cyclecheck.measure.tuning import Tuning
    from cyclecheck.scaling import Verdict


@pytest.fixture(scope="session")
def cycle_device(request: pytest.FixtureRequest) -> Device:
    """The device of this run: `.kind` is "ipu" or "host", and `.popart` is its PopART module."""
    return start(request.config).device()


@pytest.fixture
def cycle_session(request: pytest.FixtureRequest) -> Callable[..., Session]:
    """`cycle_session(workload, config, name=None, **values)` compiles an instrumented session."""
    return start(request.config).measurements(request).session


@pytest.fixture
def cycle_sweep(request: pytest.FixtureRequest) -> Callable[..., Sweep]:
    """`cycle_sweep(workload, config, name=None, parameter=[...])` compiles one for each point."""
    return start(request.config).measurements(request).sweep


@pytest.fixture
def cycle_tune(request: pytest.FixtureRequest) -> Callable[..., Tuning]:
    """`cycle_tune(workload, config, space={name: [...]})` finds the best settings that fit."""
    return start(request.config).measurements(request).tune


@pytest.fixture
def cycle_record(request: pytest.FixtureRequest) -> Callable[..., Verdict]:
    """`cycle_record(verdict, name=, parameter=, unit=)` stores a verdict of `check_scaling`."""
    return start(request.config).measurements(request).record
