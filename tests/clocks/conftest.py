"""Tests that count skip without Valgrind, unless CYCLECHECK_NEED_VALGRIND says that it is there."""

import os

import pytest

from cyclecheck import host
from cyclecheck.clocks import open_clock
from cyclecheck.errors import DeviceError


@pytest.fixture
def clock():
    try:
        yield open_clock("instructions")
    except DeviceError as error:
        if os.environ.get("CYCLECHECK_NEED_VALGRIND"):
            raise
        pytest.skip(str(error))
    host.set_clock(None)
