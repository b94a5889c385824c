"""A made-up device to search on, and the record of such a search."""

from dataclasses import replace

from cyclecheck.results.tuning import Trial, TuningRecord, storable
from cyclecheck.search import Limits, cheapest, search, values_at
from tests.results.families import HOST, TIMED, series

KIB = 1024
BATCHES = (1, 2, 4, 8, 16, 32, 64)
PROPORTIONS = (0.1, 0.2, 0.3, 0.4, 0.6, 0.8)
PAIRS = {"batch": BATCHES, "proportion": PROPORTIONS}
NO_LIMITS = Limits()


def model(batch=8, proportion=0.5, ipus=1, **ignored):
    """The cycles of a step, and the bytes of a tile."""
    cycles = (1e6 + 2e5 * batch) * (0.5 / proportion) ** 0.2 * ipus**0.1
    return cycles, round((100 + 20 * batch) / ipus + 200 * proportion) * KIB


def device(space, limits=NO_LIMITS, model=model, capacity=624 * KIB):
    """At 1 GHz. A model refuses a setting by raising ValueError."""

    def attempt(place):
        values = values_at(space, place)
        try:
            cycles, memory = model(**values)
        except ValueError as error:
            return Trial("invalid", place=place, reason=str(error))
        held = Trial("does not fit", memory=memory, capacity=capacity, place=place)
        if capacity and memory > capacity:
            return held
        if limits.memory and memory > limits.memory:
            return replace(held, status="over limit")
        items, seconds = values.get("batch", 1), cycles / 1e9
        status = "over limit" if limits.seconds and seconds > limits.seconds else "measured"
        figures = {"count_per_item": cycles / items, "seconds": seconds, "items": items}
        return replace(held, status=status, **figures)

    return attempt


def tuned(space, limits=NO_LIMITS, *, exhaustive=False, on_host=False, **traits):
    if on_host:
        traits["capacity"] = None
    found = search(space, limits, device(space, limits, **traits), exhaustive=exhaustive)
    return TuningRecord(
        storable(space),
        limits,
        tuple(found.answers.values()),
        (HOST if on_host else TIMED).unit,
        on_host,
        next(iter(cheapest(found.answers)), None),
        ruled_out=tuple(found.ruled_out.items()),
    )


def untimed(tuning):
    trials = tuple(replace(trial, seconds=None) for trial in tuning.trials)
    return replace(tuning, trials=trials, unit="instructions")


def carrying(tuning, test="test_a.py::test_serving"):
    result = series(over=None, origin=HOST if tuning.on_host else TIMED, test=test)
    return replace(result, tuning=tuning)
