"""The most memory that a call holds at once, from memray's record of every allocation."""

from __future__ import annotations

import gc
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, Callable, Iterable, Iterator

from cyclecheck.errors import NoMemory

# ONNX Runtime and PyTorch ask for aligned memory for a tensor, however small it is.
_ALIGNED = ("POSIX_MEMALIGN", "ALIGNED_ALLOC", "MEMALIGN")
# These serve numpy and some kernels' scratch space, but mostly the runtime's own bookkeeping.
_PLAIN = ("MALLOC", "CALLOC", "REALLOC")
SMALLEST_PLAIN_BYTES = 2**16


def peak_of(call: Callable[[], object]) -> int:
    """In bytes, of what the call allocates on this thread."""
    memray = import_memray()
    with TemporaryDirectory(prefix="cyclecheck-") as folder:
        capture = Path(folder, "allocations")
        with ExitStack() as tracking:
            destination = memray.FileDestination(capture, compress_on_exit=False)
            try:
                tracking.enter_context(memray.Tracker(destination=destination))
            except RuntimeError as error:
                raise NoMemory(
                    f"memray cannot start ({error}). If it is tracking this process already, as "
                    "under `pytest --memray` or `memray run`, run without that."
                ) from None
            with _without_collecting():
                call()
        with memray.FileReader(capture) as reader:
            return _peak(reader.get_allocation_records(), reader.metadata.main_thread_id)


def import_memray() -> ModuleType:
    try:
        return import_module("memray")
    except ImportError as error:
        raise NoMemory(
            f"memory on the host needs memray, which did not load ({error}). "
            "Run `pip install memray`."
        ) from None


@contextmanager
def _without_collecting() -> Iterator[None]:
    """When Python frees a tensor in a reference cycle depends on all that has run before."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _peak(records: Iterable[Any], thread: int) -> int:
    """Mapped pages do not count: Python takes them for its objects, at no fixed moment."""
    kinds = import_memray().AllocatorType
    smallest = {kinds[name]: 0 for name in _ALIGNED}
    smallest.update({kinds[name]: SMALLEST_PLAIN_BYTES for name in _PLAIN})
    blocks: dict[int, int] = {}
    held = peak = 0
    for record in records:
        kind = record.allocator
        if kind == kinds.FREE:
            held -= blocks.pop(record.address, 0)
        elif kind in smallest and record.size >= smallest[kind] and record.tid == thread:
            blocks[record.address] = record.size
            held += record.size
            peak = max(peak, held)
    return peak
