"""The claim that replicas scale: each one added does its share of the work in the same step."""

from __future__ import annotations

from numbers import Real
from typing import Iterable, Sequence

import numpy as np

from cyclecheck.errors import InputError
from cyclecheck.scaling import Budget, Round, Verdict, fit_rounds, format_count
from cyclecheck.scaling.contrasts import Contrasts
from cyclecheck.scaling.decision import INCLUSIVE, settle, weigh
from cyclecheck.scaling.fitting import ratio_interval
from cyclecheck.scaling.wording import format_tolerance, with_interval


def check_efficiency(at_least: float) -> None:
    if not (isinstance(at_least, Real) and 0 < float(at_least) <= 1):
        raise InputError(
            f"An efficiency is above 0 and up to 1, such as 0.9 for 90%, not {at_least!r}."
        )


def judge_efficiency(
    rounds: Iterable[Round], replicas: Sequence[float], at_least: float, budget: Budget
) -> Verdict:
    """Every replica gets as many items, so efficiency is the first count over each later one."""
    fewest, *others = np.eye(len(replicas))
    margins = Contrasts.over_all([fewest * INCLUSIVE - at_least * each for each in others])
    decision = settle(rounds, lambda estimator, _: weigh(estimator, margins, len(others)), budget)
    base, *counts = decision.estimator.samples.typical.tolist()
    evidence = [f"replicas={replicas[0]}: {format_count(base)} a step"]
    for number, count, picked in zip(replicas[1:], counts, others):
        sides = Contrasts.over_all(fewest), Contrasts.over_all(picked)
        interval = ratio_interval(decision.estimator, *sides, base / count)
        shown = with_interval(base / count, interval, "{:.1%}".format)
        evidence.append(f"replicas={number}: {format_count(count)} a step, efficiency {shown}")
    if decision.outcome == "fail":
        evidence.append('if synthetic_data="zeros" cures it, the replicas are waiting for the host')
    claim = f"at least {format_tolerance(at_least)} efficient"
    fit = fit_rounds(decision.rounds, "constant")
    return decision.verdict(claim, evidence, "ask for less", fit=fit)
