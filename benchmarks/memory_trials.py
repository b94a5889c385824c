"""Memory on the host: is it right, does it repeat, does it move a count, and what does it cost?

    python benchmarks/memory_trials.py sizes [MINILM.onnx]
    python benchmarks/memory_trials.py gate [RUNS]
    python benchmarks/memory_trials.py counts [CLOCK]
    python benchmarks/memory_trials.py overhead [PAIRS]

MINILM.onnx is onnx/model.onnx of Xenova/all-MiniLM-L6-v2. Each run of `gate` and `counts` is a
fresh process, and those of `gate` run beside a busy one. All but `overhead` need PyTorch.

On a shared 2-core machine:

sizes     A batch with one tensor of 16 MiB reads 16 MiB, for a graph and for a PyTorch module. One
          batch of MiniLM at 64, 128, 256 and 512 tokens takes 1.22, 2.44, 6.38 and 24.8 MiB, which
          fails a `linear` claim.
gate      Seven models gave the same bytes in each of 30 runs, and 2% more was always caught.
overhead  --cycle-memory adds 2% to the bundled suites, as the median of 12 noisy pairs of runs.
          The readings take 0.7 s of 16 s.
"""

from __future__ import annotations

import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from itertools import permutations
from pathlib import Path
from statistics import median
from typing import Any, Callable, Iterable

from cyclecheck import Model, Session, Sweep, workloads
from cyclecheck.devices.choice import choose_device
from cyclecheck.gate.entry import entry_of
from cyclecheck.gate.rule import judge
from cyclecheck.results.result import Result
from cyclecheck.workloads.pytorch import TorchModel, import_torch

LARGE = 16 * 2**20
# One batch in a plain ONNX Runtime session with no arena, by memray's own figure for the peak.
MINILM_BYTES = {64: 1.32e6, 128: 2.60e6, 256: 6.73e6, 512: 26.0e6}
TIMES_ALIKE, INSTRUCTIONS_ALIKE = 0.25, 0.001


def in_fresh_processes(function: Callable[[Any], Any], arguments: Iterable[Any]) -> list[Any]:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        return pool.map(function, arguments, chunksize=1)


def sizes(minilm: str | None = None) -> bool:
    torch, met = import_torch(), []
    large: dict[str, Any] = {
        "graph": partial(workloads.sin_chain, size=2048, depth=1),
        "module": TorchModel(torch.nn.ReLU(), torch.ones(2048, 2048)),
    }
    for name, workload in large.items():
        with Session(workload, device="host") as session:
            peak = session.memory().peak
        print(f"a {name} with one tensor of {LARGE:,} bytes: {peak:,}")
        met.append(abs(peak / LARGE - 1) <= 0.1)
    if minilm:
        met.append(minilm_agrees(minilm))
    return all(met)


def minilm_agrees(path: str) -> bool:
    def model(tokens: int) -> Model:
        return Model(path, shapes={"batch_size": 1, "sequence_length": tokens})

    with Sweep(model, device="host", tokens=list(MINILM_BYTES)) as sweep:
        verdict = sweep.judge("linear", counter="memory")
        footprints = sweep.results()[-1].footprints
    errors = []
    for (tokens, plain), footprint in zip(MINILM_BYTES.items(), footprints):
        batch = footprint.peak - (footprint.weight_bytes or 0)
        errors.append(batch / plain - 1)
        print(
            f"MiniLM, {tokens} tokens: {footprint.weight_bytes:,} of weights and {batch:,} for "
            f"a batch, {errors[-1]:+.1%} from a plain session"
        )
    print(f"a claim that it is linear: {verdict.outcome}")
    return verdict.outcome == "fail" and max(map(abs, errors)) <= 0.05


def models(grown: bool) -> dict[str, Any]:
    """Each takes about 2% more memory if `grown`. ONNX Runtime allocates in steps of 256 bytes."""
    torch, extra = import_torch(), int(grown)
    nn = torch.nn
    mlp = nn.Sequential(nn.Linear(16, 500), nn.ReLU(), nn.Linear(500, 16))
    layer = nn.TransformerEncoderLayer(32, 2, 64, batch_first=True)
    return {
        "tiny graph": partial(row_of_sines, length=3200 + 64 * extra),
        "matmul": partial(workloads.matmul, size=100 + extra),
        "encoder": partial(workloads.encoder, tokens=256 + 4 * extra),
        "tiny module": TorchModel(nn.ReLU(), torch.ones(50 + extra)),
        "MLP": TorchModel(mlp, torch.ones(384 + 8 * extra, 16)),
        "Conv2d": TorchModel(nn.Conv2d(16, 16, 3), torch.ones(2, 16, 52 + extra, 32)),
        "TransformerEncoderLayer": TorchModel(layer, torch.ones(1, 256 + 3 * extra, 32)),
    }


def row_of_sines(builder: Any, length: int) -> Any:
    return builder.aiOnnx.sin([builder.addInputTensor("FLOAT", [length])])


def memory_of_models(run: int) -> list[dict[str, Result]]:
    """As they are, and grown. Every other run counts cycles first."""
    found: list[dict[str, Result]] = [{}, {}]
    for grown in (False, True):
        for name, workload in models(grown).items():
            with Session(workload, device="host") as session:
                if run % 2:
                    session.run()
                session.memory()
                found[grown][name] = session.results()[-1]
    return found


def gate(runs: str = "30") -> bool:
    """Every run is the baseline of every other."""
    busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        measured = in_fresh_processes(memory_of_models, range(int(runs)))
    finally:
        busy.kill()
        busy.wait()
    met = []
    for name in measured[0][0]:
        entries = [[entry_of(results[name]) for results in run] for run in measured]
        pairs = list(permutations(entries, 2))
        same = Counter(judge(old[0], new[0]).outcome for old, new in pairs)
        more = Counter(judge(old[0], new[1]).outcome for old, new in pairs)
        peaks = sorted({int(run[0].counts[0]) for run in entries})
        rise = entries[0][1].counts[0] / peaks[0] - 1
        print(f"{name}: {peaks} bytes in {runs} runs, {dict(same)}; {rise:+.1%}: {dict(more)}")
        met.append(set(same) == {"ok"} and set(more) == {"regressed"})
    return all(met)


def counts_of_models(setting: tuple[str, bool]) -> dict[str, float]:
    """Of each model before a reading, after it, and in a new session once all have been read."""
    clock, with_memory = setting
    device, found = choose_device("host", clock), {}
    chosen = {name: each for name, each in models(False).items() if "tiny" not in name}

    def count(session: Session) -> float:
        return min(session.run()["outer"] for _ in range(1 if clock == "instructions" else 20))

    for name, workload in chosen.items():
        with Session(workload, device=device, batches_per_step=2) as session:
            found[f"{name}, before"] = count(session)
            if with_memory:
                session.memory()
            found[f"{name}, after"] = count(session)
    for name, workload in chosen.items():
        with Session(workload, device=device, batches_per_step=2) as session:
            found[f"{name}, anew"] = count(session)
    return found


def counts(clock: str = "auto") -> bool:
    pairs, alike = (1, INSTRUCTIONS_ALIKE) if clock == "instructions" else (5, TIMES_ALIKE)
    runs = in_fresh_processes(counts_of_models, [(clock, False), (clock, True)] * pairs)
    changes: list[float] = []
    for name in runs[0]:
        without, with_memory = (min(run[name] for run in runs[at::2]) for at in (0, 1))
        changes.append(with_memory / without - 1)
        print(f"{name}: {without:,.0f} without, {changes[-1]:+.3%} with memory")
    return max(map(abs, changes)) <= alike


def run_suites(*flags: str) -> tuple[float, float]:
    """Seconds that have passed, and seconds of CPU."""

    def clocks() -> tuple[float, float]:
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command = [sys.executable, "-m", "pytest", "-m", "requires_ipu", "--cycle-device=host", *flags]
    with tempfile.TemporaryDirectory() as folder:
        root, before = Path(__file__).parent.parent, clocks()
        done = subprocess.run([*command, f"--cycle-dir={folder}"], cwd=root, capture_output=True)
        after = clocks()
    print(*flags, done.stdout.decode().splitlines()[-1].strip("= "), flush=True)
    return after[0] - before[0], after[1] - before[1]


def overhead(pairs: str = "5") -> bool:
    runs = [(run_suites(), run_suites("--cycle-memory")) for _ in range(int(pairs))]
    wall, cpu = (median(more[at] / plain[at] - 1 for plain, more in runs) for at in (0, 1))
    print(f"--cycle-memory adds {wall:+.0%} to the time, and {cpu:+.0%} to the CPU time")
    return wall < 0.2


def main(trial: str, *arguments: str) -> int:
    trials: list[Callable[..., bool]] = [sizes, gate, counts, overhead]
    met = {each.__name__: each for each in trials}[trial](*arguments)
    print("the goals are", "met" if met else "missed")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
