"""What the suites share."""

from functools import partial

import pytest

from cyclecheck import workloads


@pytest.fixture
def on_ipu(cycle_device):
    return cycle_device.kind == "ipu"


@pytest.fixture
def synthetic_tolerance(on_ipu):
    """With no host streams an IPU waits for nothing, so its counts can be held much tighter."""
    return 0.02 if on_ipu else 0.15


@pytest.fixture
def sin_chain(on_ipu):
    """PopART's own 100 sines of 200 x 200; on the host fewer, as short samples beat its noise."""
    return partial(workloads.sin_chain, size=200, depth=100) if on_ipu else workloads.sin_chain
