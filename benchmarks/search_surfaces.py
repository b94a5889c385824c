"""Made-up spaces of 108 settings, with what trying each setting would answer.

Two generators share no formula: `curves` multiplies a curve for each name, and `compiler` plans a
few layers on a toy device. `tight` puts a harsh limit on both. None of them describes an IPU.
"""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, replace
from typing import Any, Callable, Mapping, NamedTuple

from cyclecheck.search import Answer, Limits, Place, Space, places, values_at

KINDS = ("edge", "inside", "latency", "choice", "lowers memory", "holes", "no figure", "all")
# By the number of values.
_BATCHES = {
    12: (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64),
    9: (1, 2, 4, 6, 8, 12, 16, 24, 32),
    6: (1, 2, 4, 8, 16, 32),
    4: (2, 4, 8, 16),
}
_PROPORTIONS = {
    9: (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    6: (0.1, 0.2, 0.3, 0.45, 0.6, 0.8),
    4: (0.1, 0.2, 0.4, 0.6),
    3: (0.15, 0.3, 0.6),
}


@dataclass(frozen=True)
class Surface:
    kind: str
    space: Space
    limits: Limits
    answers: Mapping[Place, Answer]


class _Truth(NamedTuple):
    cost: float  # of an item
    items: int
    memory: float


def curves(seed: int) -> Surface:
    """The kinds take turns. Every cost and every memory has 2 to 3% of jitter."""
    rng, kind = random.Random(seed), KINDS[seed % len(KINDS)]
    others: dict[str, Any] = {}
    if kind in ("choice", "all"):
        others["layout"] = ("rows", "columns", "blocks")
    if kind in ("lowers memory", "all"):
        others["ipus"] = (1, 2, 4)
    sizes = [[(12, 9)], [(6, 6), (9, 4), (12, 3)], [(4, 3)]][len(others)]
    batches, proportions = rng.choice(sizes)
    space = {"batch": _BATCHES[batches], "proportion": _PROPORTIONS[proportions], **others}
    space = {name: rng.sample(values, len(values)) for name, values in space.items()}

    inside = kind in ("inside", "all") or (kind != "edge" and rng.random() < 0.5)
    overhead, gain, jitter = rng.uniform(1, 12), rng.uniform(0.1, 0.5), rng.uniform(0.02, 0.03)
    ideal, bowl, drift = rng.uniform(0.2, 0.7), rng.uniform(0.1, 0.4), rng.uniform(-0.2, 0.2)
    spill_at, spill = rng.choice(space["batch"]), rng.uniform(0.05, 0.4)
    weights, scratch, exchange = rng.uniform(2, 20), rng.uniform(3, 20), rng.uniform(0.02, 0.25)
    layouts = {
        name: (rng.uniform(0.8, 1.25), rng.uniform(0.6, 1.6), rng.uniform(0.7, 1.4))
        for name in ("rows", "columns", "blocks")
    }

    def truth(batch: int, proportion: float, layout: str = "rows", ipus: int = 1) -> _Truth:
        speed, start, size = layouts[layout]
        cost = speed * (1 + start * overhead / batch) * (1 + exchange * math.log2(ipus))
        if inside:
            cost *= 1 + bowl * math.log(proportion / (ideal * (batch / 8) ** drift)) ** 2
            cost *= 1 + spill * max(math.log2(batch / spill_at), 0)
        else:
            cost *= proportion**-gain
        memory = (weights + size * batch) / ipus**0.8 + scratch * proportion * batch**0.3
        shake = [1 + rng.uniform(-jitter, jitter) for _ in range(2)]
        return _Truth(cost * shake[0], batch, memory * shake[1])

    timed = kind in ("latency", "all") or (kind != "edge" and rng.random() < 0.3)
    surface = _surface(kind, space, truth, rng, timed=timed)
    answers = dict(surface.answers)
    if kind in ("holes", "all"):  # one value that never works, and a tenth of the rest
        broken = rng.randrange(batches)
        for place in answers:
            if place[0] == broken or rng.random() < 0.1:
                answers[place] = Answer("invalid")
    if kind == "no figure":  # the compiler says only whether a setting fits
        answers = {p: replace(a, memory=None, capacity=None) for p, a in answers.items()}
    return replace(surface, answers=answers)


def compiler(seed: int) -> Surface:
    """Its roughness comes from padding and from whole numbers of passes, as a compiler's does."""
    rng = random.Random(seed)
    space: dict[str, Any] = dict(
        rng.choice(
            [
                {"batch": _BATCHES[12], "proportion": _PROPORTIONS[9]},
                {"batch": _BATCHES[9], "proportion": _PROPORTIONS[6], "half": (False, True)},
                {"batch": _BATCHES[9], "proportion": _PROPORTIONS[4], "ipus": (1, 2, 4)},
                {
                    "batch": _BATCHES[6],
                    "steps": (1, 4, 16),
                    "ipus": (1, 2, 4),
                    "half": (False, True),
                },
                {"batch": _BATCHES[12], "steps": (1, 4, 16), "proportion": _PROPORTIONS[3]},
            ]
        )
    )
    widths = [rng.choice((256, 384, 512, 768, 1024)) for _ in range(rng.randint(3, 8))]
    tokens, lanes = rng.choice((10, 24, 49, 64)), rng.choice((32, 64, 128))
    tile, launch, sync = rng.uniform(3e5, 2e6), rng.uniform(2e4, 4e5), rng.uniform(1e3, 1e4)

    def truth(
        batch: int, proportion: float = 0.6, half: bool = False, ipus: int = 1, steps: int = 1
    ) -> _Truth:
        size, rows = 2 if half else 4, lanes * math.ceil(batch * tokens / lanes)
        cycles, held, scratch = [0.0] * ipus, [0.0] * ipus, [0.0] * ipus
        for layer, width in enumerate(widths):
            stage, partials = layer * ipus // len(widths), rows * width * size * 2
            passes = math.ceil(partials / (proportion * tile))
            cycles[stage] += rows * width**2 * size / 4096 + passes * (sync + width**2 / 100)
            cycles[stage] += partials / passes / 40  # a large pass waits longer for its exchange
            held[stage] += width**2 * size / 4 + batch * tokens * width * size + passes * 9000
            scratch[stage] = max(scratch[stage], partials / passes)
        step = launch + steps * (sum(cycles) + (ipus - 1) * rows * 150)
        return _Truth(step / (batch * steps), batch * steps, max(map(sum, zip(held, scratch))))

    return _surface(f"{len(space)} names", space, truth, rng, timed=rng.random() < 0.5)


def tight(seed: int) -> Surface:
    """Either kind, under a limit on latency that only the quickest one to five settings meet."""
    surface = compiler(seed // 2) if seed % 2 else curves(seed // 2)
    times = sorted(filter(None, (answer.seconds for answer in surface.answers.values())))
    limit = times[random.Random(seed).randrange(5)]
    answers = {
        place: replace(answer, status="over limit" if answer.seconds > limit else "measured")
        for place, answer in surface.answers.items()
        if answer.seconds
    }
    kind = "compiler" if seed % 2 else "curves"
    return Surface(kind, surface.space, Limits(seconds=limit), {**surface.answers, **answers})


def _surface(
    kind: str, space: Space, truth: Callable[..., _Truth], rng: random.Random, *, timed: bool
) -> Surface:
    """Between a quarter and nine tenths of the settings fit, and as many of those are in time."""
    truths = {place: truth(**values_at(space, place)) for place in places(space)}

    def bound(figures: list[float]) -> float:
        return sorted(figures)[int(rng.uniform(0.25, 0.9) * len(figures))]

    capacity = bound([each.memory for each in truths.values()])
    fitting = [each.cost * each.items for each in truths.values() if each.memory <= capacity]
    limits = Limits(seconds=bound(fitting) if timed else None)
    answers = {}
    for place, (cost, items, memory) in truths.items():
        if memory > capacity:
            answers[place] = Answer("does not fit", memory=memory, capacity=capacity)
        elif limits.seconds and cost * items > limits.seconds:
            answers[place] = Answer("over limit", cost, cost * items, memory, capacity)
        else:
            answers[place] = Answer("measured", cost, cost * items, memory, capacity)
    return Surface(kind, space, limits, answers)
