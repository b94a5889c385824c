"""Score the search on made-up surfaces, beside random search and Optuna's TPE at the same cost.

Usage: python -m benchmarks.search_trials [--surfaces N] [--first-seed N] [--noise SHARE]

Optuna is no dependency of cyclecheck. Install it to run this, or pass --no-tpe.

The curves include a best inside the edge of what fits, choices, a setting that lowers memory, and
invalid settings. docs/method.md has the results.
"""

from __future__ import annotations

import argparse
import math
import random
from dataclasses import replace
from statistics import mean
from typing import Callable, Iterable, Sequence

from benchmarks.search_surfaces import Surface, compiler, curves, tight
from cyclecheck.search import Answer, Place, cheapest, search
from cyclecheck.search.space import ascending, is_numeric

TOLERANCE = 0.03


def by_search(surface: Surface, seed: int, noise: float) -> list[Place]:
    """Noise shakes the counts that steer it. Whether a setting meets the limits stays true."""
    rng = random.Random(seed)

    def attempt(place: Place) -> Answer:
        answer, shake = surface.answers[place], 1 + rng.uniform(-noise, noise) / 2
        if answer.count_per_item is None:
            return answer
        return replace(answer, count_per_item=answer.count_per_item * shake)

    return list(search(surface.space, surface.limits, attempt, noise=noise).answers)


def at_random(surface: Surface, seed: int, budget: int) -> list[Place]:
    return random.Random(seed).sample(list(surface.answers), budget)


def by_tpe(surface: Surface, seed: int, budget: int) -> list[Place]:
    """It is told the order of numbers, and that a setting failed, but not by how much.

    A setting that it asks for again costs it nothing.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    tried: set[Place] = set()
    while len(tried) < budget and len(study.trials) < 10 * budget:
        trial = study.ask()
        place = tuple(
            ascending(values)[trial.suggest_int(name, 0, len(values) - 1)]
            if is_numeric(values)
            else trial.suggest_categorical(name, range(len(values)))
            for name, values in surface.space.items()
        )
        tried.add(place)
        study.tell(trial, _cost(surface.answers[place]))
    return list(tried)


def is_near_best(surface: Surface, tried: Iterable[Place]) -> bool:
    best = _cost(surface.answers[cheapest(surface.answers)[0]])
    return any(_cost(surface.answers[place]) <= best * (1 + TOLERANCE) for place in tried)


def is_empty_handed(surface: Surface, tried: Iterable[Place]) -> bool:
    """Every surface has a setting that meets its limits, so this would fail a test wrongly."""
    return not cheapest({place: surface.answers[place] for place in tried})


def _cost(answer: Answer) -> float:
    if answer.status == "measured" and answer.count_per_item:
        return answer.count_per_item
    return math.inf


def show(name: str, surfaces: Sequence[Surface], tried: Sequence[Sequence[Place]]) -> None:
    costs = list(map(len, tried))
    found = mean(map(is_near_best, surfaces, tried))
    empty = sum(map(is_empty_handed, surfaces, tried))
    effort = f"{mean(costs):4.1f} tries ({max(costs)} at most)"
    print(f"{name:16} {found:6.1%} within 3% after {effort}; found nothing in {empty}")


def score(generator: Callable[[int], Surface], seeds: range, noise: float, *, tpe: bool) -> None:
    """An invalid setting counts as a compilation, like any other."""
    surfaces = list(map(generator, seeds))
    searched = [by_search(surface, seed, noise) for surface, seed in zip(surfaces, seeds)]
    print(f"\n{generator.__name__}, seeds {seeds[0]} to {seeds[-1]}")
    show("the search", surfaces, searched)
    for kind in sorted({surface.kind for surface in surfaces}):
        chosen = [at for at, surface in enumerate(surfaces) if surface.kind == kind]
        show(f"  {kind}", [surfaces[at] for at in chosen], [searched[at] for at in chosen])
    budget = math.ceil(mean(map(len, searched)))
    show("at random", surfaces, [at_random(s, seed, budget) for s, seed in zip(surfaces, seeds)])
    if tpe:
        show(
            "Optuna's TPE", surfaces, [by_tpe(s, seed, budget) for s, seed in zip(surfaces, seeds)]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--surfaces", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--no-tpe", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.surfaces)
    for generator in (curves, compiler, tight):
        score(generator, seeds, options.noise, tpe=not options.no_tpe)


if __name__ == "__main__":
    main()
