"""Peak memory of `cyclecheck sweep` on a large model, and each limit of a model under a cap.

python benchmarks/large_models.py memory [MB [POINTS [FORM ...]]]
python benchmarks/large_models.py limits

`memory` gave these peaks, which include 140 MB for Python and its libraries. The machine was
a 2-core AMD EPYC virtual machine, with Python 3.11 and ONNX Runtime 1.32.

    Model                                          Points  Peak
    250 MB                                         6       1,104 MB
    250 MB                                         24      1,109 MB
    500 MB                                         6       2,104 MB
    250 MB, with every weight transposed at load   6       1,171 MB
    250 MB, with its weights in Constant nodes     6       1,350 MB
    100 MB, in one weight or in an external file   6       509 MB or less

`limits` runs under a cap of 1.5 GB and 20 CPU seconds. Each refusal takes 4 CPU seconds or less.
"""

from __future__ import annotations

import math
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

MOST_TIMES_THE_MODEL = 6
FORMS = ("layers", "one-weight", "external", "transposed", "constants", "unknown-shape")
CAP_MB, CAP_CPU_SECONDS = 1500, 20


class Outcome(NamedTuple):
    status: int
    peak_mb: float
    cpu_seconds: float
    said: str


def write_model(path: Path, megabytes: float, form: str) -> None:
    """A chain of matrix products."""
    import numpy as np
    import onnx
    from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

    depth = 1 if form == "one-weight" else 16
    width, rng = round(math.sqrt(megabytes * 1e6 / 4 / depth)), np.random.default_rng(0)
    nodes, weights = [], []
    for layer in range(depth):
        name, values = f"w{layer}", rng.random((width, width), np.float32) * 2 / width
        weight = onnx.numpy_helper.from_array(values, name)
        if form == "constants":
            nodes.append(make_node("Constant", [], [name], value=weight))
        else:
            weights.append(weight)
        if form == "transposed":
            nodes.append(make_node("Transpose", [name], [name := f"t{layer}"]))
        nodes.append(make_node("MatMul", [f"x{layer}", name], [f"x{layer + 1}"]))
    if form == "unknown-shape":  # to ONNX's inference, so the host compiles once more to find it
        nodes.append(make_node("Shape", ["x0"], ["shape"]))
        nodes.append(make_node("Reshape", [f"x{depth}", "shape"], ["y"]))
    ends = ("x0", nodes[-1].output[0])
    x, y = (make_tensor_value_info(end, onnx.TensorProto.FLOAT, [1, width]) for end in ends)
    graph = make_graph(nodes, "chain", [x], [y], weights)
    model = make_model(graph, ir_version=6, opset_imports=[make_opsetid("", 11)])
    onnx.save(model, str(path), save_as_external_data=form == "external")


def model_in(folder: Path, megabytes: float, form: str = "layers") -> str:
    """Written by another process, since a child's peak starts from its parent's."""
    path = folder / f"{form}-{megabytes:g}.onnx"
    writer = multiprocessing.Process(target=write_model, args=(path, megabytes, form))
    writer.start()
    writer.join()
    return str(path)


def nested_model(levels: int) -> bytes:
    import onnx

    model = onnx.ModelProto(ir_version=6)
    graph = model.graph
    for _ in range(levels):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch").g
    graph.name = "innermost"
    return model.SerializeToString()


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (CAP_MB * 10**6,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_CPU_SECONDS,) * 2)


def sweep(folder: Path, *arguments: str, capped: bool = False) -> Outcome:
    command = [sys.executable, "-m", "cyclecheck", "sweep", *arguments, "--budget=2"]
    command += ["--cycle-device=host", f"--cycle-dir={folder / 'reports'}"]
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(
            command,
            stdout=output,
            stderr=output,
            preexec_fn=cap if capped else None,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # each would reserve addresses
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.WEXITSTATUS(status) if os.WIFEXITED(status) else -1
        output.seek(0)
        said = output.read().strip().replace(f"{folder}/", "")
    return Outcome(child.returncode, usage.ru_maxrss * 1024e-6, sum(usage[:2]), said)


def points(count: int) -> str:
    return f"--batches-per-step={','.join(map(str, range(1, count + 1)))}"


def memory(folder: Path, megabytes: str = "250", count: str = "6", *forms: str) -> bool:
    met = True
    for form in forms or FORMS:
        with tempfile.TemporaryDirectory(dir=folder) as own:
            done = sweep(folder, model_in(Path(own), float(megabytes), form), points(int(count)))
        times = done.peak_mb / float(megabytes)
        print(
            f"{form:14}{megabytes} MB at {count} points: peak {done.peak_mb:.0f} MB, "
            f"{times:.1f} times the model, {done.cpu_seconds:.0f} s of CPU, exit {done.status}",
            flush=True,
        )
        if done.status not in (0, 1, 3):
            print(done.said)
        met &= done.status in (0, 1, 3) and times < MOST_TIMES_THE_MODEL
    return met


def limits(folder: Path) -> bool:
    small = model_in(folder, 1)
    for name, size in (("over.onnx", 2**31), ("under.onnx", 2**31 - 1)):
        with (folder / name).open("wb") as sparse:
            sparse.truncate(size)
    with zipfile.ZipFile(folder / "bomb.npz", "w") as archive:
        archive.writestr("x0.npy", b"")
        archive.infolist()[0].file_size = 2**31 + 1
    (folder / "nested.onnx").write_bytes(nested_model(25))
    cases = {
        "nests subgraphs": [str(folder / "nested.onnx")],
        "up to 2 GiB": [str(folder / "over.onnx")],
        "Loading it needs": [str(folder / "under.onnx")],
        "Compiling it needs": [model_in(folder, 250)],
        "batches needs": [small, "--batches-per-step=1,2,1000000000"],
        "A step of layers": [small, "--batches-per-step=500000,500001,500002"],
        "unpacks to": [small, f"--inputs={folder / 'bomb.npz'}"],
    }
    print(f"Under ulimit -v of {CAP_MB} MB, and {CAP_CPU_SECONDS} s of CPU:")
    met = True
    for words, arguments in cases.items():
        done = sweep(folder, *arguments, capped=True)
        print(f"exit {done.status}, {done.cpu_seconds:.1f} s, {done.peak_mb:.0f} MB: {done.said}")
        met &= done.status == 2 and words in done.said
    return met


def main() -> None:
    task, *arguments = sys.argv[1:] or ["memory"]
    with tempfile.TemporaryDirectory() as folder:
        if not {"memory": memory, "limits": limits}[task](Path(folder), *arguments):
            raise SystemExit("The goal was missed.")


if __name__ == "__main__":
    main()
