import pytest

import cyclecheck.host as popart


@pytest.fixture(autouse=True)
def _best_clock():
    """The choice of clock outlives a test."""
    popart.set_clock(None)
    yield
    popart.set_clock(None)
