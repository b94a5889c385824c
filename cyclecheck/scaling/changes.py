"""Where a history moves to a new level. docs/method.md explains the method."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cyclecheck.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]

_ROUNDING = 1e-10  # of the typical value: a difference that arithmetic alone can make
_RECENT = 60  # runs that say what the noise is at present
_SHORTEST = 3  # runs in a noisy level, unless it is the latest

# In standard deviations:
_OUTLIER = 4.0
_PROPOSED = 3.0
_LATEST = 2.8  # for a level of a run or two, which has only one place to be
_MARGIN = 2.2  # beyond the largest step that a search of pure noise tends to find


def find_changes(values: Iterable[float]) -> list[int]:
    """The indexes at which a new level starts, in rising order.

    One run that strays and comes back is no level, but the last run alone can begin one.
    """
    history = _checked(values)
    if len(history) < 3:
        return []
    rounding = _ROUNDING * float(np.median(np.abs(history)) or np.abs(history).max())
    moved = np.abs(np.diff(history)) > rounding
    strays = moved[:-1] & (np.abs(history[2:] - history[:-2]) <= rounding)
    if _is_exact(moved, strays):
        moved[:-1] &= ~strays
        moved[1:] &= ~strays
        return [int(at) + 1 for at in np.flatnonzero(moved)]
    centred = history - np.median(history)
    size = np.abs(centred).max()
    return _NoisyHistory(centred / size, rounding / size).changes()


def _checked(values: Iterable[float]) -> Floats:
    try:
        history = np.array(list(values), dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"find_changes takes one number for each run: {error}") from None
    if history.ndim != 1:
        raise InputError("find_changes takes one number for each run, not a table.")
    for at in np.flatnonzero(~np.isfinite(history)):
        raise InputError(f"The value at index {at} is {history[at]}. Leave that run out.")
    return history


def _is_exact(moved: NDArray[np.bool_], strays: NDArray[np.bool_]) -> bool:
    """A coarse clock repeats itself too, but it often strays and comes back."""
    restless = np.convolve(moved, np.ones(10)).max() >= 9
    return bool(moved.mean() <= 0.5 and strays.sum() <= 1 + len(moved) / 50 and not restless)


class _NoisyHistory:
    """Steps are proposed freely, and then the weakest is dropped until all the rest stand."""

    def __init__(self, values: Floats, rounding: float) -> None:
        self._raw = values
        self._noise = np.maximum(_local_noise(values), rounding)
        # Mirrored at the start, where a lone run is an outlier; held at the end, where it is news.
        padded = np.concatenate([values[2:0:-1], values, values[[-1, -1]]])
        median = np.sort(sliding_window_view(padded, 5))[:, 2]
        self._values = np.where(np.abs(values - median) > _OUTLIER * self._noise, median, values)
        self._sums = np.concatenate([[0], np.cumsum(self._values)])

    def changes(self) -> list[int]:
        runs = len(self._values)
        edges = self._pruned(sorted({0, *self._proposed(), runs - 1, runs}))
        for n in range(1, len(edges) - 1):  # now that its neighbours are known
            edges[n] = self._best_split(edges[n - 1], edges[n + 1])
        return self._pruned(edges)[1:-1]

    def _best_split(self, start: int, end: int) -> int:
        at = np.arange(start + 1, end)
        explained = self._contrast(start, at, end) ** 2
        if end == len(self._values):  # in a close call, the run before the last was only noise
            explained[-1] += 4 * self._noise[-1] ** 2
        return int(at[explained.argmax()])

    def _proposed(self) -> list[int]:
        """Binary segmentation, with windows of every width so that a short level shows too."""
        found, pending = [], [(0, len(self._values))]
        while pending:
            start, end = pending.pop()
            at = np.arange(start + 1, end)
            if not len(at):
                continue
            widths = 4 ** np.arange(1, math.ceil(math.log(end - start, 4)) + 1)[:, None]
            windows = np.maximum(at - widths, start), at, np.minimum(at + widths, end)
            scores = self._contrast(*windows).max(axis=0)
            scores[scores < _PROPOSED * self._noise[at]] = 0
            if scores.any():
                best = int(at[scores.argmax()])
                found.append(best)
                pending += [(start, best), (best, end)]
        return found

    def _contrast(
        self, start: int | NDArray[np.int_], at: NDArray[np.int_], end: int | NDArray[np.int_]
    ) -> Floats:
        """The gap between the means either side of `at`, in standard errors of unit noise."""
        sums, before, after = self._sums, at - start, end - at
        gap = (sums[end] - sums[at]) / after - (sums[at] - sums[start]) / before
        contrast: Floats = np.abs(gap) / np.sqrt(1 / before + 1 / after)
        return contrast

    def _pruned(self, edges: list[int]) -> list[int]:
        strengths = [self._strength(*each) for each in zip(edges, edges[1:], edges[2:])]
        while strengths and min(strengths) < 1:
            weakest = strengths.index(min(strengths))
            start, at, end = edges[weakest : weakest + 3]
            # It may only be misplaced, as in a slow drift, which would else be dropped bit by bit.
            better = self._best_split(start, end)
            if better != at and self._strength(start, better, end) >= 1:
                edges[weakest + 1] = better
            else:
                del strengths[weakest], edges[weakest + 1]
            for n in range(max(weakest - 1, 0), min(weakest + 2, len(strengths))):
                strengths[n] = self._strength(*edges[n : n + 3])
        return edges

    def _strength(self, start: int, at: int, end: int) -> float:
        """The evidence for a step at `at`, as a share of what is needed."""
        runs = len(self._values)
        if end - start < 4:
            return 0.0
        if end == runs and end - at < _SHORTEST:
            return self._strength_of_latest(max(start, at - _RECENT), at)
        before, after = self._values[start:at], self._values[at:end]
        means = before.mean(), after.mean()
        gap = abs(means[1] - means[0])
        residuals = np.concatenate([before - means[0], after - means[1]])
        freedom = len(residuals) - 2
        variance = float(residuals @ residuals) / freedom
        # Noise that comes in spells averages out slowly: this many runs are worth one.
        spell = _spell(residuals)
        error = sum(
            max(variance, float(noise @ noise) / len(noise)) * min(spell / len(noise), 1)
            for noise in (self._noise[start:at], self._noise[at:end])
        )
        shorter = min(len(before), len(after))
        needed = math.sqrt(2 * math.log(runs / shorter)) + _MARGIN
        strength = _as_normal(gap / math.sqrt(error), freedom) / needed
        return min(strength, 0.99) if shorter < _SHORTEST or gap**2 < variance else strength

    def _strength_of_latest(self, start: int, at: int) -> float:
        """A run or two must stand out from the noise, and from the outliers that are a habit."""
        before, after = self._values[start:at], self._values[at:]
        if len(before) < _SHORTEST:
            return 0.0
        level = before.mean()
        gap = after.mean() - level
        # Noise may have grown of late. A shorter view is less sure, so it counts for less.
        views = before.std(ddof=1), 0.8 * before[-20:].std(ddof=1), 0.5 * self._noise[at - 1]
        spread = float(max(views))
        error = spread * math.sqrt(1 / len(before) + 1 / len(after))
        needed = _LATEST + 1.1 * (len(after) - 1)
        strength = _as_normal(abs(gap) / error, len(before) - 1) / needed
        habit = np.sort((self._raw[start:at] - level) * np.sign(gap))[-3]
        return min(strength, 0.99) if abs(gap) < 1.3 * habit else strength


def _local_noise(values: Floats) -> Floats:
    """A standard deviation for each run, from the moves between the runs around it.

    It rests on their ninth decile, so that a few steps do not raise it, but frequent outliers do.
    """
    moves = np.abs(np.diff(values))
    width = min(len(moves), _RECENT)
    rank = int(0.9 * (width - 1))
    deciles = np.partition(sliding_window_view(moves, width), rank)[:, rank]
    centred = np.clip(np.arange(len(values)) - width // 2, 0, len(deciles) - 1)
    noise: Floats = deciles[centred] / (1.645 * math.sqrt(2))
    return noise


def _spell(residuals: Floats) -> float:
    """What the correlation between neighbours multiplies the variance of a mean by."""
    correlation = float(residuals[1:] @ residuals[:-1]) / (float(residuals @ residuals) or 1)
    # Taking out two means hides this much of it.
    correlation = min(max(correlation + (2 + 4 * correlation) / len(residuals), 0), 0.9)
    return (1 + correlation) / (1 - correlation)


def _as_normal(t: float, freedom: int) -> float:
    """The normal deviate that is about as rare as Student's `t`."""
    return math.sqrt((freedom - 0.5) * math.log1p(t * t / freedom))
