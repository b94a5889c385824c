"""What counts towards the peak of a call, and where it cannot be measured."""

import cProfile
import gc
import mmap
import resource
import sys
import tempfile
import threading

import memray
import numpy as np
import pytest

from cyclecheck.errors import NoMemory
from cyclecheck.footprints.allocations import peak_of

MIB = 2**20


def block(size=MIB):
    return np.empty(size, np.uint8)


def test_the_peak_is_the_most_that_is_held_at_once():
    older = [block(8 * MIB)]

    def call():
        older.clear()  # it was not the call's, so freeing it takes nothing off
        block(2 * MIB)
        return block(), block(2 * MIB)

    assert peak_of(call) == 3 * MIB


def test_bookkeeping_mapped_pages_and_other_threads_do_not_count():
    def call():
        thread = threading.Thread(target=block)
        thread.start()
        thread.join()
        return [bytearray(1000) for _ in range(100)], mmap.mmap(-1, MIB)

    assert peak_of(call) == 0


def test_a_block_in_a_reference_cycle_is_held_to_the_end():
    def call():
        for _ in range(3):
            cycle = [block(), *([] for _ in range(3000))]  # enough to set the collector off
            cycle.append(cycle)

    assert peak_of(call) == 3 * MIB


def test_a_call_that_fails_leaves_no_hook_thread_or_file(tmp_path, monkeypatch):
    def call():
        raise RuntimeError("its own")

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    threads = threading.active_count()
    with pytest.raises(RuntimeError, match=r"^its own$"):
        peak_of(call)
    assert (sys.getprofile(), gc.isenabled(), threading.active_count()) == (None, True, threads)
    assert list(tmp_path.iterdir()) == []
    assert peak_of(block) == MIB


def test_without_memray_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "memray", None)
    with pytest.raises(NoMemory, match="pip install memray"):
        peak_of(block)


def test_another_tracker_is_left_running(tmp_path):
    with memray.Tracker(tmp_path / "theirs"):
        with pytest.raises(NoMemory, match="without `pytest --memray`"):
            peak_of(block)
        block(5 * MIB)
    assert memray.FileReader(tmp_path / "theirs").metadata.peak_memory >= 5 * MIB


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="cProfile has a hook of its own")
def test_cprofile_is_named():
    with cProfile.Profile(), pytest.raises(NoMemory, match="cProfile"):
        peak_of(block)


def test_without_a_temporary_folder_it_says_how_to_give_one(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(NoMemory, match="Set TMPDIR"):
        peak_of(block)


def test_a_record_that_is_cut_short_gives_no_figure():
    def call():
        for _ in range(50_000):
            bytearray(1000)

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**17, limits[1]))
    try:
        with pytest.raises(NoMemory, match="cut short"):
            peak_of(call)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
