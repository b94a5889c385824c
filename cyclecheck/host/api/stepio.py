"""The arrays of a step, and PopART's checks on them."""

from __future__ import annotations

from typing import Mapping

import numpy as np

from cyclecheck.host.engine.step import Step, Stream
from cyclecheck.host.exceptions import popart_exception, popart_runtime_error
from cyclecheck.host.tensorinfo import Array, type_name

__all__ = ["IStepIO", "PyStepIO"]


class IStepIO:
    """What `InferenceSession.run` takes."""


class PyStepIO(IStepIO):
    """Holds the arrays themselves, so a later run sees what is in them by then."""

    def __init__(self, inputs: Mapping[str, Array], outputs: Mapping[str, Array]) -> None:
        self._inputs = _contiguous(inputs, "input")
        self._outputs = _contiguous(outputs, "output")
        self._asserts = True

    def enableRuntimeAsserts(self, enable: bool) -> None:
        self._asserts = enable


def _contiguous(given: Mapping[str, Array], role: str) -> dict[str, Array]:
    arrays = {name: np.asarray(array) for name, array in given.items()}
    for name, array in arrays.items():
        if not array.flags.c_contiguous:
            raise popart_exception(
                f"PyStepIO is unable to use the numpy {role} array for tensor '{name}' as it is "
                "not c-contiguous (a data conversion here could have a significant impact on "
                "performance and hence is not allowed)"
            )
    return arrays


def check_arrays(stepio: PyStepIO, step: Step) -> None:
    """Check the arrays that were supplied: their names and element counts, but not their shapes."""
    if not stepio._asserts:
        return
    for name, array in stepio._inputs.items():
        if name in step.inputs:
            _check_size(name, "input", array, step.inputs[name], step)
        elif name not in step.batch.streams:
            raise popart_runtime_error(
                f"The tensor '{name}' has been provided as one of the inputs to the stepIO, but it "
                "is not registered as one of the inputs to the model."
            )
    for name, array in stepio._outputs.items():
        if name not in step.anchors:
            raise popart_runtime_error(f"The tensor '{name}' is in the stepIO, but not an anchor.")
        _check_size(name, "output", array, step.anchors[name], step)


def input_arrays(stepio: PyStepIO, step: Step) -> dict[str, Array]:
    """The inputs, each as `[batches, replicas, *shape]`."""
    arrays = {}
    for name, stream in step.inputs.items():
        array = _supplied(stepio._inputs, name, "inputs")
        if array.dtype == np.int64 and stream.info.data_type() == "INT32":
            array = array.astype(np.int32)
        if array.size and not stepio._asserts and array.size != stream.size:
            array = np.resize(array, stream.size)  # Unchecked, PopART reads round and round.
        arrays[name] = _view(name, "input", array, stream, step)
    return arrays


def anchor_arrays(stepio: PyStepIO, step: Step) -> dict[str, Array]:
    """Views of the anchors, each as `[rows, replicas, *shape]`."""
    arrays = {}
    for name, stream in step.anchors.items():
        array = _supplied(stepio._outputs, name, "outputs")
        if not array.flags.writeable:
            raise popart_runtime_error(f"The array for anchor '{name}' is read-only.")
        arrays[name] = _view(name, "output", array, stream, step)
    return arrays


def _supplied(arrays: dict[str, Array], name: str, role: str) -> Array:
    if name not in arrays:
        raise popart_runtime_error(f"No tensor {name} provided in PyStepIO's {role}")
    return arrays[name]


def _view(name: str, role: str, array: Array, stream: Stream, step: Step) -> Array:
    # ONNX Runtime is handed a bare address, so these two hold on every run, asserts or not.
    _check_size(name, role, array, stream, step)
    if array.dtype != stream.info.data_type_lcase():
        raise popart_runtime_error(
            f"Type discrepancy for tensor {name}. User provided : {type_name(array.dtype)} and "
            f"expected : {stream.info.data_type()}. Consider a custom copy here (as memcpy cannot "
            "be used)"
        )
    return array.reshape(stream.shape)


def _check_size(name: str, role: str, array: Array, stream: Stream, step: Step) -> None:
    if array.size != stream.size:
        raise popart_runtime_error(
            f"Unexpected number of {role} elements for Tensor {name}. "
            f"Expected {stream.size}, but received {array.size}.\nThis with, "
            f"\n   replication  factor = {step.replicas}"
            "\n   accumulation factor = 1"
            f"\n   batches per step    = {step.batches}"
            f"\n   Tensor nelms        = {stream.info.nelms()}"
        )
