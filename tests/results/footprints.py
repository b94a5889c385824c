"""Made-up memory series."""

from dataclasses import replace

from cyclecheck.results.footprint import Footprint, Tile
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.inventory import Operator, pack
from cyclecheck.results.origin import Origin
from cyclecheck.results.result import Result

CAPACITY = 624 * 1024
ON_TILES = Origin("ipu", None, "bytes", {"tiles": 1472}, {"clock_mhz": 1850})
ON_THE_HOST = Origin("host", None, "bytes")


def tiles(share):
    """Two IPUs of four tiles. The fullest is tile 2 of IPU 1, with that share of its memory."""
    peak = round(share * CAPACITY)
    totals = [peak // 2] * 6 + [peak, peak // 3]
    return Footprint.of_tiles([Tile(n, n // 2, n // 4) for n in totals], CAPACITY, 4)


def memory(share=0.7, *, layers=1, width=64, test="test_a", **fields):
    """Of one session on an IPU, or with a share for each point, of a sweep over `size`."""
    shares = share if isinstance(share, dict) else {0: share}
    footprints = {x: tiles(each) for x, each in shares.items()}
    names, shape = [f"layer{index}" for index in range(layers)], f"64x{width}"
    operators = [Operator(f"{name}/MatMul", "MatMul", f"8x64, {shape}") for name in names]
    weights = [Operator(f"{name}/w", "weight", shape, 64 * width * 4) for name in names]
    origin = replace(ON_TILES, inventory=pack(operators), graph_digest=f"{layers}-{width}")
    result = Result.of_rounds(
        SeriesId("model", parameter="size" if isinstance(share, dict) else None),
        origin,
        [{x: footprint.peak for x, footprint in footprints.items()}],
        test=test,
        counter="memory",
        footprints=tuple(footprints.values()),
        weights=pack(weights),
    )
    return replace(result, **{"test_outcome": "passed", **fields})
