"""The process under the real Callgrind: what it counts, and how it ends."""

import logging
import os
import resource
import signal
import sys
import tempfile
import threading
import time
from dataclasses import replace
from functools import partial
from importlib import import_module
from logging.handlers import BufferingHandler
from pathlib import Path
from types import ModuleType

import pytest

from cyclecheck.clocks import open_clock
from cyclecheck.clocks.instructions import Callgrind
from cyclecheck.clocks.valgrind import find_valgrind
from cyclecheck.errors import DeviceError, InputError
from cyclecheck.progress import progress
from tests.conftest import wait_until


def adding(read):
    def count(terms):
        start = read()
        sum(range(terms))
        return read() - start

    return count


def calling(read, function):
    return function


def whereabouts():
    return os.getpid(), Path(os.environ["TMPDIR"])


def is_gone(pid, folder):
    try:
        ended = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        ended = True
    return ended and not folder.exists()


@pytest.fixture
def own(clock):
    """A clock whose process no other test shares."""
    return clock._replace(remote=Callgrind(find_valgrind()))


def test_the_same_work_can_be_placed_on_any_clock(clock):
    for each in (open_clock("cpu-time"), clock):
        count = each.place(adding)
        assert count(300_000) > 3 * count(1000) > 0


def test_a_thousandth_more_work_counts_a_thousandth_more(clock):
    count = clock.place(adding)
    count(10)
    assert count(200_200) / count(200_000) == pytest.approx(1.001, abs=0.0002)


def test_the_state_of_the_heap_does_not_move_a_count(clock):
    def appending(read):
        def count():
            lists = [[] for _ in range(1000)]
            start = read()
            for each in lists:
                each.append(None)  # `realloc` of nothing, which calls `malloc`
            kept.append(lists)
            return read() - start

        kept = []
        for _ in range(3):  # until Python has settled
            count()
        on_new_memory = count()
        kept.clear()
        return lambda: (on_new_memory, count())

    on_new_memory, on_freed_memory = clock.place(appending)()
    assert on_new_memory == pytest.approx(on_freed_memory, abs=200)


def test_a_call_counts_as_placed_work_does_and_leaves_no_trace(clock):
    def once(read):
        os.environ["TRACE"] = "left"
        return adding(read)(200_000)

    count = clock.place(adding)
    count(10)
    assert clock.call(once) == pytest.approx(count(200_000), rel=0.0005)
    with pytest.raises(ZeroDivisionError):
        clock.call(lambda read: 1 / 0)
    assert clock.place(calling, os.getenv)("TRACE") is None
    assert open_clock("cpu-time").call(lambda read, terms: adding(read)(terms), 300_000) > 0


def test_it_cannot_be_read_from_here(clock):
    with pytest.raises(DeviceError, match="counts in another process"):
        clock.read()


def test_work_keeps_its_state_until_it_is_dropped(clock, tmp_path):
    class Kept(list):
        def __call__(self):
            self.append(None)
            return len(self)

        def __del__(self):
            (tmp_path / "dropped").touch()

    kept = clock.place(lambda read: Kept())
    assert (kept(), kept()) == (1, 2)
    assert not (tmp_path / "dropped").exists()
    del kept
    clock.place(calling, int)()
    assert (tmp_path / "dropped").exists()


def test_errors_come_back_and_the_process_lives_on(clock, monkeypatch):
    class Odd(Exception):
        def __init__(self, a, b):
            super().__init__(a + b)

    def odd():
        raise Odd("un", "loadable")

    before = clock.place(calling, os.getpid)()
    with pytest.raises(ZeroDivisionError) as raised:
        clock.place(calling, lambda: 1 / 0)()
    assert "in <lambda>" in str(raised.value.__cause__)
    with pytest.raises(RuntimeError, match="Odd: unloadable"):
        clock.place(calling, odd)()
    with pytest.raises(InputError, match=r"cannot be sent there: .*lock"):
        clock.place(calling, threading.Lock())()
    monkeypatch.setitem(sys.modules, "made_up", ModuleType("made_up"))
    exec("class Net: pass", vars(sys.modules["made_up"]))
    with pytest.raises(InputError, match="cannot import Net from made_up"):
        clock.place(calling, sys.modules["made_up"].Net)()
    assert clock.place(calling, os.getpid)() == before


def test_it_is_found_whoever_the_user_is(own, monkeypatch):
    for name in ("LOGNAME", "USER", "HOST", "HOSTNAME"):
        monkeypatch.setenv(name, "some")
    assert own.place(adding)(1000) > 0


def test_the_code_in_the_working_folder_is_sent_as_it_stands(clock, tmp_path, monkeypatch):
    (tmp_path / "standing.py").write_text("DEPTH = 1\ndef depth(): return DEPTH")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    standing = import_module("standing")
    standing.DEPTH = 8
    assert Callgrind(find_valgrind()).place(calling, standing.depth)() == 8


def test_a_death_gives_its_message_and_the_next_count_starts_afresh(own, monkeypatch):
    def die():
        print("last words")
        os.abort()

    monkeypatch.setenv("ATEN_CPU_CAPABILITY", "default")
    assert own.place(calling, os.getenv)("ATEN_CPU_CAPABILITY") is None
    where = own.place(calling, whereabouts)
    first = where()
    with pytest.raises(DeviceError, match=r"Valgrind ended while counting \(Abort.*\nlast words"):
        own.place(calling, die)()
    assert is_gone(*first)
    assert where() != first


def test_a_death_is_noticed_while_a_fork_lives_on(own, tmp_path):
    def die():
        if fork := os.fork():
            (tmp_path / "fork").write_text(str(fork))
            os.abort()
        time.sleep(300)
        (tmp_path / "waited for").touch()
        os._exit(0)

    _, folder = own.place(calling, whereabouts)()
    with pytest.raises(DeviceError, match=r"Valgrind ended while counting \(Abort"):
        own.place(calling, die)()
    assert not (tmp_path / "waited for").exists()
    wait_until(lambda: is_gone(int((tmp_path / "fork").read_text()), folder))


@pytest.mark.parametrize(("end", "how"), [(os.abort, "Abort"), (sys.exit, "exit status 0")])
def test_a_call_that_ends_its_fork_is_an_error(own, end, how):
    with pytest.raises(DeviceError, match=f"(?s)Valgrind ended while counting.*{how}"):
        own.call(lambda read: end())


def test_a_count_that_was_cut_short_is_an_error_and_the_next_starts_afresh(own):
    def filling(read):
        read()
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        return read

    with pytest.raises(DeviceError, match=r"could not write its count to .*TMPDIR"):
        own.place(filling)()
    assert own.place(adding)(1000) > 0


def test_a_full_folder_is_named_before_the_start_and_after_a_death(clock, monkeypatch):
    failing = Callgrind(replace(find_valgrind(), path=Path("/bin/false"))).place(adding)
    full = partial(Path("/dev/full").open, "wb")
    for files in ([full], [tempfile.TemporaryFile] * 2 + [full]):
        with monkeypatch.context() as patching:
            patching.setattr(tempfile, "TemporaryFile", lambda files=files: files.pop(0)())
            with pytest.raises(DeviceError, match=r"temporary files \(No space.*Free some"):
                failing(1)
        assert not files


def test_an_old_valgrind_is_named_before_it_starts(clock):
    old = Callgrind(replace(find_valgrind(), version="3.19.0", path=Path("/bin/false")))
    shown = BufferingHandler(10)
    shown.setLevel(logging.WARNING)
    progress.addHandler(shown)
    try:
        with pytest.raises(DeviceError, match="exit status 1"):
            old.place(adding)(1)
    finally:
        progress.removeHandler(shown)
    assert "times slower" in shown.buffer[0].getMessage()


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_a_parent_that_is_ended_in_mid_step(project, ending):
    program = """
        import os, pathlib, signal
        from cyclecheck.clocks import open_clock

        def endless(read):
            read(), read()
            pathlib.Path("note").write_text(f"{os.getpid()} {os.environ['TMPDIR']}")
            os.rename("note", "started")
            while True:
                read()

        signal.signal(signal.SIGINT, signal.default_int_handler)
        open_clock("instructions").place(endless)()
    """
    parent = project.start(project.write("parent.py", program))
    try:
        wait_until(lambda: (project.path / "started").exists() or parent.poll() is not None)
    finally:
        parent.send_signal(ending)
        parent.wait()
    pid, folder = (project.path / "started").read_text().split(" ", 1)
    wait_until(lambda: is_gone(pid, Path(folder)))
    assert not list(project.state.iterdir())
