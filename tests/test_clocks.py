import errno
import os
import platform
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cyclecheck import clocks
from cyclecheck.clocks import cpu
from cyclecheck.errors import DeviceError

UNITS = {"pmu": "cpu-cycles", "tsc": "tsc-cycles", "cpu-time": "ns"}


@pytest.fixture(params=clocks.NATIVE)
def clock(request):
    try:
        return clocks.open_clock(request.param)
    except DeviceError as error:
        pytest.skip(str(error))


@pytest.fixture
def readings(monkeypatch):
    """Stand in for the kernel: what is written here is what the next perf event reads."""
    source, sink = os.pipe()
    monkeypatch.setattr(cpu, "_perf_event_open", lambda *_: os.dup(source))
    monkeypatch.setattr(cpu, "_EVENT_SOURCES", Path("no-such-folder"))
    yield lambda *rows: os.write(sink, b"".join(cpu._READING.pack(*row) for row in rows))
    os.close(source)
    os.close(sink)


def count(clock, action):
    start = clock.read()
    action()
    return clock.read() - start


def work():
    """Keep this thread's core busy for 50 ms, however long that takes."""
    end = time.thread_time() + 0.05
    while time.thread_time() < end:
        sum(range(1000))


def test_a_clock_counts_work_and_not_waiting(clock):
    assert clock.unit == UNITS[clock.name]
    assert count(clock, work) > 5 * count(clock, lambda: time.sleep(0.05))


def test_each_thread_counts_only_itself(clock):
    with ThreadPoolExecutor(1) as pool:
        start = clock.read()
        theirs = pool.submit(count, clock, work).result()
        assert theirs > 5 * (clock.read() - start)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_counts_itself_and_not_its_waiting_parent(clock):
    expected = count(clock, work)
    child = os.fork()
    if not child:
        counted = False
        try:
            counted = count(clock, work) > expected / 5
        finally:
            os._exit(0 if counted else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.skipif(platform.system() != "Linux", reason="needs /proc")
def test_threads_leave_no_descriptors_open(clock):
    before = len(list(Path("/proc/self/fd").iterdir()))
    for _ in range(20):
        thread = threading.Thread(target=clock.read)
        thread.start()
        thread.join()
    assert len(list(Path("/proc/self/fd").iterdir())) < before + 5


def test_auto_prefers_cpu_cycles(readings):
    readings((1, 5, 5), (2, 6, 6), (30, 7, 7))
    clock = clocks.open_clock()
    assert (clock.name, clock.unit, clock.read()) == ("pmu", "cpu-cycles", 30)


def test_a_multiplexed_count_is_an_error_and_never_an_estimate(readings):
    readings((1, 5, 5), (2, 6, 6), (30, 20, 7))
    with pytest.raises(DeviceError, match="took the counter for part of the time"):
        clocks.open_clock("pmu").read()


def test_a_counter_that_stands_still_is_passed_over(readings):
    readings((0, 5, 5), (0, 6, 6))
    assert clocks.open_clock().name == "cpu-time"


def test_cpu_cycles_are_refused_where_cores_differ(monkeypatch, tmp_path):
    for kind in ("cpu_core", "cpu_atom"):
        (tmp_path / kind).mkdir()
        (tmp_path / kind / "cpus").write_text("0")
    monkeypatch.setattr(cpu, "_EVENT_SOURCES", tmp_path)
    with pytest.raises(DeviceError, match="mixes kinds of core"):
        clocks.open_clock("pmu")


def test_off_linux_only_cpu_time_opens(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    assert clocks.open_clock().name == "cpu-time"
    for name in ("pmu", "tsc"):
        with pytest.raises(DeviceError, match=f"The {name} clock cannot be used: .* Use the cpu-t"):
            clocks.open_clock(name)


def test_a_lack_of_privilege_names_the_setting_that_lifts_it():
    assert "paranoid to 1" in str(cpu._refused("tsc", errno.EACCES, 0))
    assert "paranoid to 2" in str(cpu._refused("pmu", errno.EPERM, cpu._EXCLUDE_KERNEL))


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(DeviceError, match="auto, pmu, tsc, cpu-time"):
        clocks.open_clock("wall")
