"""What to measure: a function of PopART's Builder, an ONNX file, or one of the classes here."""

from cyclecheck.workloads.builtin import convolution, encoder, matmul, sin_chain
from cyclecheck.workloads.model import Model
from cyclecheck.workloads.pytorch import TorchModel
from cyclecheck.workloads.training import Training

__all__ = ["Model", "TorchModel", "Training", "convolution", "encoder", "matmul", "sin_chain"]
