"""What the samples say about a claim, with the evidence."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from statistics import median
from typing import Literal, Mapping, NoReturn, Optional, Tuple

from cyclecheck.errors import Inconclusive

Outcome = Literal["pass", "fail", "inconclusive"]
Interval = Tuple[float, float]
"""A 95% confidence interval."""
Round = Mapping[float, float]
"""One count for each point, in the order they were taken."""

FORMULAS = {
    "constant": "x",  # fitted as a line, whose slope should come to nothing
    "linear": "x",
    "nlogn": "x log2 x",
    "quadratic": "x^2",
    "cubic": "x^3",
}
"""The named shapes, the slowest to grow first."""

OPPOSITE: Mapping[Outcome, Outcome] = {
    "pass": "fail",
    "fail": "pass",
    "inconclusive": "inconclusive",
}
_VERBS = {"pass": "is", "fail": "is not", "inconclusive": "may or may not be"}


@dataclass(frozen=True)
class Bend:
    """Where the cost per unit changes most."""

    at: float
    below: float  # cost per unit from the first point up to `at`
    above: float  # and from there up to the last
    size: float  # their gap, relative to `above`
    interval: Optional[Interval]


@dataclass(frozen=True)
class Fit:
    """`count = overhead + slope * scaled`, over the points in rising order.

    For a sum of shapes, the slope is the average cost per unit of x over the sweep.
    """

    shape: str
    points: Tuple[float, ...]
    scaled: Tuple[float, ...]  # the shape's value at each point
    counts: Tuple[float, ...]  # the typical count at each point, which the fit rests on
    slope: float
    slope_interval: Optional[Interval]  # None when the noise is unknown
    overhead: float
    overhead_interval: Optional[Interval]
    bend: Optional[Bend]
    terms: Mapping[str, float] = field(default_factory=dict, hash=False)  # of a sum only

    @property
    def formula(self) -> str:
        """What the slope is a cost of, such as "x^2"."""
        # A user's function is stored as "linear in f(x)".
        return "x" if self.terms else FORMULAS.get(self.shape, self.shape.rpartition(" ")[2])


@dataclass
class Verdict:
    """The outcome of one claim."""

    outcome: Outcome
    claim: str  # reads on from "is" or "is not": "linear", "cheaper than B"
    evidence: Tuple[str, ...]  # lines for a person: the numbers, the cause, the next step
    rounds: Tuple[Round, ...] = field(repr=False)
    noise: Optional[float]  # standard deviation at a point over its level; None if unknown
    tolerance: Optional[float] = None
    fit: Optional[Fit] = None  # for claims about a sweep
    heading: str = field(default="", compare=False)  # says what was counted, where that is known
    asserted: bool = field(default=False, compare=False)  # whether `require` has been called
    negated: bool = False  # a control, which claims that the counts lack the fit's shape

    def require(self) -> Verdict:
        """This verdict if it is a pass; otherwise AssertionError or Inconclusive."""
        __tracebackhide__ = True
        self.asserted = True
        if self.outcome == "pass":
            return self
        message = "\n  ".join([self.heading or f"the count {self.predicate}", *self.evidence])
        error = AssertionError(message) if self.outcome == "fail" else Inconclusive(message)
        vars(error)["verdict"] = self  # so that a page need not show both
        raise error

    @property
    def predicate(self) -> str:
        """Such as "is not linear"."""
        return self.predicate_in(None)

    def predicate_in(self, parameter: str | None) -> str:
        """Such as "is not linear in size"."""
        verb, claim, fit = _VERBS[self.outcome], self.claim, self.fit
        if fit and self.negated:
            verb, claim = _VERBS[OPPOSITE[self.outcome]], fit.shape
        if fit is None or parameter is None:
            return f"{verb} {claim}"
        if not (fit.terms or fit.shape in FORMULAS):  # a function of the user's own
            return f"{verb} linear in {in_terms_of(parameter, fit.formula)}"
        limits_the_slope = self.tolerance is None and fit.shape != "constant"
        return f"{verb} {claim}" if limits_the_slope else f"{verb} {claim} in {parameter}"

    @property
    def slope(self) -> float:
        return self._fitted.slope

    @property
    def slope_interval(self) -> Interval | None:
        return self._fitted.slope_interval

    @property
    def overhead(self) -> float:
        return self._fitted.overhead

    @property
    def overhead_interval(self) -> Interval | None:
        return self._fitted.overhead_interval

    @property
    def terms(self) -> dict[str, float]:
        """The coefficient of each shape that was claimed."""
        fit = self._fitted
        alone = median(fit.counts) if fit.shape == "constant" else fit.slope
        return dict(fit.terms or {fit.shape: alone})

    @property
    def bend(self) -> Bend | None:
        return self._fitted.bend

    @property
    def samples(self) -> int:
        return sum(map(len, self.rounds))

    @property
    def _fitted(self) -> Fit:
        if self.fit is None:
            raise AttributeError(f'"{self.claim}" is not a claim about a sweep, so it has no fit.')
        return self.fit

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A verdict has three outcomes: call `verdict.require()`, or read `.outcome`."
        )


def in_terms_of(parameter: str, formula: str) -> str:
    """Such as "size^2" for "x^2"."""
    return re.sub(r"\bx\b(?!\()", lambda _: parameter, formula)
