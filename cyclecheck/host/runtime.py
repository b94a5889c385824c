"""ONNX Runtime, set up to do exactly the work in the graph, on the calling thread, in silence."""

from __future__ import annotations

import os
from contextlib import contextmanager
from typing import Iterator, Mapping

import onnx

from cyclecheck.host.exceptions import popart_exception
from cyclecheck.host.tensorinfo import Array

# Read on import. Left on, telemetry starts an uploader, and warns where it cannot write to $HOME.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

VERSION: str = onnxruntime.__version__

_FATAL = 4


def compile_model(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # A clock counts one thread, so work on any other would go uncounted.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Folding, fusing and merging would remove the work that is being counted.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # A memory pattern is looked up for every batch, and moves the tensors after the first.
    options.enable_mem_pattern = False
    options.log_severity_level = _FATAL
    with reporting_errors(popart_exception):
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )


def bind(
    session: onnxruntime.InferenceSession, reads: Mapping[str, Array], writes: Mapping[str, Array]
) -> onnxruntime.IOBinding:
    """Hand over contiguous arrays by address. The caller keeps them alive."""
    binding = session.io_binding()
    for bind_one, arrays in ((binding.bind_input, reads), (binding.bind_output, writes)):
        for name, array in arrays.items():
            bind_one(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
    return binding


@contextmanager
def reporting_errors(kind: type[popart_exception], hint: str = "") -> Iterator[None]:
    """Turn ONNX Runtime's exceptions, which share no base of their own, into one of PopART's."""
    try:
        yield
    except Exception as error:
        if type(error) is RuntimeError or type(error).__module__.startswith("onnxruntime"):
            raise kind(f"ONNX Runtime cannot run this model: {error}{hint}") from None
        raise
