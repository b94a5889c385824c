"""What to measure: a function of PopART's Builder, the path of an ONNX file, or a `Model`."""

from cyclecheck.workloads.builtin import convolution, matmul, sin_chain
from cyclecheck.workloads.model import Model

__all__ = ["Model", "convolution", "matmul", "sin_chain"]
