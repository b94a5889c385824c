"""A double of pva. It reads the made-up reports that the other doubles write, which are JSON."""

import json
from enum import Enum
from pathlib import Path
from types import SimpleNamespace


class Program:
    Type = Enum("Type", "OnTileExecute DoExchange GlobalExchange StreamCopyMid Sync")


def openReport(profile):
    if not isinstance(profile, str):
        raise TypeError("openReport(): incompatible function arguments")
    report = json.loads(Path(profile).read_text())
    runs = [SimpleNamespace(steps=[_step(*step) for step in steps]) for steps in report["runs"]]
    return SimpleNamespace(
        compilation=_compilation(**report["memory"]), execution=SimpleNamespace(runs=runs)
    )


def _compilation(capacity, tiles_per_ipu, tiles, ipus):
    def variables(tile, kind):
        """Each has the same share of a tile as of its IPU."""
        sizes, held = ipus[tile // tiles_per_ipu][kind], tiles[tile][1 + kind]
        whole = sum(sizes.values()) or 1
        return [SimpleNamespace(name=name, size=held * n // whole) for name, n in sizes.items()]

    def idle(tile):
        return SimpleNamespace(bytes=0, variables=[])

    def busy(tile):
        return SimpleNamespace(bytes=tiles[tile][2], variables=variables(tile, 1))

    return SimpleNamespace(
        target=SimpleNamespace(bytesPerTile=capacity, tilesPerIpu=tiles_per_ipu),
        tiles=[_tile(*tile) for tile in tiles],
        alwaysLiveVariablesForTile=lambda tile: variables(tile, 0),
        livenessProgramSteps=[
            SimpleNamespace(notAlwaysLiveMemoryForTile=step) for step in (idle, busy, idle)
        ],
    )


def _tile(total, always, not_always):
    sizes = SimpleNamespace(includingGaps=total, excludingGaps=always + not_always)
    memory = SimpleNamespace(total=sizes, alwaysLiveBytes=always, notAlwaysLiveBytes=not_always)
    return SimpleNamespace(memory=memory)


def _step(name, kind, cycles):
    program = SimpleNamespace(name=name, type=Program.Type[kind])
    return SimpleNamespace(program=program, ipus=[SimpleNamespace(cycles=n) for n in cycles])
