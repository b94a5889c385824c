"""The memory of each tile, read from the compiler's report with `pva`.

None of this has run on the real `pva`. suites/test_memory_assumptions.py tests what it trusts.
"""

from __future__ import annotations

from collections import Counter
from importlib import import_module
from operator import index
from pathlib import Path
from typing import Any

from cyclecheck.errors import NoMemory
from cyclecheck.results.footprint import Footprint, Tile, Variable

_LARGEST = 5
_ABSURD = 2**40  # bytes on one tile: no host could compile such a model
_CURE = "Use the pva of the SDK that compiles. Config(profile_dir=...) keeps a report to look at."


def import_pva() -> Any:
    try:
        return import_module("pva")
    except Exception as error:  # its binary half can fail in any way
        raise NoMemory(f"pva did not load ({error}). Source Poplar's enable.sh.") from None


def read_report(folder: Path) -> Footprint:
    """Of the one report in `folder`, which has a longer name while Poplar keeps it open."""
    pva, path = import_pva(), min(folder.glob("profile*.pop"), default=None)
    if path is None:
        raise NoMemory("Poplar wrote no report. Check its autoReport engine options.")
    try:
        report = pva.openReport(str(path))
        target = report.compilation.target
        capacity, tiles_per_ipu = index(target.bytesPerTile), index(target.tilesPerIpu)
        tiles = [_tile(each.memory) for each in report.compilation.tiles]
    except Exception as error:  # pva is closed, so what it may raise is not known
        raise NoMemory(
            f"pva could not read Poplar's report ({type(error).__name__}: {error}). {_CURE}"
        ) from None
    if oddity := _oddity(tiles, capacity, tiles_per_ipu):
        raise NoMemory(f"pva reported {oddity}. {_CURE}")
    fullest = tiles.index(max(tiles))
    return Footprint.of_tiles(tiles, capacity, tiles_per_ipu, _largest(report, fullest))


def _tile(memory: Any) -> Tile:
    sizes = memory.total.includingGaps, memory.alwaysLiveBytes, memory.notAlwaysLiveBytes
    return Tile(*map(index, sizes))


def _oddity(tiles: list[Tile], capacity: int, tiles_per_ipu: int) -> str | None:
    if not tiles or tiles_per_ipu < 1 or len(tiles) % tiles_per_ipu:
        return f"{len(tiles)} tiles, on IPUs of {tiles_per_ipu}"
    if not 0 < capacity < _ABSURD:
        return f"that a tile has room for {capacity} bytes"
    least, most = min(map(min, tiles)), max(map(max, tiles))
    if least < 0 or most >= _ABSURD:
        return f"tiles of {least} to {most} bytes"
    if not any(tile.total for tile in tiles):
        return "that every tile is empty"
    return None


def _largest(report: Any, tile: int) -> list[Variable]:
    """On that tile, at the step when it holds most. The figures stand without these names."""
    sizes: Counter[str] = Counter()
    try:
        compilation = report.compilation
        steps = (step.notAlwaysLiveMemoryForTile(tile) for step in compilation.livenessProgramSteps)
        busiest = max(steps, key=lambda live: live.bytes)
        for variable in (*compilation.alwaysLiveVariablesForTile(tile), *busiest.variables):
            sizes[str(variable.name) or "unnamed"] += index(variable.size)
    except Exception:  # an older pva lists no variables by tile
        return []
    return [Variable(*each) for each in sizes.most_common(_LARGEST)]
