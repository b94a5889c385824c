"""Result: one series of one run. Every table, plot and page is drawn from these."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any, Iterable, Mapping

from cyclecheck.measure.source import Origin
from cyclecheck.measure.subject import Subject
from cyclecheck.measure.trial import Kind, Series, counted, sentence
from cyclecheck.scaling import Fit, Interval, Outcome, Round, Verdict, fit_rounds, typical

OUTCOMES = ("fail", "inconclusive", "pass", "measured")
"""Worst first. A series about which nothing was claimed is just measured."""


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval | None


@dataclass(frozen=True)
class Claim:
    """A verdict without its samples, which the result holds once for all its claims."""

    claim: str
    outcome: Outcome
    evidence: tuple[str, ...]
    samples: int
    noise: float | None
    tolerance: float | None
    fit: Fit | None


@dataclass(frozen=True)
class Gate:
    """How a result stands against its baseline."""

    outcome: str  # ok, regressed, inconclusive or no-baseline
    evidence: tuple[str, ...]  # lines for a person
    baseline: str | None = None  # the run or the file that it came from
    change: float | None = None  # relative, of the estimate that fared worst, or else moved most
    least_seen: float | None = None  # the smallest rise that shows, where noise hides the threshold


@dataclass(frozen=True)
class Result:
    test: str
    subject: Subject
    counter: str
    kind: Kind
    origin: Origin
    rounds: tuple[Round, ...]
    fit: Fit | None  # of a sweep
    estimates: Mapping[str, Estimate]  # slope and overhead, or count, and `against` if compared
    claims: tuple[Claim, ...]
    test_outcome: str | None = None  # a test may catch a failed claim, or fail for other reasons
    reference: tuple[float, ...] = ()  # the count of the device's reference work in each round
    threshold: float | None = None  # the rise that its test calls a regression
    gate: Gate | None = None

    @classmethod
    def of_series(cls, series: Series, test: str = "") -> Result:
        fit = _sweep_fit(series) if series.kind == "sweep" else None
        claims = tuple(
            Claim(v.claim, v.outcome, v.evidence, v.samples, v.noise, v.tolerance, v.fit)
            for v in series.verdicts
        )
        return cls(
            test,
            series.subject,
            series.counter,
            series.kind,
            series.origin,
            series.rounds,
            fit,
            _fit_estimates(fit) if fit else _count_estimates(series.rounds),
            claims,
            reference=series.reference,
        )

    @classmethod
    def of_verdict(
        cls, verdict: Verdict, *, name: str, parameter: str, unit: str, device: str = "external"
    ) -> Result:
        return cls.of_series(outside_series(verdict, name, parameter, Origin(device, None, unit)))

    @property
    def key(self) -> str:
        """Finds this series in other runs. Empty fields stay out, so a new one changes no key."""
        made_from = {"test": self.test, "counter": self.counter, **identity(self.subject)}
        return hashlib.sha256(json.dumps(made_from, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def slug(self) -> str:
        """A name that is safe for a file or a spreadsheet cell, whatever the label holds."""
        words = re.sub(r"[^A-Za-z0-9_]+", "-", self.subject.label)[:40].strip("-")
        return f"{words or 'series'}-{self.key[:8]}"

    @property
    def plot_path(self) -> str:
        """Within the run folder. Only a sweep has a plot."""
        return f"plots/{self.slug}.png"

    @property
    def worst_claim(self) -> Claim | None:
        return min(self.claims, key=lambda claim: OUTCOMES.index(claim.outcome), default=None)

    @property
    def outcome(self) -> str:
        return self.worst_claim.outcome if self.worst_claim else "measured"

    @property
    def regressed(self) -> bool:
        return self.gate is not None and self.gate.outcome == "regressed"

    @property
    def samples(self) -> int:
        return sum(map(len, self.rounds))

    def headline(self, claim: Claim | None) -> str:
        if claim:
            return sentence(self.subject, self.counter, claim.outcome, claim.claim)
        over = f" over {self.subject.parameter}" if self.subject.parameter else ""
        return counted(self.subject, self.counter) + over


def outside_series(verdict: Verdict, name: str, parameter: str, origin: Origin) -> Series:
    """A verdict on counts that none of our sources took."""
    subject = Subject(name, parameter=parameter)
    return Series(subject, "outer", "sweep", origin, verdict.rounds, (verdict,))


def identity(subject: Subject) -> dict[str, Any]:
    fields = {**vars(subject), "against": subject.against and identity(subject.against)}
    return {name: value for name, value in fields.items() if value}


def in_order(results: Iterable[Result]) -> list[Result]:
    """An order that does not depend on which worker finished first."""
    return sorted(
        results, key=lambda r: (r.test, r.subject.label, r.counter != "outer", r.counter, r.key)
    )


def _sweep_fit(series: Series) -> Fit:
    """The fit behind the first claim, which says what the slope is a slope of."""
    claimed = [verdict.fit for verdict in series.verdicts if verdict.fit]
    return claimed[0] if claimed else fit_rounds(series.rounds)


def _fit_estimates(fit: Fit) -> dict[str, Estimate]:
    return {
        "slope": Estimate(fit.slope, fit.slope_interval),
        "overhead": Estimate(fit.overhead, fit.overhead_interval),
    }


def _count_estimates(rounds: tuple[Round, ...]) -> dict[str, Estimate]:
    return {
        name: Estimate(*typical([taken[side] for taken in rounds]))
        for name, side in zip(("count", "against"), sorted(rounds[0]))
    }
