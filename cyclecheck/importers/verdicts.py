"""Judge the sweeps of an outside file by the same rule as our own."""

from __future__ import annotations

import math
from dataclasses import replace

import pandas as pd

from cyclecheck.errors import InputError
from cyclecheck.importers.sweeps import ImportedSweep, Reading
from cyclecheck.results.identity import per_unit
from cyclecheck.results.result import Result
from cyclecheck.scaling import Budget, Round, judge_samples, judge_scaling
from cyclecheck.scaling.decision import check_tolerance

# A replay judges again after every round, which suits a run's samples but not a million.
_MOST_REPLAYED = 5000
_NO_LIMIT = Budget(samples=2 * _MOST_REPLAYED, seconds=math.inf)


def judge_reading(
    reading: Reading, expect: str | None, tolerance: float
) -> tuple[list[Result], list[str]]:
    """A result for each series that can be judged, and why each other one cannot.

    Without `expect`, each is held to its usual shape.
    """
    check_tolerance(tolerance)
    results, refusals = [], list(reading.refusals)
    for series in reading.series:
        try:
            results.append(_judge(series, expect or _usual_shape(series), tolerance))
        except InputError as error:
            refusals.append(f"{series.name!r} over {series.parameter!r}: {error}")
    return results, refusals


def _usual_shape(series: ImportedSweep) -> str:
    """An inner counter covers one batch, however many the step has."""
    one_batch = series.counter.startswith("inner") and series.parameter == "batches_per_step"
    return "constant" if one_batch else "linear"


def _judge(series: ImportedSweep, expect: str, tolerance: float) -> Result:
    per = per_unit(series.parameter)
    rounds = _rounds(series.samples)
    if rounds:
        # Round by round, this stops where the run's own claim stopped, and so agrees with it.
        verdict = judge_scaling(
            rounds, expect=expect, tolerance=tolerance, budget=_NO_LIMIT, per=per
        )
    else:
        verdict = judge_samples(
            _by_point(series.samples), expect=expect, tolerance=tolerance, per=per
        )
    result = Result.of_verdict(
        verdict,
        name=series.name,
        parameter=series.parameter,
        unit=series.unit,
        device=series.device,
    )
    return replace(result, counter=series.counter)


def _rounds(samples: pd.DataFrame) -> list[Round]:
    """The rounds of one run, or none if rows were removed or several runs were joined."""
    if "round" not in samples or len(samples) > _MOST_REPLAYED:
        return []
    rounds: dict[str, dict[float, float]] = {}
    for number, x, count in zip(samples["round"], samples["x"], samples["count"]):
        rounds.setdefault(number, {})[x] = count
    whole = len(samples) == sum(map(len, rounds.values())) == len(rounds) * samples["x"].nunique()
    return list(rounds.values()) if whole else []


def _by_point(samples: pd.DataFrame) -> dict[float, list[float]]:
    counts: dict[float, list[float]] = {}
    for x, count in zip(samples["x"].tolist(), samples["count"].tolist()):
        counts.setdefault(x, []).append(count)
    return counts
