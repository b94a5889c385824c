"""What goes into a step and what comes out of it."""

from __future__ import annotations

import operator
from typing import Any, Iterable, Mapping

from cyclecheck.host.enums import (
    AnchorReturnTypeId,
    ExchangeStrategy,
    ReplicatedStreamMode,
    TileSet,
)
from cyclecheck.host.exceptions import popart_exception

__all__ = ["AnchorReturnType", "DataFlow", "InputSettings"]

_KINDS = {kind.name.lower(): kind for kind in AnchorReturnTypeId}
_NO_PERIOD = "A return period should not be supplied for this anchor return type"


class _Exchange:
    """Where a tensor crosses between host and device, and when."""

    def __init__(
        self,
        tileSet: TileSet = TileSet.Compute,
        exchangeStrategy: ExchangeStrategy = ExchangeStrategy.JustInTime,
    ) -> None:
        if not (isinstance(tileSet, TileSet) and isinstance(exchangeStrategy, ExchangeStrategy)):
            raise TypeError(
                f"{type(self).__name__}(): incompatible constructor arguments: expected a TileSet "
                f"and an ExchangeStrategy, and got {tileSet!r} and {exchangeStrategy!r}"
            )
        self._tile_set = tileSet
        self._strategy = exchangeStrategy

    def tileSet(self) -> TileSet:
        return self._tile_set

    def exchangeStrategy(self) -> ExchangeStrategy:
        return self._strategy


class InputSettings(_Exchange):
    """`InputSettings(tileSet, exchangeStrategy)` or `InputSettings(replicatedStreamMode)`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._mode = ReplicatedStreamMode.Replicate
        if len(args) + len(kwargs) == 1:
            mode = args[0] if args else kwargs.get("relicatedStreamMode")  # As PopART spells it.
            if isinstance(mode, ReplicatedStreamMode):
                self._mode, args, kwargs = mode, (), {}
        super().__init__(*args, **kwargs)

    def replicatedStreamMode(self) -> ReplicatedStreamMode:
        return self._mode


class AnchorReturnType(_Exchange):
    """`AnchorReturnType(name, [returnPeriod,] tileSet, exchangeStrategy)`."""

    def __init__(self, anchorReturnTypeString: str, *args: Any, **kwargs: Any) -> None:
        period = kwargs.pop("returnPeriod", None)
        if args and not isinstance(args[0], TileSet):
            period, args = operator.index(args[0]), args[1:]
        super().__init__(*args, **kwargs)
        kind = _KINDS.get(anchorReturnTypeString.lower())
        if kind is None:
            raise popart_exception(
                f"Invalid anchor return type ID supplied: {anchorReturnTypeString}"
            )
        if kind is not AnchorReturnTypeId.EveryN:
            if period is not None:
                raise popart_exception(_NO_PERIOD)
        elif period is None:
            raise popart_exception("Must specify return period with option 'EVERYN'")
        elif period <= 0:
            raise popart_exception("Anchor return period must be greater than zero")
        self._kind = kind
        self._period: int | None = period

    def id(self) -> AnchorReturnTypeId:
        return self._kind

    def rp(self) -> int:
        if self._period is None:
            raise popart_exception(_NO_PERIOD)
        return self._period


class DataFlow:
    """How many batches make a step, and which tensors the step returns."""

    def __init__(
        self,
        batchesPerStep: int,
        anchorTensors: Mapping[str, AnchorReturnType] | Iterable[str] | None = None,
        anchorReturnType: AnchorReturnType | None = None,
        *,
        anchorIds: Iterable[str] | None = None,
    ) -> None:
        anchors = anchorIds if anchorTensors is None else anchorTensors
        if anchors is None or isinstance(anchors, str):
            raise TypeError("DataFlow(): incompatible constructor arguments: give a list or a dict")
        if not isinstance(anchors, Mapping):
            anchors = dict.fromkeys(anchors, anchorReturnType or AnchorReturnType("All"))
        if not all(isinstance(art, AnchorReturnType) for art in anchors.values()):
            raise TypeError("DataFlow(): incompatible constructor arguments: use AnchorReturnType")
        self._anchors: dict[str, AnchorReturnType] = {n: anchors[n] for n in sorted(anchors)}
        self.setBatchesPerStep(batchesPerStep)

    def setBatchesPerStep(self, batches: int) -> None:
        batches = operator.index(batches)
        if batches <= 0:
            raise popart_exception("'Batches per step' must be greater than zero")
        for art in self._anchors.values():
            if art.id() is not AnchorReturnTypeId.EveryN:
                continue
            if art.rp() > batches:
                raise popart_exception("Return period must be <= to the number of batches per step")
            if batches % art.rp():
                raise popart_exception(
                    "Return period must be a factor of the number of batches per step"
                )
        self._batches = batches

    def batchesPerStep(self) -> int:
        return self._batches

    def anchors(self) -> list[str]:
        return list(self._anchors)

    def nAnchors(self) -> int:
        return len(self._anchors)

    def isAnchored(self, name: str) -> bool:
        return name in self._anchors

    def art(self, name: str) -> AnchorReturnType:
        if name not in self._anchors:
            raise popart_exception(f"Tensor {name} is not an anchor")
        return self._anchors[name]
