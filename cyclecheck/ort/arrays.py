"""Arrays that lie alike in memory at every size."""

from __future__ import annotations

import math
import mmap
from contextlib import suppress
from typing import Any, NamedTuple, Sequence

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cyclecheck.memory import format_bytes

Array = NDArray[Any]


class NoRoom(MemoryError):
    """A model or an array does not fit. The message has the size and the cure."""


class Blank(NamedTuple):
    """An array of zeros, which need not be sent."""

    dtype: DTypeLike
    shape: Sequence[int]


def on_pages(content: Array | Blank) -> Array:
    """A new array that starts on a page, in pages of the ordinary size.

    numpy's own arrays differ in alignment, and get huge pages from 4 MiB up. Each moves the cost of
    writing to them by 1 to 2%, and 2% at the middle of three points is a bend of 8%.
    """
    size = math.prod(content.shape) * np.dtype(content.dtype).itemsize
    try:
        pages = mmap.mmap(-1, max(size, 1), access=mmap.ACCESS_COPY)
    except (OSError, OverflowError):
        raise NoRoom(
            f"The system refuses an array of {format_bytes(size)}. Use fewer batches per step or "
            "smaller tensors."
        ) from None
    with suppress(AttributeError, OSError):
        pages.madvise(mmap.MADV_NOHUGEPAGE)
    array: Array = np.ndarray(content.shape, content.dtype, pages)
    if not isinstance(content, Blank):
        array[...] = content
    return array
