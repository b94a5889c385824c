"""BaselineEntry: the few figures of a result that a gate compares, and that a baseline keeps."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field, replace
from statistics import geometric_mean, median
from typing import Any, Container, Hashable, List, Literal, Mapping, Optional, Sequence, Tuple

from cyclecheck.clocks import Drift
from cyclecheck.results.finding import Number, Per
from cyclecheck.results.footprint import unpack_tiles
from cyclecheck.results.format import LARGEST, convert
from cyclecheck.results.inventory import Operator, pack, rows_of
from cyclecheck.results.origin import Conditions, Origin, Scalar
from cyclecheck.results.profile import Profile
from cyclecheck.results.quantity import drift_of
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import Run
from cyclecheck.scaling.samples import is_exact

INVENTORIES = ("inventory", "weights")  # the fields that list operators or weights

_SPIKE = 3  # times as far out as the other samples
_SAMPLES_A_SPIKE = 9  # strays that come any more often are the noise itself
_ENOUGH_SAMPLES = 18  # to know a noise by
_ERROR_OF_A_MEDIAN = math.sqrt(math.pi / 2)  # against that of a mean
_TAKE_MORE_IPUS = ("replicas", "ipus")
_OLD_NAME = re.compile(
    r"(?:(?P<test>(?:.*?::)?[^\[]*?(?:\[.*?\])?): )?.*?(?: over (?P<over>\S+))?", re.DOTALL
)


@dataclass(frozen=True)
class BaselineEntry:
    key: str
    name: str  # for people; the key finds the series
    run: str
    labels: Mapping[str, str]
    device: str
    unit: str
    fingerprint: Mapping[str, Scalar]
    shape: str  # "count", "comparison", or any other for a sweep
    points: Tuple[Number, ...]
    counts: Tuple[float, ...]  # at each point
    noise: float  # standard deviation at a point over its level
    exact: bool
    test: str = ""
    selections: Optional[Tuple[str, ...]] = None  # of the pytest runs that measured it
    parameter: Optional[str] = None
    per: Optional[Per] = None
    batches: Optional[Tuple[int, ...]] = None  # that each count paid for, if any paid for several
    noises: Optional[Tuple[float, ...]] = None  # at each point, unless it is exact
    rounds: Optional[int] = None  # unless it is exact
    reference: Optional[float] = None  # what the reference work counted meanwhile
    runtime: Optional[str] = None  # the version of ONNX Runtime, which also ran the reference work
    threshold: Optional[float] = None
    graph_digest: Optional[str] = None
    profiled_batch: Optional[float] = None  # its count, if the inventory has each operator's
    profiled_step: Optional[int] = None  # the batches of the step that it came from, on an IPU
    inventory: Optional[str] = field(default=None, repr=False)
    winner: Optional[Mapping[str, Any]] = None  # of a search
    # Of the counter `memory`.
    memory: Optional[Literal["needed", "came along"]] = None  # as its test or the flag asked
    weights: Optional[str] = field(default=None, repr=False)  # an inventory of them
    capacity: Optional[int] = None  # of a tile
    fullest_point: Optional[Number] = None
    tiles: Optional[str] = field(default=None, repr=False)  # at that point, packed

    @property
    def profile(self) -> Profile | None:
        total, table = self.profiled_batch, self.inventory
        return Profile(total, table, step=self.profiled_step) if total and table else None

    @property
    def origin(self) -> Origin:
        return Origin(self.device, None, self.unit, self.fingerprint)

    @property
    def conditions(self) -> Conditions:
        facts = dict(self.fingerprint, device=self.device, unit=self.unit)
        if self.parameter in _TAKE_MORE_IPUS:  # the number is that of whichever point comes last
            facts.pop("ipus", None)
        return tuple(sorted(facts.items()))

    @property
    def slot(self) -> Hashable:
        """Equal for entries that can be compared, at the points that they share."""
        return self.key, self.conditions

    @property
    def drift(self) -> Drift:
        return drift_of(self.device, self.unit, noisy=not self.exact)

    def is_expected(self, *, memory: bool) -> bool:
        """Memory that only came along is missed only by a run that stores `memory`."""
        return memory or self.memory != "came along"

    def at(self, points: Container[float]) -> BaselineEntry:
        """With these of its points only."""

        def kept(values: Sequence[Any]) -> tuple[Any, ...]:
            return tuple(value for x, value in zip(self.points, values) if x in points)

        return replace(
            self,
            points=kept(self.points),
            counts=kept(self.counts),
            batches=self.batches and kept(self.batches),
            noises=self.noises and kept(self.noises),
        )

    def noise_at(self, index: int) -> float:
        return self.noises[index] if self.noises else self.noise

    def error(self, index: int) -> float:
        """The standard error of a count, as a share of it. No noisy one has under three samples."""
        return _ERROR_OF_A_MEDIAN * self.noise_at(index) / math.sqrt(self.rounds or 3)


def entry_of(
    result: Result, run: str = "", labels: Mapping[str, str] | None = None
) -> BaselineEntry:
    """It depends on the samples alone, however the claims about them were worded."""
    origin, subject = result.origin, result.subject
    columns = [[taken[x] for taken in result.rounds if x in taken] for x in result.points]
    against = f" against {subject.against.label}" if subject.against else ""
    batches = tuple(result.batches_in(x) or 1 for x in result.points)
    entry = BaselineEntry(
        result.key,
        ": ".join(filter(None, [result.test, result.headline(None) + against])),
        run,
        dict(labels or {}),
        origin.device,
        origin.unit,
        origin.fingerprint,
        result.kind,
        tuple(result.points),
        tuple(result.counts),
        _noise(columns),
        all(map(is_exact, columns)),
        test=result.test,
        parameter=subject.parameter,
        per=result.per,
        batches=batches if max(batches) > 1 else None,
        reference=median(result.reference) if result.reference else None,
        runtime=origin.versions.get("onnxruntime"),
        threshold=result.threshold,
        winner=result.tuning.winning if result.tuning else None,
        **_operators(result),
        **_memory(result),
    )
    if entry.drift.follows_cpu_speed and result.fit is None:
        entry = replace(entry, counts=_steadied(columns, result.reference))
    if entry.exact:
        return entry
    return replace(entry, noises=_noises(columns), rounds=min(map(len, columns)))


def entries_of(run: Run) -> list[BaselineEntry]:
    name, info = run.folder.resolve().name, run.info
    selections = None if info.selection is None else (info.selection,)
    return [replace(entry_of(r, name, info.labels), selections=selections) for r in run.results]


def dump_entry(entry: BaselineEntry) -> dict[str, Any]:
    return {name: value for name, value in vars(entry).items() if value is not None}


def load_entry(stored: Any) -> BaselineEntry:
    """Checked in full, because people edit these files."""
    if not isinstance(stored, dict):
        raise ValueError("is not a JSON object")
    for name in INVENTORIES:
        if isinstance(stored.get(name), list):  # as a baseline file lists it
            stored = {**stored, name: pack(convert(stored[name], List[Operator]))}
    entry = convert(stored, BaselineEntry)
    for inventory in filter(None, [entry.inventory, entry.weights]):
        rows_of(inventory)
    if entry.tiles:
        unpack_tiles(entry.tiles)
    lists = [entry.counts, *filter(None, [entry.batches, entry.noises])]
    if not entry.points or any(
        len(each) != len(set(entry.points)) for each in [*lists, entry.points]
    ):
        raise ValueError("lacks a count for each of its points")
    positive = [*entry.counts, *(entry.batches or ()), entry.reference or 1, entry.rounds or 1]
    shares = [entry.noise, *(entry.noises or ()), entry.threshold or 0]
    largest = max(map(abs, [*positive, *shares, *entry.points]))
    if min(positive) < 1 / LARGEST or min(shares) < 0 or largest > LARGEST:
        raise ValueError("holds a value that no run gives")
    return entry if "test" in stored else _migrated(entry)


def _migrated(entry: BaselineEntry) -> BaselineEntry:
    """Releases up to 0b1b135 kept the test and the parameter only within the name."""
    parts: Any = _OLD_NAME.fullmatch(entry.name)
    parameter = parts["over"] or "x" if entry.shape not in ("count", "comparison") else None
    return replace(entry, test=parts["test"] or "", parameter=parameter)


def _operators(result: Result) -> dict[str, Any]:
    origin, profile = result.origin, result.profiles[-1] if result.profiles else None
    # The digest of a module leaves out its code, so it cannot show that a graph is the same.
    digest = None if result.subject.framework == "poptorch" else origin.graph_digest
    return {
        "graph_digest": digest and digest[:16],
        "profiled_batch": profile and profile.total,
        "profiled_step": profile and profile.step,
        "inventory": profile.costs_table() if profile else origin.inventory,
    }


def _memory(result: Result) -> dict[str, Any]:
    if not result.is_memory:
        return {}
    fields = {"memory": "came along" if result.came_along else "needed", "weights": result.weights}
    if (fullest := result.fullest) and fullest.capacity:
        tiles = {"fullest_point": result.fullest_point, "tiles": fullest.tile_table}
        return {**fields, "capacity": fullest.capacity, **tiles}
    return fields


def _steadied(columns: Sequence[Sequence[float]], reference: Sequence[float]) -> tuple[float, ...]:
    """A single count on a CPU has few samples and short ones, so its lowest is heard as well."""
    slowness = [count / median(reference) for count in reference] or [1] * len(columns[0])
    paced = (median(count / slow for count, slow in zip(each, slowness)) for each in columns)
    lowest = (min(each) / min(slowness) for each in columns)
    return tuple(map(geometric_mean, zip(paced, lowest)))


def _noises(columns: Sequence[Sequence[float]]) -> tuple[float, ...]:
    """Small counts are often the noisiest, and a few samples can agree by luck.

    So each point has its own noise or that of its neighbourhood, whichever is more.
    """
    reach = math.ceil(_ENOUGH_SAMPLES / min(map(len, columns))) - 1
    return tuple(
        max(_noise([column]), _noise(columns[max(at - reach, 0) : at + reach + 1]))
        for at, column in enumerate(columns)
    )


def _noise(columns: Sequence[Sequence[float]]) -> float:
    """With rare spikes cut down, as one among exact counts would otherwise hide any regression."""
    levels = map(median, columns)
    strays = [abs(count / level - 1) for column, level in zip(columns, levels) for count in column]
    most = _SPIKE * sorted(strays)[-1 - len(strays) // _SAMPLES_A_SPIKE]
    squares = sum(min(stray, most) ** 2 for stray in strays)
    return math.sqrt(squares / max(len(strays) - len(columns), 1))
