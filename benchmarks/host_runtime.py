"""What the host runtime adds to ONNX Runtime, in time and memory, and how straight its counts are.

    python benchmarks/host_runtime.py [speed] [memory] [linearity]

Exits 1 if a goal is missed. Contenders take turns in shuffled rounds and are compared within each
round, so that a change in the machine's speed falls on all of them alike.

Against bare ONNX Runtime 1.32, called once a batch on a shared 2-core AMD EPYC, the host is 10 to
15 times faster on tiny batches. Memory does not grow with the batches under synthetic data, and is
at most 1.5 times the inputs and anchors when streaming. Its sweeps bend by at most 4.3%.
"""

from __future__ import annotations

import multiprocessing
import re
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, Sequence

import numpy as np

import cyclecheck.host as popart
from cyclecheck.clocks import open_clock
from cyclecheck.host.tensorinfo import Array

# isort: split
import onnxruntime  # After cyclecheck.host, which switches its telemetry off.


@dataclass(frozen=True)
class Graph:
    name: str
    shape: list[int]
    operators: Callable[[popart.Builder, str], str]

    def build(self) -> tuple[bytes, str]:
        builder = popart.Builder()
        output = self.operators(builder, builder.addInputTensor("FLOAT", self.shape, "x"))
        builder.addOutputTensor(output)
        return builder.getModelProto(), output

    def data(self, *leading: int) -> Array:
        return np.random.default_rng(0).random([*leading, *self.shape], np.float32)


def sin_chain(length: int, builder: popart.Builder, x: str) -> str:
    for _ in range(length):
        x = builder.aiOnnx.sin([x])
    return x


def convolution(builder: popart.Builder, x: str) -> str:
    kernel = builder.addInitializedInputTensor(np.full([32, 32, 3, 3], 0.01, np.float32))
    return str(builder.aiOnnx.conv([x, kernel], pads=[1, 1, 1, 1]))


TINY_EXP = Graph("exp", [1], lambda builder, x: builder.aiOnnx.exp([x]))
LARGE_EXP = Graph("exp", [256, 256], TINY_EXP.operators)
POPART_SIN = Graph("sin", [200, 200], partial(sin_chain, 100))
SMALL_SIN = Graph("sin", [64, 64], partial(sin_chain, 20))
MATMUL = Graph("matmul", [256, 256], lambda builder, x: builder.aiOnnx.matmul([x, x]))
CONVOLUTION = Graph("convolution", [1, 32, 32, 32], convolution)


def on_the_host(
    graph: Graph, batches: int, synthetic: bool = False, replicas: int = 1, inner: bool = False
) -> Callable[[], int]:
    """A step that has run once already. Calling it gives the outer count."""
    options = popart.SessionOptions()
    options.instrumentWithHardwareCycleCounter = options.enableReplicatedGraphs = True
    options.replicatedGraphCount = replicas
    if inner:
        options.hardwareInstrumentations = set(popart.Instrumentation)
    if synthetic:
        options.syntheticDataMode = popart.SyntheticDataMode.RandomUniform
    model, output = graph.build()
    device = popart.DeviceManager().acquireAvailableDevice(replicas)
    flow = popart.DataFlow(batches, [output])
    session = popart.InferenceSession(model, flow, device, userOptions=options)
    session.prepareDevice()
    inputs = {} if synthetic else {"x": graph.data(batches, replicas)}
    stepio = popart.PyStepIO(inputs, session.initAnchorArrays())

    def step() -> int:
        session.run(stepio)
        return session.getCycleCount()

    step()
    return step


def batch_by_batch(graph: Graph, batches: int) -> Callable[[], object]:
    """The same work on bare ONNX Runtime: one thread, no optimisation, a call for each batch."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(graph.build()[0], options, ["CPUExecutionProvider"])
    feeds = [{"x": batch} for batch in graph.data(batches)]

    def step() -> None:
        for feed in feeds:
            session.run(None, feed)

    step()
    return step


def cpu_seconds(step: Callable[[], object]) -> float:
    start = time.thread_time()
    step()
    return time.thread_time() - start


def in_rounds(measures: Sequence[Callable[[], float]], rounds: int) -> Array:
    random, samples = np.random.default_rng(0), np.empty([rounds, len(measures)])
    for row in samples:
        for index in random.permutation(len(measures)):
            row[index] = measures[index]()
    return samples


def time_ratio(graph: Graph, batches: int, synthetic: bool) -> float:
    """The time of a whole `run()` on the host, over that of bare ONNX Runtime."""
    steps = on_the_host(graph, batches, synthetic), batch_by_batch(graph, batches)
    host, bare = in_rounds([partial(cpu_seconds, step) for step in steps], 31).T
    return float(np.median(host / bare))


def speed() -> Iterator[tuple[str, bool]]:
    for data, synthetic in (("streamed", False), ("synthetic", True)):
        gain = 1 / time_ratio(TINY_EXP, 10_000, synthetic)
        yield f"one-element exp, {data}: {gain:.1f} times as fast (at least 8)", gain >= 8
        excess = time_ratio(POPART_SIN, 5, synthetic) - 1
        yield f"100 sin, {data}: {excess:+.1%} time (at most +3%)", excess <= 0.03


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def peak_growth(batches: int, synthetic: bool, replicas: int) -> int:
    on_the_host(LARGE_EXP, 1, synthetic, replicas)
    before = resident_bytes("VmRSS")
    on_the_host(LARGE_EXP, batches, synthetic, replicas, inner=True)()
    return resident_bytes("VmHWM") - before


def memory() -> Iterator[tuple[str, bool]]:
    # A peak never comes down, so each reading needs a new process.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        few, many = (pool.apply(peak_growth, (n, True, 1)) / 2**20 for n in (10, 10_000))
        yield f"synthetic: {few:.1f} MiB at 10 batches, {many:.1f} MiB at 10,000", many < few + 1
        for replicas in (1, 2):
            arrays = 2 * 500 * replicas * LARGE_EXP.data().nbytes
            ratio = pool.apply(peak_growth, (500, False, replicas)) / arrays
            yield f"streamed, replicas={replicas}: {ratio:.2f} of the arrays (2.5)", ratio <= 2.5


def linearity() -> Iterator[tuple[str, bool]]:
    variants = [
        (True, 1, False),
        (True, 2, True),
        (False, 1, False),
        (False, 1, True),
        (False, 2, True),
    ]
    for graph in (SMALL_SIN, MATMUL, CONVOLUTION):
        for synthetic, replicas, inner in variants:
            steps = [on_the_host(graph, n, synthetic, replicas, inner) for n in (10, 20, 30)]
            samples = in_rounds(steps, 101)
            low, middle, high = np.median(samples / samples.sum(1, keepdims=True), 0)
            bend, overhead = (middle - low) / (high - middle) - 1, 20 * low / (high - low) - 10
            yield (
                f"{graph.name}, {synthetic=}, {replicas=}, {inner=}: bend {bend:+.1%} (15%), "
                f"overhead {overhead:.1f} batches",
                abs(bend) < 0.15,
            )


def main(names: list[str]) -> int:
    parts = {"speed": speed, "memory": memory, "linearity": linearity}
    print(f"{popart.packageHash()}, {open_clock().unit}")
    missed = False
    for name in names or parts:
        for line, met in parts[name]():
            print(f"{'ok' if met else 'MISSED':7}{name}: {line}", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
