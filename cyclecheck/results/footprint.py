"""Footprint: the memory that one session takes, on each tile of an IPU or on the host."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Iterable, NamedTuple, Optional, Sequence, Tuple

from cyclecheck.results.inventory import pack, rows_of

if TYPE_CHECKING:
    import pandas as pd

LITTLE_HEADROOM = 0.05
TILE_COLUMNS = ("ipu", "tile", "bytes", "always_live", "not_always_live")


class Tile(NamedTuple):
    total: int  # in bytes, with the gaps between its variables
    always_live: int
    not_always_live: int


class Variable(NamedTuple):
    name: str
    size: int  # in bytes


@dataclass(frozen=True)
class Footprint:
    """On an IPU, what the compiler reports. On the host, what was seen to be allocated."""

    peak: int  # in bytes: the fullest tile, or on the host the weights and one batch's peak
    capacity: Optional[int] = None  # of a tile
    weight_bytes: Optional[int] = None  # on the host, the part of the peak that is weights
    tiles_per_ipu: Optional[int] = None
    tile_table: Optional[str] = field(default=None, repr=False)  # packed
    largest: Tuple[Variable, ...] = field(default=(), repr=False)  # the largest first

    @classmethod
    def of_tiles(
        cls,
        tiles: Sequence[Tile],
        capacity: int,
        tiles_per_ipu: int,
        largest: Iterable[Variable] = (),
    ) -> Footprint:
        peak = max(tile.total for tile in tiles)
        return cls(peak, capacity, None, tiles_per_ipu, pack(tiles), tuple(largest))

    @property
    def headroom(self) -> float | None:
        """The share of the fullest tile that is free. Below zero, the model does not fit."""
        return 1 - self.peak / self.capacity if self.capacity else None

    @property
    def tiles(self) -> pd.DataFrame:
        """A row for each tile, with its bytes. The host has none."""
        import pandas as pd  # slow to load

        return pd.DataFrame(self.tile_rows(), columns=TILE_COLUMNS)

    @property
    def fullest(self) -> tuple[int, int] | None:
        """Its IPU, and its number on that IPU."""
        return next((row[:2] for row in self.tile_rows() if row[2] == self.peak), None)

    def tile_rows(self) -> list[tuple[int, int, int, int, int]]:
        """With the `TILE_COLUMNS`."""
        tiles = unpack_tiles(self.tile_table) if self.tile_table else []
        each = self.tiles_per_ipu or len(tiles)
        return [(*divmod(index, each), *tile) for index, tile in enumerate(tiles)]


def unpack_tiles(packed: str) -> list[Tile]:
    return [Tile(*row) for row in rows_of(packed, Tile, "tiles")]
