"""Sampling, fits and verdicts, for any counter. docs/method.md explains the method."""

from cyclecheck.scaling.comparisons import judge_ratio, judge_repeatable
from cyclecheck.scaling.fitting import fit_rounds, typical
from cyclecheck.scaling.sampling import Budget, shuffled_rounds
from cyclecheck.scaling.shapes import SHAPES, Expect, checked_points
from cyclecheck.scaling.sweeps import check_scaling, judge_cost, judge_samples, judge_scaling
from cyclecheck.scaling.verdict import Bend, Fit, Interval, Outcome, Round, Verdict
from cyclecheck.scaling.wording import format_count

__all__ = [
    "SHAPES",
    "Bend",
    "Budget",
    "Expect",
    "Fit",
    "Interval",
    "Outcome",
    "Round",
    "Verdict",
    "check_scaling",
    "checked_points",
    "fit_rounds",
    "format_count",
    "judge_cost",
    "judge_ratio",
    "judge_repeatable",
    "judge_samples",
    "judge_scaling",
    "shuffled_rounds",
    "typical",
]
