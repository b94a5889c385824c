"""Result: one series of one run. Every table, plot, gate and trend is drawn from these."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Iterable, Literal, Mapping, Optional, Sequence, Tuple, Union

import msgspec

from cyclecheck.results.finding import Gate, Number, Per
from cyclecheck.results.footprint import LITTLE_HEADROOM, Footprint
from cyclecheck.results.identity import SeriesId, short_key
from cyclecheck.results.origin import Conditions, Origin, conditions
from cyclecheck.results.profile import Profile
from cyclecheck.results.quantity import MEMORY, Quantity, quantity_of
from cyclecheck.results.tuning import TuningRecord
from cyclecheck.scaling import Fit, Interval, Round, Verdict, fit_rounds, typical

Kind = Literal["sweep", "count", "comparison"]
Parameter = Union[bool, int, float, str, None]

OUTCOMES = ("fail", "inconclusive", "pass", "measured")
"""Worst first. A series about which nothing was claimed is just measured."""


class Estimate(msgspec.Struct, frozen=True, gc=False):  # small, as a history holds millions
    value: float
    interval: Optional[Interval] = None

    @property
    def error(self) -> float:
        """How far the noise within its run could have moved it."""
        return max(abs(end - self.value) for end in self.interval or (self.value,))

    def times(self, factor: float) -> Estimate:
        ends = self.interval
        return Estimate(self.value * factor, ends and (ends[0] * factor, ends[1] * factor))


@dataclass(frozen=True)
class Result:
    """A new part gets a default, and older runs then open without it."""

    test: str
    subject: SeriesId
    counter: str
    kind: Kind
    origin: Origin
    rounds: Tuple[Mapping[Number, Number], ...]
    fit: Optional[Fit]  # of a sweep, in the shape of its leading claim
    estimates: Mapping[str, Estimate]  # slope and overhead, or count, and `against` if compared
    claims: Tuple[Verdict, ...]
    test_outcome: Optional[str] = None  # a test may catch a failed claim, or fail for other reasons
    reference: Tuple[Number, ...] = ()  # the count of the device's reference work in each round
    threshold: Optional[float] = None  # the rise that its test calls a regression
    parameters: Mapping[str, Parameter] = field(default_factory=dict)  # pytest's, of its test
    gate: Optional[Gate] = None
    profiles: Tuple[Profile, ...] = ()  # the last is of a session, or of a sweep's last point
    profile_error: Optional[str] = None  # why it has none, though one was wanted
    compile_seconds: Tuple[Optional[float], ...] = ()  # at each point; None if nothing was compiled
    footprints: Tuple[Footprint, ...] = ()  # of the counter `memory`, at each point
    weights: Optional[str] = field(default=None, repr=False)  # an inventory of them, with bytes
    came_along: bool = False  # memory that --cycle-memory asked for, and its test did not
    memory_error: Optional[str] = None  # why no memory is stored beside it, though it was wanted
    tuning: Optional[TuningRecord] = None  # the search that chose its settings

    @classmethod
    def of_rounds(
        cls,
        subject: SeriesId,
        origin: Origin,
        rounds: Sequence[Round],
        claims: Sequence[Verdict] = (),
        *,
        test: str = "",
        counter: str = "outer",
        **parts: Any,
    ) -> Result:
        kind: Kind = "sweep" if subject.parameter else "comparison" if subject.against else "count"
        if kind == "sweep":
            fit = next((claim.fit for claim in leading(claims)), None) or fit_rounds(rounds)
            estimates = estimates_of(fit)
        else:
            fit, sides = None, zip(("count", "against"), sorted(rounds[0]))
            estimates = {name: Estimate(*typical(r[x] for r in rounds)) for name, x in sides}
        measured = tuple(rounds), fit, estimates, tuple(claims)
        return cls(test, subject, counter, kind, origin, *measured, **parts)

    @classmethod
    def of_verdict(
        cls, verdict: Verdict, *, name: str, parameter: str, unit: str, device: str = "external"
    ) -> Result:
        """For counts that none of our sources took."""
        subject = SeriesId(name, parameter=parameter)
        return cls.of_rounds(subject, Origin(device, None, unit), verdict.rounds, [verdict])

    @cached_property
    def key(self) -> str:
        return self.subject.key(self.test, self.counter)

    @cached_property
    def quantity(self) -> Quantity:
        quantity = quantity_of(self.origin.device, self.origin.unit, self.counter)
        is_per_item = self.subject.tuned and not self.is_memory
        return quantity._replace(span="item") if is_per_item else quantity

    @property
    def is_memory(self) -> bool:
        return self.counter == MEMORY

    @property
    def read_together(self) -> str:
        """Equal for a measurement's counters of cycles, which mostly move as one."""
        return self.key if self.is_memory else self.subject.key(self.test, "")

    @property
    def fullest_point(self) -> float:
        """Where its count is highest. Of a comparison, its own side."""
        return max(zip(self.counts, self.points))[1] if self.kind == "sweep" else 0

    @property
    def fullest(self) -> Footprint | None:
        return dict(zip(self.points, self.footprints)).get(self.fullest_point)

    @property
    def is_nearly_full(self) -> bool:
        headroom = self.fullest.headroom if self.fullest else None
        return headroom is not None and headroom < LITTLE_HEADROOM and self.kind != "comparison"

    @property
    def points(self) -> Sequence[float]:
        return sorted(self.rounds[0])

    @property
    def counts(self) -> Sequence[float]:
        """The typical count at each point."""
        if self.fit:
            return self.fit.counts
        return [self.estimates[name].value for name in ("count", "against")[: len(self.rounds[0])]]

    @property
    def baseline_counts(self) -> dict[float, float]:
        """By point, what the gate compared with, at this run's speed of CPU."""
        if self.gate and self.gate.finding:
            return {shift.x: shift.old for shift in self.gate.finding.shifts}
        return dict(zip(self.points, self.gate.counts)) if self.gate else {}

    @property
    def per(self) -> Per | None:
        """What a count is of, once it is divided by its batches. Another program's is unknown."""
        if self.origin.device == "external" or self.quantity.span is None:
            return None
        if self.quantity.span == "item":
            return "item"
        return "batch" if self.batches_in(self.points[0]) else "step"

    def batches_in(self, x: float) -> int | None:
        """How many the count at a point paid for. A session of the user's own may not say."""
        subject = self.subject.against if x and self.subject.against else self.subject
        if self.origin.device == "external":
            return None
        if self.quantity.span == "batch":
            return 1
        if self.counter != "outer" or self.subject.tuned:
            return None
        if subject.parameter == "batches_per_step":
            return max(int(x), 1)
        return int(subject.config.get("batches_per_step", 1)) if self.origin.graph_digest else None

    @property
    def conditions(self) -> Conditions:
        return conditions(self.origin, self.points)

    @property
    def slug(self) -> str:
        """A name that is safe for a file or a spreadsheet cell, whatever the label holds."""
        words = re.sub(r"[^A-Za-z0-9_]+", "-", self.subject.name or self.subject.workload)[
            :40
        ].strip("-")
        return f"{words or 'series'}-{short_key(self.key)}"

    @property
    def plot_path(self) -> str:
        """Within the run folder. Only a sweep has a plot."""
        return f"plots/{self.slug}.png"

    @property
    def tile_plot_path(self) -> str:
        return f"plots/{self.slug}-tiles.png"

    @property
    def tuning_plot_path(self) -> str:
        return f"plots/{self.slug}-tuning.png"

    @property
    def leading_claims(self) -> list[Verdict]:
        return leading(self.claims)

    @property
    def lead(self) -> Verdict | None:
        """The claim that speaks for the series."""
        return next(iter(self.leading_claims), None)

    @property
    def outcome(self) -> str:
        lead = self.lead
        return "measured" if lead is None else lead.outcome

    @property
    def regressed(self) -> bool:
        return self.gate_is("regressed")

    def gate_is(self, *outcomes: str) -> bool:
        return self.gate is not None and self.gate.outcome in outcomes

    @property
    def fails_unasserted(self) -> bool:
        """Its claim failed, and its test passed without having required it."""
        asserted = any(claim.asserted for claim in self.claims)
        return self.outcome == "fail" and self.test_outcome == "passed" and not asserted

    @property
    def samples(self) -> int:
        return sum(map(len, self.rounds))

    def at_rate(self, mhz: float | None) -> Result:
        return replace(self, origin=self.origin.at_rate(mhz))

    def headline(self, claim: Verdict | None) -> str:
        return self.subject.sentence(self.counter, claim)


def leading(claims: Sequence[Any]) -> list[Any]:
    """Those that were asserted, if any were: the worst first, and a shape before a limit."""
    asserted = [claim for claim in claims if claim.asserted] or claims
    return sorted(asserted, key=lambda c: (OUTCOMES.index(c.outcome), c.tolerance is None))


def estimates_of(fit: Fit) -> dict[str, Estimate]:
    return {
        "slope": Estimate(fit.slope, fit.slope_interval),
        "overhead": Estimate(fit.overhead, fit.overhead_interval),
    }


def line_through(axis: Sequence[float], counts: Sequence[float]) -> dict[str, Estimate]:
    """The slope and overhead of typical counts, on another axis than they were fitted on."""
    middle, mean = sum(axis) / len(axis), sum(counts) / len(counts)
    offsets = [x - middle for x in axis]
    slope = sum(x * (n - mean) for x, n in zip(offsets, counts)) / sum(x * x for x in offsets)
    return {"slope": Estimate(slope), "overhead": Estimate(mean - slope * middle)}


def profiled(results: Iterable[Result]) -> list[Result]:
    """One result for each profile, which the counters and comparisons of a session share."""
    first: dict[object, Result] = {}
    for result in sorted(results, key=lambda r: (r.counter != "outer", r.kind == "comparison")):
        if result.profiles:
            first.setdefault((result.test, result.subject.label, result.profiles), result)
    return in_order(first.values())


def in_order(results: Iterable[Result]) -> list[Result]:
    """An order that does not depend on which worker finished first."""
    return sorted(
        results, key=lambda r: (r.test, r.subject.label, r.counter != "outer", r.counter, r.key)
    )


def latest_of(results: Iterable[Result]) -> list[Result]:
    """A test that was run again has stored a series twice, and its last attempt counts."""
    return list({result.key: result for result in results}.values())
