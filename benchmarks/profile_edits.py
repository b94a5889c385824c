"""How often a regression names the edited operator first, in 50 seeded edits of a small network.

    python benchmarks/profile_edits.py [CLOCK]

Each edit adds a node, widens one or swaps one, and is drawn again unless it is new and costs 1% or
more. The nodes have no scopes and are numbered anew after every edit, as exporters do.
"""

from __future__ import annotations

import random
import sys
from functools import partial
from typing import Any, Sequence

import numpy as np

from cyclecheck import Config
from cyclecheck.devices.choice import choose_device
from cyclecheck.profilers.profiler import profile_of
from cyclecheck.report.words import causes
from cyclecheck.results.cause import cause_of
from cyclecheck.results.inventory import paired
from cyclecheck.results.profile import Profile
from cyclecheck.sources.popart import PopartSource

EDITS, GOAL = 50, 49
FUNCTIONS = ("relu", "tanh", "sigmoid", "sin", "erf", "softmax")
NETWORK = (64, "relu", 64, "relu", 96, "tanh", 64, "relu", 64, "sigmoid")  # a number is a MatMul


def network(builder: Any, steps: Sequence[int | str]) -> str:
    x: str = builder.addInputTensor("FLOAT", [64, 64])
    for number, step in enumerate(steps):
        if isinstance(step, str):
            x = getattr(builder.aiOnnx, step)([x], debugContext=f"n{number}")
        else:
            weights = np.random.default_rng(0).normal(0, 0.1, (builder.getTensorShape(x)[1], step))
            fixed = builder.addInitializedInputTensor(weights.astype(np.float32))
            x = builder.aiOnnx.matmul([x, fixed], debugContext=f"n{number}")
    return x


def edit(kind: str, rng: random.Random) -> tuple[list[int | str], range]:
    """The edited network, and the nodes that it would be right to name."""
    steps: list[int | str] = list(NETWORK)
    product = rng.randrange(0, len(steps), 2)
    other = rng.choice([each for each in FUNCTIONS if each != steps[product + 1]])
    if kind == "widened":
        steps[product] = int(steps[product]) + rng.randrange(8, 65, 8)
        return steps, range(product, product + 3)  # up to the next product, which it reshapes
    if kind == "swapped":
        steps[product + 1] = other
        return steps, range(product + 1, product + 2)
    if rng.random() < 0.5:
        steps.insert(product + 1, other)
        return steps, range(product + 1, product + 2)
    steps.insert(product + 1, steps[product])
    twins = (NETWORK[product - 2] if product else 64) == steps[product]  # either is the new one
    return steps, range(product + 1 - twins, product + 2)


def main(clock: str = "instructions") -> int:
    device, rng, right = choose_device("host", clock), random.Random(0), 0
    tried: list[Sequence[int | str]] = []

    def profile(steps: Sequence[int | str]) -> Profile:
        tried.append(steps)
        source = PopartSource(partial(network, steps=steps), Config(), device, "network")
        return profile_of(source, Config(), device, "network")

    old = profile(NETWORK)
    for _ in range(EDITS):
        new = old
        while new.total < 1.01 * old.total:
            steps, edited = edit(kind := rng.choice(["added", "widened", "swapped"]), rng)
            new = old if steps in tried else profile(steps)
        cause = cause_of(paired(old.rows(), new.rows()), "same operators", costs=True)
        first = "  ".join(causes.table(cause, device.unit).rows[0])
        right += (hit := first.split()[1] in [f"n{at}" for at in edited])
        rise = new.total / old.total - 1
        print(f"{kind:8} {rise:+6.1%} {'right' if hit else 'WRONG'}  {first}", flush=True)
    print(f"right in {right} of {EDITS}, on the clock {device.clock}; the goal is {GOAL}")
    return int(right < GOAL)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
