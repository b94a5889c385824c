"""How often `profile --against` is wrong, beside a process that keeps a CPU and its caches busy.

    python benchmarks/profile_against.py [MODEL ...]

A model against itself must be called changed, or have a part named, at most once in 50 trials.
Against a version with 30% more work, the change must be seen at least 45 times, and come from the
new layers. The models are `encoder`, `mlp` and, if it is named, `large`, which is of MiniLM's size.
"""

from __future__ import annotations

import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from typing import Any, Callable, Iterator

import numpy as np

from cyclecheck import Session, workloads
from cyclecheck.results.cause import Cause
from cyclecheck.results.profile import UNATTRIBUTED

TRIALS, MOST_FALSE, FEWEST_SEEN = 50, 1, 45
LAYERS, MORE_LAYERS = 10, 13
BUSY = """
import numpy as np, time
rng, block = np.random.default_rng(0), np.ones(2**23)
while True:
    until = time.monotonic() + rng.exponential(0.3)
    while time.monotonic() < until:
        block *= 1.0
    time.sleep(rng.exponential(0.03))
"""


def mlp(builder: Any, layers: int) -> Any:
    x = builder.addInputTensor("FLOAT", [64, 128])
    for layer in range(layers):
        with builder.nameScope(f"layer{layer}"):
            weights = builder.addInitializedInputTensor(np.eye(128, dtype=np.float32))
            x = builder.aiOnnx.relu([builder.aiOnnx.matmul([x, weights])])
    return x


MODELS: dict[str, Callable[..., Any]] = {
    "encoder": workloads.encoder,
    "mlp": mlp,
    "large": partial(workloads.encoder, width=256, tokens=128),
}


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", BUSY]) as process:
        try:
            yield
        finally:
            process.kill()


def blames_new_layers(cause: Cause) -> bool:
    named = [part for part in cause.parts if part.name != UNATTRIBUTED]
    return bool(named) and all(part.edits.get("new") == part.operators for part in named)


def check(name: str) -> bool:
    session = partial(Session, MODELS[name], device="host")
    with session(layers=LAYERS) as old, session(layers=MORE_LAYERS) as new:
        start = time.monotonic()
        same = [old.profiler.against(old.profiler) for _ in range(TRIALS)]
        more = [new.profiler.against(old.profiler) for _ in range(TRIALS)]
        seconds = (time.monotonic() - start) / (2 * TRIALS)
    false = sum(each.changed or any(move.changed for move in each.of_operators()) for each in same)
    seen = sum(each.changed and each.size > 0 for each in more)
    right = sum(blames_new_layers(each.cause(12)) for each in more)
    low, high = np.median([each.interval for each in same], axis=0)
    print(
        f"{name}: against itself, changed in {false} of {TRIALS}, typically {low:+.1%} to "
        f"{high:+.1%}; 30% more work seen in {seen}, and only new layers named in {right}; "
        f"{seconds:.1f} s each",
        flush=True,
    )
    return false <= MOST_FALSE and min(seen, right) >= FEWEST_SEEN


def main(*names: str) -> int:
    with busy_process():
        met = [check(name) for name in names or ("encoder", "mlp")]
    print("the goals are", "met" if all(met) else "missed")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
