"""Claims about a sweep: that it has a shape, or that a unit of it costs no more than a limit."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Callable, Iterable, Iterator, Mapping, Sequence, cast

import numpy as np

from cyclecheck.errors import InputError
from cyclecheck.scaling.bends import Axis, level_margins
from cyclecheck.scaling.contrasts import Contrasts
from cyclecheck.scaling.decision import (
    FALSE_ALARM_RISK,
    INCLUSIVE,
    Decision,
    Early,
    check_limit,
    check_tolerance,
    conclude,
    settle,
    weigh,
)
from cyclecheck.scaling.estimators import Estimator
from cyclecheck.scaling.evidence import cause, doubts, falls, measures, terms
from cyclecheck.scaling.fitting import fit_shape, largest_bend, slope_weights
from cyclecheck.scaling.floors import Floors, floors_agree
from cyclecheck.scaling.samples import Samples
from cyclecheck.scaling.sampling import DEFAULT_BUDGET, Budget, Point, shuffled_rounds
from cyclecheck.scaling.shapes import CONSTANT, SHAPES, Expect, Shape, Sum, checked_points, shape_of
from cyclecheck.scaling.verdict import Bend, Outcome, Round, Verdict
from cyclecheck.scaling.wording import UNNAMED, Nouns, per_unit, with_interval

FLAT = 0.05  # of the count; a rise that may be larger than this is never called flat
MANY_POINTS = 8  # with more, a bend is judged so near an end that noise swamps it


def check_scaling(
    measure: Callable[[Point], float],
    points: Iterable[Point],
    *,
    expect: Expect = "linear",
    tolerance: float = 0.15,
    seed: int | None = None,
    budget: Budget = DEFAULT_BUDGET,
) -> Verdict:
    """Sample `measure(x)` at the points until it is clear whether it has the expected shape.

    `expect` is "constant", "linear", "nlogn", "quadratic", "cubic", a sum of those such as
    "linear+quadratic", or a function of the point.
    `tolerance` is the bend allowed: how far the cost per unit below a point may differ from the
    cost per unit above it. `seed` fixes the order of the samples.
    """
    if not callable(measure):
        raise InputError(
            f"`measure` must be a function of the point, not a {type(measure).__name__}. "
            "For counts already taken, use cyclecheck.scaling.judge_samples."
        )
    sampled = shuffled_rounds(measure, checked_points(points, expect), seed)
    rounds = cast(Iterator[Round], sampled)  # a mapping's keys are invariant, though we only read
    return judge_scaling(rounds, expect=expect, tolerance=tolerance, budget=budget)


def judge_scaling(
    rounds: Iterable[Round],
    *,
    expect: Expect = "linear",
    tolerance: float = 0.15,
    budget: Budget = DEFAULT_BUDGET,
    nouns: Nouns = UNNAMED,
) -> Verdict:
    """Whether the counts have the expected shape, taking only as many rounds as that needs."""
    check_tolerance(tolerance)
    claim = _HasShape(shape_of(expect), tolerance)
    decision = settle(_of_a_sweep(rounds, expect), claim.rule, budget, claim.shortcut)
    return claim.verdict(decision, nouns)


def judge_samples(
    samples: Mapping[float, Sequence[float]],
    *,
    expect: Expect = "linear",
    tolerance: float = 0.15,
    nouns: Nouns = UNNAMED,
) -> Verdict:
    """The same for counts already taken, any number at each point, all of them used."""
    check_tolerance(tolerance)
    claim = _HasShape(shape_of(expect), tolerance)
    checked_points(samples, expect)
    checked = Samples.by_point(samples)
    rounds: list[dict[float, float]] = [{} for _ in range(checked.sizes.max())]
    for point, counts in samples.items():
        for index, count in enumerate(counts):
            rounds[index][point] = count
    return claim.verdict(conclude(checked, rounds, claim.rule, claim.shortcut), nouns)


def judge_cost(
    rounds: Iterable[Round],
    limit: float,
    *,
    budget: Budget = DEFAULT_BUDGET,
    nouns: Nouns = UNNAMED,
) -> Verdict:
    """Whether the cost per unit, the slope of the fitted line, is within the limit."""
    check_limit(limit)

    def rule(estimator: Estimator, last: bool) -> Outcome:
        slope = slope_weights(estimator.samples.points)
        return weigh(estimator, Contrasts.over_all(-slope, offset=limit * INCLUSIVE))

    decision = settle(_of_a_sweep(rounds), rule, budget)
    fit = fit_shape(decision.estimator, SHAPES["linear"])
    cost = with_interval(fit.slope, fit.slope_interval, nouns.count)
    per = per_unit(nouns.parameter)
    evidence = f"{cost} per {per}, {fit.slope / limit:.1%} of the limit of {nouns.count(limit)}"
    claim = f"within {nouns.cost(limit)}"
    return decision.verdict(
        claim, [evidence], "set a limit further from the measured cost", fit=fit
    )


@dataclass(frozen=True)
class _HasShape:
    shape: Shape | Sum
    tolerance: float

    def rule(self, estimator: Estimator, last: bool) -> Outcome:
        points = estimator.samples.points
        if self.shape is CONSTANT:
            margins = level_margins(estimator.samples.typical, self.tolerance)
            return weigh(estimator, margins, chances=math.comb(len(points), 2))
        axis = self._axis(estimator.samples)
        outcome = weigh(estimator, axis.margins(self.tolerance), len(axis.knots))
        return "fail" if outcome == "inconclusive" and last and self._flat(estimator) else outcome

    def shortcut(self, samples: Samples) -> Early | None:
        if self.shape is CONSTANT or samples.exact:
            return None
        return floors_agree(samples, self._axis(samples), self.tolerance)

    def _axis(self, samples: Samples) -> Axis:
        return self.shape.axis(samples.points, samples.typical)

    def _flat(self, estimator: Estimator) -> bool:
        """Whether the rise from end to end is both small and too small to tell from none.

        The margins of a flat series are all zero, so noise would keep them undecided for ever.
        """
        counts = estimator.samples.typical
        rise = Contrasts(np.array([[0, len(counts) - 1]]), np.array([[-1.0, 1.0]]))
        (low,), (high,) = estimator.bounds(rise, FALSE_ALARM_RISK)
        small = min(FLAT, self.tolerance) * np.median(counts)
        return bool(low <= 0 <= high and max(high, np.ptp(counts)) < small)

    def _deciding_bend(self, outcome: Outcome, estimator: Estimator) -> Bend:
        """The bend as the evidence that decided saw it, so that it never contradicts a failure."""
        samples, axis = estimator.samples, self._axis(estimator.samples)
        if outcome != "fail":
            return largest_bend(estimator, axis)
        # The largest bend may be noise, where a smaller one is beyond doubt.
        margins = axis.margins(self.tolerance)
        broken = np.maximum(estimator.bounds(margins)[1], margins.of(samples.typical)) <= 0
        sure = axis.knots[broken.reshape(2, -1).any(axis=0)]
        if not sure.size:  # it failed for being flat, where a bend means nothing
            return replace(largest_bend(estimator, axis), interval=None)
        return largest_bend(estimator, replace(axis, knots=sure))

    def verdict(self, decision: Decision, nouns: Nouns) -> Verdict:
        samples, deciding = decision.estimator.samples, decision.estimator
        fit, counts, flat = fit_shape(deciding, self.shape), samples.typical, False
        early = self.shortcut(samples)
        if early and early.outcome == decision.outcome and samples.table is not None:
            deciding = Floors(samples, samples.table)
            counts = deciding.levels
        if self.shape is not CONSTANT:
            fit = replace(fit, bend=self._deciding_bend(decision.outcome, deciding))
            flat = self._flat(decision.estimator)
        failed = decision.outcome == "fail"
        rising = not (failed and (flat or falls(fit)))
        evidence = measures(fit, self.tolerance, nouns, rising)
        if decision.reason and fit.bend and fit.bend.above > 0:
            low, high = fit.bend.interval or (0, math.inf)
            if low <= self.tolerance <= high:  # the interval alone would leave a reader in doubt
                evidence.append(decision.reason)
        if failed:
            evidence.append(cause(fit, counts, self.tolerance, flat))
        elif decision.outcome == "pass":
            evidence += [*terms(fit, nouns), *doubts(fit, self.shape, self.tolerance)]
        wider = "use fewer points" if len(fit.points) > MANY_POINTS else "spread the points wider"
        remedy = "loosen the tolerance" if self.shape is CONSTANT else wider
        return decision.verdict(self.shape.name, evidence, remedy, self.tolerance, fit)


def _of_a_sweep(rounds: Iterable[Round], expect: Expect = "linear") -> Iterator[Round]:
    for index, counts in enumerate(rounds):
        if index == 0:
            checked_points(counts, expect)
        yield counts
