import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cyclecheck import DeviceError
from cyclecheck.devices import waiting


@pytest.fixture(autouse=True)
def _own_queue(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(waiting, "_POLL_SECONDS", 0.005)


@pytest.fixture
def wide_waiter():
    """Someone waits for four IPUs, and gets them once the event is set."""
    free, queued, tries = threading.Event(), threading.Event(), []

    def attempt():
        tries.append(1)
        if len(tries) > 1:
            queued.set()
        return free.is_set()

    with ThreadPoolExecutor() as pool:
        pool.submit(waiting.wait_for, attempt, 4, 600)
        queued.wait()
        yield free
        free.set()


def test_a_small_request_stands_back_until_a_large_one_is_served(wide_waiter):
    threading.Timer(0.2, wide_waiter.set).start()
    assert waiting.wait_for(lambda: [wide_waiter.is_set()], 1, 600) == [True]


def test_it_does_not_stand_back_for_ever(wide_waiter):
    assert waiting.wait_for(lambda: "device", 1, 0.2) == "device"


def test_waiting_ends_with_the_cure():
    with pytest.raises(DeviceError, match=r"2 IPU.*--cycle-wait"):
        waiting.wait_for(lambda: None, 2, 0)
