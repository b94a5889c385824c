"""Profiles of SqueezeNet, ResNet-50 and MiniLM, against a batch and ONNX Runtime's own profiler.

    python benchmarks/profile_models.py CLOCK [MINILM.onnx]

On the instruction clock the parts must sum to within 5% of a step of one batch. On any other, the
three dearest types must be those of ONNX Runtime's profiler, and a profile take under 30 s.
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import onnx

from cyclecheck import Model, Session, host
from cyclecheck.devices.choice import choose_device
from cyclecheck.ort.sessions import onnxruntime  # type: ignore[attr-defined]
from cyclecheck.workloads.graph import Graph, build_graph

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"


def runtimes_types(graph: Graph) -> list[str]:
    """The dearest first, by the lowest time of each node in 30 runs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_profiling, options.log_severity_level = 1, True, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    with tempfile.TemporaryDirectory() as folder:
        options.profile_file_prefix = f"{folder}/profile"
        session = onnxruntime.InferenceSession(graph.model.SerializeToString(), options)
        for _ in range(30):
            session.run(None, graph.batch)
        events = json.loads(Path(session.end_profiling()).read_text())
    times = defaultdict(list)
    for event in events:
        if event["name"].endswith("_kernel_time"):
            times[event["args"]["op_name"], event["name"]].append(event["dur"])
    types: Counter[str] = Counter()
    for (kind, _), each in times.items():
        types[kind] += min(each)
    return [kind for kind, _ in types.most_common()]


def check(name: str, model: Model, clock: str) -> bool:
    with Session(model, device=choose_device("host", clock)) as session:
        session.run()
        batch = session.results()[0].counts[0]
        wall, start = time.perf_counter(), time.process_time()
        table = session.profile("type").iloc[:-1]
        wall, cpu = time.perf_counter() - wall, time.process_time() - start
    parts = table["count"].sum() / batch
    print(f"{name}: the parts are {parts:.1%} of a batch; profiled in {wall:.0f} s", flush=True)
    if clock == "instructions":
        return bool(abs(parts - 1) <= 0.05)
    ours, theirs = list(table.name[:3]), runtimes_types(build_graph(model, host))[:3]
    print(f"  {cpu:.1f} s of CPU; types {ours}, and ONNX Runtime's {theirs}")
    return ours == theirs and wall < 30


def main(clock: str, minilm: str | None = None) -> int:
    models = {name: Model(LIGHT / f"light_{name}.onnx") for name in ("squeezenet", "resnet50")}
    if minilm:
        models["minilm"] = Model(minilm, shapes={"batch_size": 1, "sequence_length": 128})
    met = all([check(name, model, clock) for name, model in models.items()])  # noqa: C419
    print("the goals are", "met" if met else "missed")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
