"""ONNX Runtime, set up to do exactly the work in the graph, on the calling thread, in silence."""

from __future__ import annotations

import os
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from operator import methodcaller
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Callable, Iterator, Mapping, Sequence

from cyclecheck.memory import format_bytes, require_memory
from cyclecheck.ort.arrays import Array, NoRoom

# Read on import. Left on, telemetry starts an uploader, and warns where it cannot write to $HOME.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

VERSION: str = onnxruntime.__version__

Run = Callable[[], None]

_FATAL = 4
_LARGE = 2**24  # bytes of model
COMPILE_COPIES = 4.5  # of a model in a loop, that ONNX Runtime makes to compile it from a file


def open_session(model: Sequence[bytes], *, pooled: bool = True) -> onnxruntime.InferenceSession:
    """Of a serialized model, in pieces.

    Unless `pooled`, each tensor is allocated when it is made, and freed after its last use.
    """
    require_copies(model, COMPILE_COPIES, "Compiling")
    options = onnxruntime.SessionOptions()
    # A clock counts one thread, so work on any other would go uncounted.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Folding, fusing and merging would remove the work that is being counted.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # A memory pattern is looked up for every batch, and moves the tensors after the first.
    options.enable_mem_pattern = False
    options.enable_cpu_mem_arena = options.enable_mem_reuse = pooled
    options.log_severity_level = _FATAL
    with _handed_over(model) as source:
        return onnxruntime.InferenceSession(
            source, options, ["CPUExecutionProvider"], enable_fallback=False
        )


def require_copies(model: Sequence[bytes], copies: float, verb: str) -> None:
    size = sum(map(len, model))
    task = f"{verb} a model of {format_bytes(size)}"
    cure = "Allow more memory, measure a part of the model, or sweep fewer shapes at once."
    require_memory(int(copies * size), task, cure, error=NoRoom)


@contextmanager
def _handed_over(model: Sequence[bytes]) -> Iterator[str | bytes]:
    """A large model goes through a file if it can, since bytes cost two more copies."""
    with ExitStack() as held:
        source: str | bytes = b""
        if sum(map(len, model)) >= _LARGE:
            with suppress(OSError), ExitStack() as attempt:
                file = attempt.enter_context(TemporaryFile())  # unnamed, so a kill leaves nothing
                file.writelines(model)
                file.seek(0)
                path = Path("/dev/fd", str(file.fileno()))
                source = str(path) if path.exists() else b""
                held.push(attempt.pop_all())
        yield source or b"".join(model)


def bind(
    session: onnxruntime.InferenceSession, reads: Mapping[str, Array], writes: Mapping[str, Array]
) -> onnxruntime.IOBinding:
    """Hand over contiguous arrays by address. The caller keeps them alive."""
    binding = session.io_binding()
    for bind_one, arrays in ((binding.bind_input, reads), (binding.bind_output, writes)):
        for name, array in arrays.items():
            bind_one(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
    return binding


def bound_run(
    session: onnxruntime.InferenceSession, reads: Mapping[str, Array], writes: Mapping[str, Array]
) -> Run:
    """One run, as a call that goes straight to compiled code."""
    binding = bind(session, reads, writes)
    return partial(session._sess.run_with_iobinding, binding._iobinding, None)


def allocating_run(session: onnxruntime.InferenceSession, reads: Mapping[str, Array]) -> Run:
    """Likewise, but it allocates its outputs, the first time that it is called."""
    binding = bind(session, reads, {})
    for output in session.get_outputs():
        binding.bind_output(output.name)
    return partial(session._sess.run_with_iobinding, binding._iobinding, None)


def call_each(calls: Sequence[Callable[[], Any]]) -> list[Any]:
    """With no Python in between, as its cost varies by thousands of instructions."""
    return list(map(methodcaller("__call__"), calls))
