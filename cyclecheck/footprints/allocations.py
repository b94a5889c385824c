"""The most memory that a call holds at once, from memray's record of every allocation."""

from __future__ import annotations

import mmap
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, Callable

from cyclecheck.errors import NoMemory
from cyclecheck.memory import without_collecting

# ONNX Runtime and PyTorch ask for aligned memory for a tensor, however small it is.
_ALIGNED = ("POSIX_MEMALIGN", "ALIGNED_ALLOC", "MEMALIGN")
# These serve numpy and some kernels' scratch space, but mostly the runtime's own bookkeeping.
_PLAIN = ("MALLOC", "CALLOC", "REALLOC")
_SMALLEST_PLAIN_BYTES = 2**16
# memray stops recording if its disk fills up, so a record must end in a mapping of this size.
_END_MARK_BYTES = 12_347
_ROOM = "Set TMPDIR to a folder with room."
_ALONE = "Measure memory without `pytest --memray`, `memray run` or cProfile."


def peak_of(call: Callable[[], object]) -> int:
    """In bytes, of what the call allocates on this thread."""
    memray = usable_memray()
    with ExitStack() as held:
        try:
            capture = Path(held.enter_context(TemporaryDirectory(prefix="cyclecheck-")), "capture")
            destination = memray.FileDestination(capture, compress_on_exit=False)
            tracking = held.enter_context(ExitStack())
            tracking.enter_context(memray.Tracker(destination=destination))
        except OSError as error:
            raise NoMemory(f"memray cannot write its record ({error}). {_ROOM}") from None
        except RuntimeError as error:
            raise NoMemory(f"memray cannot start ({error}). {_ALONE}") from None
        # When Python frees a tensor in a reference cycle depends on all that has run before.
        with tracking, without_collecting():
            call()
            mmap.mmap(-1, _END_MARK_BYTES).close()
        with memray.FileReader(capture) as reader:
            return _peak(reader, memray.AllocatorType)


def usable_memray() -> ModuleType:
    """memray takes the hook of Python's profilers, and cannot give cProfile's back."""
    if sys.getprofile() is not None:
        raise NoMemory(f"a profiler is watching this process. {_ALONE}")
    try:
        return import_module("memray")
    except ImportError as error:
        raise NoMemory(
            f"memory on the host needs memray, which did not load ({error}). "
            "Run `pip install memray`."
        ) from None


def _peak(reader: Any, kinds: Any) -> int:
    """Mapped pages do not count: Python takes them for its objects, at no fixed moment."""
    thread = reader.metadata.main_thread_id  # the one that started the tracker
    smallest = {kinds[name]: 0 for name in _ALIGNED}
    smallest.update({kinds[name]: _SMALLEST_PLAIN_BYTES for name in _PLAIN})
    blocks: dict[int, int] = {}
    held = peak = 0
    for record in reader.get_allocation_records():
        kind = record.allocator
        if kind == kinds.FREE:
            held -= blocks.pop(record.address, 0)
        elif kind in smallest and record.size >= smallest[kind] and record.tid == thread:
            blocks[record.address] = record.size
            held += record.size
            peak = max(peak, held)
        elif kind == kinds.MMAP and record.size == _END_MARK_BYTES:
            return peak
    raise NoMemory(f"memray's record is cut short. {_ROOM}")
