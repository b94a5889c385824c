"""Claims about two things sampled in turns. Their rounds are keyed 0 and 1."""

from __future__ import annotations

from typing import Iterable, Iterator

import numpy as np

from cyclecheck.errors import InputError
from cyclecheck.scaling.contrasts import Contrasts
from cyclecheck.scaling.decision import INCLUSIVE, check_limit, check_tolerance, settle, weigh
from cyclecheck.scaling.fitting import ratio_interval
from cyclecheck.scaling.sampling import DEFAULT_BUDGET, Budget
from cyclecheck.scaling.verdict import Round, Verdict
from cyclecheck.scaling.wording import UNNAMED, Nouns, format_share, format_tolerance, with_interval

# Stricter than for a sweep, because an optimisation that does nothing sits right on the limit.
RATIO_MISS_RISK = 0.002

_FIRST, _SECOND = Contrasts.over_all([1, 0]), Contrasts.over_all([0, 1])


def judge_ratio(
    rounds: Iterable[Round],
    limit: float = 1.0,
    *,
    budget: Budget = DEFAULT_BUDGET,
    names: tuple[str, str] = ("A", "B"),
    nouns: Nouns = UNNAMED,
) -> Verdict:
    """Whether the first costs at most `limit` times the second; at 1, strictly less."""
    check_limit(limit)
    margin = Contrasts.over_all([-1, 1 if limit == 1 else limit * INCLUSIVE])
    decision = settle(
        _of_a_pair(rounds),
        lambda estimator, last: weigh(estimator, margin, miss_risk=RATIO_MISS_RISK),
        budget,
    )
    first, second = decision.estimator.samples.typical.tolist()
    interval = ratio_interval(decision.estimator, _FIRST, _SECOND, first / second)
    evidence = [
        f"{names[0]} {nouns.count(first)}, {names[1]} {nouns.count(second)}",
        f"ratio {with_interval(first / second, interval, '{:.3f}'.format)}, limit {limit:g}",
    ]
    claim = f"cheaper than {names[1]}" if limit == 1 else f"within {limit:g} times {names[1]}"
    return decision.verdict(claim, evidence, "set a limit further from the measured ratio")


def judge_repeatable(
    rounds: Iterable[Round],
    tolerance: float = 0.15,
    *,
    budget: Budget = DEFAULT_BUDGET,
    nouns: Nouns = UNNAMED,
) -> Verdict:
    """Whether two copies of one thing differ by under the tolerance, relative to the cheaper."""
    check_tolerance(tolerance)
    margins = Contrasts.over_all([[1 + tolerance, -1], [-1, 1 + tolerance]])
    decision = settle(_of_a_pair(rounds), lambda estimator, last: weigh(estimator, margins), budget)
    first, second = decision.estimator.samples.typical.tolist()
    dearer, cheaper = (_FIRST, _SECOND) if first > second else (_SECOND, _FIRST)
    gap = abs(first - second) / min(first, second)
    difference = Contrasts.over_all(np.subtract(dearer.weights, cheaper.weights))
    interval = ratio_interval(decision.estimator, difference, cheaper, gap)
    shown = with_interval(gap, interval, format_share)
    evidence = [
        f"one copy {nouns.count(first)}, the other {nouns.count(second)}",
        f"gap {shown}, tolerance {format_tolerance(tolerance)}",
    ]
    return decision.verdict("repeatable", evidence, "loosen the tolerance", tolerance)


def _of_a_pair(rounds: Iterable[Round]) -> Iterator[Round]:
    for counts in rounds:
        if counts.keys() != {0, 1}:
            raise InputError(
                f"Each round of a comparison holds two counts, with the keys 0 and 1, "
                f"but one has the keys {list(counts)}."
            )
        yield counts
