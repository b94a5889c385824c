"""What every plot shares: its style, its labels, and its halves for a narrow page."""

from __future__ import annotations

import io
import math
import re
import warnings
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Sequence

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from cyclecheck.report.words.wording import printable
from cyclecheck.scaling.wording import BYTES, TIMER_UNIT, count_form

INK, GREY = "#1f2430", "#6b7280"
DPI = 120
_STYLE = {
    "text.parse_math": False,  # a $ in a test's name is text
    "font.size": 11,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#c4c9d1",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 12,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#eceef1",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
    "legend.fontsize": 10,
}


@contextmanager
def styled() -> Iterator[None]:
    """A figure is both made and saved inside this, whatever style the user has set."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def save_in_halves(figure: Figure, path: Path, body_inches: float) -> list[bytes]:
    """Saves the whole. Returns the halves of what is under its heading, which a phone can stack."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    path.write_bytes(_png(pixels))
    return list(map(_png, np.hsplit(pixels[-round(body_inches * DPI) :], 2)))


def tick_label(value: float, unit: str = "") -> str:
    """6M, where a measurement would be 6.00M."""
    return re.sub(r"\.0+(?!\d)|(\.\d*[1-9])0+(?!\d)", r"\1", count_form(unit)(value))


class SizeLocator(MaxNLocator):
    """Ticks at round numbers of KiB, MiB or GiB."""

    def __init__(self) -> None:
        super().__init__("auto", steps=[1, 2, 5, 10])

    def tick_values(self, vmin: float, vmax: float) -> Any:
        multiple = 1024 ** math.floor(math.log(max(abs(vmin), abs(vmax), 1), 1024))
        return np.multiply(super().tick_values(vmin / multiple, vmax / multiple), multiple)


def quantity(unit: str) -> str:
    """What an axis shows. The ticks of a time or a size carry their own units."""
    return {TIMER_UNIT: "time", BYTES: "size"}.get(unit, unit)


def is_wide(counts: Sequence[float]) -> bool:
    """Enough for a log axis. Without one, a log axis of x would make a straight line a curve."""
    return max(counts) > 4 * min(counts)


def short_label(text: str, width: int) -> str:
    """Users' text, cut to fit."""
    text = printable(text)
    return text if len(text) <= width else text[: width - 1] + "…"


def _png(pixels: NDArray[np.uint8]) -> bytes:
    file = io.BytesIO()
    imsave(file, np.ascontiguousarray(pixels), format="png", dpi=DPI)
    return file.getvalue()
