"""Judge the sweeps of an outside file by the same rule as our own."""

from __future__ import annotations

import math
from dataclasses import replace

import pandas as pd

from cyclecheck.errors import InputError
from cyclecheck.importers.sweeps import ImportedSweep, Reading
from cyclecheck.results.result import Result
from cyclecheck.scaling import Budget, judge_samples, judge_scaling
from cyclecheck.scaling.decision import check_tolerance
from cyclecheck.scaling.wording import Nouns

# A replay judges again after every round, which suits a run's samples but not a million.
_MOST_REPLAYED = 5000
_ALL = Budget(samples=2 * _MOST_REPLAYED, seconds=math.inf)
_SMALLEST, _LARGEST = 1e-50, 1e50  # so that a fit can cube a number, and square that


def judge_reading(
    reading: Reading, expect: str | None, tolerance: float
) -> tuple[list[Result], list[str]]:
    """A result for each series that can be judged, and why each other one cannot."""
    check_tolerance(tolerance)
    results, refusals = [], list(reading.refusals)
    for series in reading.series:
        try:
            results.append(_judge(series, expect, tolerance))
        except InputError as error:
            refusals.append(f"{series.name!r} over {series.parameter!r}: {error}")
    return results, refusals


def _judge(series: ImportedSweep, expect: str | None, tolerance: float) -> Result:
    sizes = series.samples[["x", "count"]].abs().to_numpy()
    if len(beyond := sizes[(sizes > _LARGEST) | ((sizes > 0) & (sizes < _SMALLEST))]):
        raise InputError(
            f"{beyond[0]:.3g} is outside {_SMALLEST:g} to {_LARGEST:g}, the range that can be "
            "judged. Correct it, or use another unit."
        )
    # Unless told, expect a line. But an inner counter covers one batch, however many there are.
    one_batch = series.counter.startswith("inner") and series.parameter == "batches_per_step"
    expect = expect or ("constant" if one_batch else "linear")
    nouns = Nouns(series.parameter, series.unit)
    if rounds := _rounds(series.samples):
        # Round by round, this stops where the run's own claim stopped, and so agrees with it.
        verdict = judge_scaling(
            rounds, expect=expect, tolerance=tolerance, budget=_ALL, nouns=nouns
        )
    else:
        counts: dict[float, list[float]] = {}
        for x, count in zip(series.samples["x"].tolist(), series.samples["count"].tolist()):
            counts.setdefault(x, []).append(count)
        verdict = judge_samples(counts, expect=expect, tolerance=tolerance, nouns=nouns)
    result = Result.of_verdict(
        verdict,
        name=series.name,
        parameter=series.parameter,
        unit=series.unit,
        device=series.device,
    )
    return replace(result, counter=series.counter)


def _rounds(samples: pd.DataFrame) -> list[dict[float, float]]:
    """The rounds of one run, or none if rows were removed or several runs were joined."""
    if "round" not in samples or len(samples) > _MOST_REPLAYED:
        return []
    rounds = [dict(zip(s["x"], s["count"])) for _, s in samples.groupby("round", sort=False)]
    whole = len(samples) == sum(map(len, rounds)) == len(rounds) * samples["x"].nunique()
    return rounds if whole else []
