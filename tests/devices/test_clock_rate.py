import os
import sys
from types import SimpleNamespace

import pytest

from cyclecheck.devices.clock_rate import attached_mhz


@pytest.mark.parametrize(
    ("clocks", "expected"),
    [
        (["1500MHz"], 1500),
        (["20MHz"], None),
        (["0MHz"], None),
        (["1850000000MHz"], None),
        (["20MHz", "1500MHz"], 1500),
    ],
)
def test_only_the_rate_of_an_ipu_at_work_is_taken(monkeypatch, clocks, expected):
    devices = [{"clock": text, "user process id": str(os.getpid())} for text in clocks]
    inventory = SimpleNamespace(gcipuinfo=lambda: SimpleNamespace(getDevices=lambda: devices))
    monkeypatch.setitem(sys.modules, "gcipuinfo", inventory)
    assert attached_mhz() == expected
