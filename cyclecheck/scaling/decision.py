"""The one rule behind every claim, and the loop that samples until it gives an answer.

A claim is a set of margins: contrasts that are all above zero exactly when the claim is true.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Callable, Iterable, NamedTuple, Optional, Sequence

import numpy as np

from cyclecheck.errors import InputError
from cyclecheck.scaling.contrasts import Contrasts
from cyclecheck.scaling.estimators import RISK, Estimator, Ranks, estimators
from cyclecheck.scaling.samples import Samples
from cyclecheck.scaling.sampling import Budget, SteadyRound, stopwatch
from cyclecheck.scaling.verdict import Fit, Outcome, Round, Verdict
from cyclecheck.scaling.wording import format_share

EXACT_ROUNDS, STEADY_EXACT_ROUNDS = 3, 2  # a coarse or noisy clock can tie twice by luck
FALSE_ALARM_RISK = 0.01  # for a claim that is only just true; it falls fast away from the edge
INCLUSIVE = 1 + 1e-12  # stretches a limit so that a count exactly on it is within it

Rule = Callable[[Estimator, bool], Outcome]
"""The outcome so far, given the estimates and whether more samples would be no use or not come."""


class Early(NamedTuple):
    """An outcome for noisy rounds that have not yet satisfied the rule, and why."""

    outcome: Outcome
    reason: str


Shortcut = Callable[[Samples], Optional[Early]]


@dataclass(frozen=True)
class Decision:
    """An outcome, before it is put into words."""

    outcome: Outcome
    estimator: Estimator
    rounds: Sequence[Round]
    reason: str = ""  # if it came early
    ending: str = "there are no more samples"

    def verdict(
        self,
        claim: str,
        evidence: Sequence[str],
        remedy: str,
        tolerance: float | None = None,
        fit: Fit | None = None,
    ) -> Verdict:
        samples, lines = self.estimator.samples, list(evidence)
        noise = samples.noise
        if noise is None:
            lines.append("the noise is unknown without repeats, so the counts are judged as given")
        elif self.outcome == "inconclusive":
            lines.append(
                f"undecided after {len(samples.values)} samples with {format_share(noise)} noise: "
                f"{self.ending}"
            )
            lines.append(f"take more samples, use a quieter machine, or {remedy}")
        return Verdict(self.outcome, claim, tuple(lines), tuple(self.rounds), noise, tolerance, fit)


def weigh(
    estimator: Estimator, margins: Contrasts, chances: int = 1, miss_risk: float = RISK
) -> Outcome:
    """Pass if every margin is clearly above zero, and fail if one is clearly not.

    The risk of a false alarm is shared among the `chances` that noise has to raise one.
    """
    typical = margins.of(estimator.samples.typical)
    if typical.min() > 0:
        low, _ = estimator.bounds(margins, miss_risk)
        return "pass" if low.min() > 0 else "inconclusive"
    _, high = estimator.bounds(margins, FALSE_ALARM_RISK / chances)
    # Interference hits long samples more often than short ones, which can bend most rounds the
    # same way. It leaves the lowest samples alone, so they must show the fault too.
    lowest = margins.of(estimator.samples.quantile(0.25))
    return "fail" if np.any((high <= 0) & (typical <= 0) & (lowest <= 0)) else "inconclusive"


def settle(
    rounds: Iterable[Round], rule: Rule, budget: Budget, shortcut: Shortcut | None = None
) -> Decision:
    """Take rounds until there is an answer, the budget is spent or the rounds end."""
    if not isinstance(budget, Budget):
        raise InputError(
            f"The budget must be a Budget, such as Budget(samples=300, seconds=5), not {budget!r}."
        )
    taken: list[Round] = []
    started, ending = math.inf, Decision.ending
    for counts in rounds:
        taken.append(dict(counts))
        samples = Samples.by_round(taken)
        now = stopwatch.read()
        started = min(started, now)
        if len(taken) < EXACT_ROUNDS:
            steady = isinstance(counts, SteadyRound) and samples.exact
            if not steady or len(taken) < STEADY_EXACT_ROUNDS:
                continue
        elif limit := budget.spent(counts, len(taken), now - started):
            ending = f"the budget is {limit}"
            break
        estimator = estimators(samples)[0]
        # A few noisy rounds can agree by luck, so the rule waits until there are enough to rank.
        if samples.exact or isinstance(estimator, Ranks):
            outcome = rule(estimator, samples.exact)
            if outcome != "inconclusive":
                return Decision(outcome, estimator, taken)
        if shortcut and (early := shortcut(samples)):
            return Decision(early.outcome, estimator, taken, early.reason)
    return replace(conclude(Samples.by_round(taken), taken, rule, shortcut), ending=ending)


def conclude(
    samples: Samples, rounds: Sequence[Round], rule: Rule, shortcut: Shortcut | None
) -> Decision:
    """The best answer from samples that will not grow."""
    first, *others = estimators(samples)
    if (outcome := rule(first, True)) != "inconclusive":
        return Decision(outcome, first, rounds)
    if shortcut and (early := shortcut(samples)):
        return Decision(early.outcome, first, rounds, early.reason)
    for estimator in others:
        if (outcome := rule(estimator, True)) != "inconclusive":
            return Decision(outcome, estimator, rounds)
    return Decision("inconclusive", first, rounds)


def check_tolerance(tolerance: float) -> None:
    if not (isinstance(tolerance, Real) and 0 < float(tolerance) < 1):
        raise InputError(
            f"The tolerance must be between 0 and 1, such as 0.15 for 15%, not {tolerance!r}."
        )


def check_limit(limit: float) -> None:
    if not (isinstance(limit, Real) and 0 < float(limit) < math.inf):
        raise InputError(f"The limit must be a finite number above zero, not {limit!r}.")
