"""Gate real runs on the instructions clock against each other, at a threshold of 0.1%.

    python benchmarks/gate_instructions.py runs [RUNS]
    python benchmarks/gate_instructions.py minilm model.onnx

`runs` measures the same code, and 0.3% more of it, in fresh processes. Each has its own copy of
cyclecheck, folder, environment, hash seed and order of work, and is the baseline of every other.
`minilm` takes onnx/model.onnx of Xenova/all-MiniLM-L6-v2, and adds one small layer to it.
Run them beside a busy process.
"""

from __future__ import annotations

import os
import pickle
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Dict, Sequence, Tuple

import numpy as np
import onnx

import cyclecheck
from cyclecheck import Model, Session, Sweep, workloads
from cyclecheck.devices.choice import choose_device
from cyclecheck.gate.entry import BaselineEntry, entry_of
from cyclecheck.gate.rule import judge
from cyclecheck.report.words.findings import of_gate
from cyclecheck.results.result import Result

THRESHOLD = 0.001
Measured = Dict[Tuple[str, bool], Sequence[BaselineEntry]]  # by case, and whether it was raised


def sines(builder: Any, raised: bool) -> str:
    return workloads.sin_chain(builder, size=16, depth=333 + raised)


def products(builder: Any, raised: bool) -> str:
    x = builder.addInputTensor("FLOAT", [32, 32])
    weights = builder.addInitializedInputTensor(np.eye(32, dtype=np.float32))
    for _ in range(333 + raised):
        x = builder.aiOnnx.matmul([x, weights])
    return str(x)


def entries(results: Sequence[Result]) -> list[BaselineEntry]:
    return [replace(entry_of(result), threshold=THRESHOLD) for result in results]


def measure(case: str, raised: bool) -> list[BaselineEntry]:
    device = choose_device("host", "instructions")
    if case == "products":
        workload, counters = partial(products, raised=raised), {"outer", "inner"}
        with Session(workload, device=device, counters=counters, batches_per_step=2) as session:
            session.run()
            return entries(session.results())
    with Sweep(partial(sines, raised=raised), device=device, batches_per_step=[1, 2, 3]) as sweep:
        sweep.judge()
        return entries(sweep.results())


def one_run() -> None:
    work = [(case, raised) for case in ("sines", "products") for raised in (False, True)]
    random.shuffle(work)
    sys.stdout.buffer.write(pickle.dumps({each: measure(*each) for each in work}))


def in_a_process(*arguments: str, **options: Any) -> Any:
    command = [sys.executable, str(Path(__file__).resolve()), *arguments]
    return pickle.loads(subprocess.check_output(command, **options))


def elsewhere(number: int) -> Measured:
    with TemporaryDirectory(prefix="é %" + "x" * 5 * number) as folder:
        shutil.copytree(Path(cyclecheck.__file__).parent, Path(folder, "cyclecheck"))
        environment = {
            **os.environ,
            **{f"PADDING_{n}": "x" * n for n in range(10 * number)},
            **dict.fromkeys(["HOME", "PYTHONPATH", "TMPDIR"], folder),
            "PYTHONHASHSEED": str(number),
            "OMP_NUM_THREADS": str(1 + number % 4),
        }
        measured: Measured = in_a_process("one", cwd=folder, env=environment)
        return measured


def runs(count: str = "30", at_once: str = "2") -> None:
    with ThreadPoolExecutor(int(at_once)) as pool:
        measured = list(pool.map(elsewhere, range(int(count))))
    print(f"{count} runs, {measured[0]['sines', False][0].fingerprint}")
    for title, raised in (("unchanged", False), ("0.3% more", True)):
        gates = [
            judge(*pair)
            for old, new in permutations(measured, 2)
            for case in ("sines", "products")
            for pair in zip(old[case, False], new[case, raised])
        ]
        changes = [gate.change or 0 for gate in gates]
        outcomes = dict(Counter(gate.outcome for gate in gates))
        print(f"{title}: {outcomes}, from {min(changes):+.4%} to {max(changes):+.4%}")


def with_a_layer(model: onnx.ModelProto) -> onnx.ModelProto:
    """A dense layer of 384 features on the output."""
    output = model.graph.output[0]
    weights = onnx.numpy_helper.from_array(np.eye(384, dtype=np.float32), "added/weights")
    model.graph.initializer.append(weights)
    model.graph.node.append(onnx.helper.make_node("MatMul", [output.name, weights.name], ["added"]))
    output.name = "added"
    return model


def one_minilm(path: str, layer: str) -> None:
    model = with_a_layer(onnx.load(path)) if layer else path
    shapes = {name: [1, 128] for name in ("input_ids", "attention_mask", "token_type_ids")}
    device, workload = choose_device("host", "instructions"), Model(model, shapes=shapes)
    with Sweep(workload, name="MiniLM", device=device, batches_per_step=[1, 2, 3]) as sweep:
        print(sweep.assert_linear().heading, file=sys.stderr)
        sys.stdout.buffer.write(pickle.dumps(entries(sweep.results())))


def minilm(path: str) -> None:
    started = time.monotonic()
    with ThreadPoolExecutor(2) as pool:
        (old,), (new,) = pool.map(partial(in_a_process, "one-minilm", path), ["", "added"])
    used = os.times()
    cpu_seconds = (used.children_user + used.children_system) / 2
    print(f"judged in {time.monotonic() - started:.0f} s, with {cpu_seconds:.0f} s of CPU each")
    gate = judge(old, new)
    print(f"one more layer: {gate.outcome}, {of_gate(gate).sentence}")


if __name__ == "__main__":
    commands: dict[str, Any] = {"runs": runs, "minilm": minilm}
    commands.update({"one": one_run, "one-minilm": one_minilm})
    commands[sys.argv[1]](*sys.argv[2:])
