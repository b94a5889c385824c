"""The error for a model that does not fit on its tiles."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from cyclecheck.errors import DoesNotFit
from cyclecheck.memory import format_bytes
from cyclecheck.results.footprint import Footprint

# PopTorch has no class for these. Poplar words an exchange and code that are too large otherwise.
_WORDINGS = re.compile("Out of memory|more data than it has total memory|too much code to fit")
_ADVICE = (
    "These usually help: a smaller batch, 16-bit weights, more IPUs, and "
    'Config(compute={"available_memory_proportion": 0.2, "partials_type": "half"}). '
    'In training, so do recomputation and Config(training={"optimizer_off_chip": True}).'
)


class _PopartMethods:
    """Those of PopART's error, which would read a report that may have been ours, and gone."""

    error: Any

    def getProfilePath(self) -> str:
        path: str = self.error.getProfilePath()
        return path if Path(path).is_file() else ""

    def getSummaryReport(self) -> str:
        return str(self.error.getSummaryReport() if self.getProfilePath() else self)


def is_overflow(error: Exception) -> bool:
    return _is_poparts(type(error)) or bool(_WORDINGS.search(str(error)))


def does_not_fit(label: str, error: Exception, footprint: Footprint | None) -> DoesNotFit:
    """Whoever catches the framework's `error` catches this too."""
    if footprint is None:
        lines = [f"Poplar says: {error}"]
    else:
        lines = [f"{_excess(footprint)}."]
        if footprint.largest:
            sizes = (f"{name} {format_bytes(size)}" for name, size in footprint.largest)
            lines.append(f"Largest on that tile: {', '.join(sizes)}.")
    ours = _joined(type(error))(label, "\n".join(lines), _ADVICE, footprint)
    vars(ours).update(vars(error))
    return ours


def _excess(footprint: Footprint) -> str:
    (ipu, tile), capacity = footprint.fullest or (0, 0), footprint.capacity or 0
    totals = [total for _, _, total, _, _ in footprint.tile_rows()]
    over = sum(total > capacity for total in totals)
    return (
        f"tile {tile} of IPU {ipu} needs {format_bytes(footprint.peak)}, which is "
        f"{format_bytes(footprint.peak - capacity)} more than its {format_bytes(capacity)}. "
        f"Tiles that overflow: {over:,} of {len(totals):,}"
    )


def _is_poparts(kind: type) -> bool:
    return hasattr(kind, "getProfilePath")


def _joined(theirs: type) -> type[DoesNotFit]:
    """The SDK is optional, so this class cannot be written out."""
    methods = (_PopartMethods,) if _is_poparts(theirs) else ()
    return type("DoesNotFit", (*methods, DoesNotFit, theirs), {"__module__": DoesNotFit.__module__})
