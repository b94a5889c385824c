"""What ONNX Runtime takes and an IPU does not: newer opsets, and streams of 64 bits."""

from __future__ import annotations

import warnings

import onnx
from onnx import TensorProto

from cyclecheck.errors import InputError
from cyclecheck.workloads.loading import copy_model

_OPSETS = range(6, 12)
_NARROWER: dict[int, int] = {
    TensorProto.INT64: TensorProto.INT32,
    TensorProto.UINT64: TensorProto.UINT32,
    TensorProto.DOUBLE: TensorProto.FLOAT,
}


def fit_for_ipu(model: onnx.ModelProto, where: str) -> list[str]:
    """Narrow the inputs in `model`, with a note. A session would refuse it later, and obscurely."""
    names = [value.name for value in _wide_inputs(model)]
    if obstacle := _obstacle(model):
        fault, cure = obstacle
        raise InputError(
            f"{where} has {fault}. Export it again with {cure}, or measure it on the CPU with "
            "--cycle-device=host."
        )
    _narrow(model)
    return [f"{', '.join(names)}: streamed in 32 bits, as an IPU has no 64"] if names else []


def warn_if_unfit_for_ipu(model: onnx.ModelProto) -> list[str]:
    """For the host, which runs the model as it is. Returns the warning as a note."""
    if (obstacle := _obstacle(model)) is None:
        return []
    note = f"an IPU would refuse this model: it has {obstacle[0]}"
    warnings.warn(note, stacklevel=1)
    return [note]


def _obstacle(model: onnx.ModelProto) -> tuple[str, str] | None:
    """What the model has, and what it should be exported with."""
    first, last = _OPSETS[0], _OPSETS[-1]
    for opset in model.opset_import:
        if opset.domain in ("", "ai.onnx") and opset.version not in _OPSETS:
            fault = f"opset {opset.version}, and PopART takes opsets {first} to {last}"
            return fault, f"opset {last}"
    names = [value.name for value in _wide_inputs(model)]
    if names and not _types_agree(model, narrow=True) and _types_agree(model, narrow=False):
        fault = f"operators that need {', '.join(names)} in 64 bits, and an IPU streams only 32"
        return fault, "32-bit inputs"
    return None


def _wide_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """PopART narrows 64-bit weights by itself, but not streams."""
    weights = {weight.name for weight in model.graph.initializer}
    streamed = (value for value in model.graph.input if value.name not in weights)
    return [value for value in streamed if value.type.tensor_type.elem_type in _NARROWER]


def _narrow(model: onnx.ModelProto) -> None:
    for value in _wide_inputs(model):
        value.type.tensor_type.elem_type = _NARROWER[value.type.tensor_type.elem_type]


def _types_agree(model: onnx.ModelProto, *, narrow: bool) -> bool:
    """An index may have either width, but both sides of an `Add` must have the same."""
    model = copy_model(model)
    if narrow:
        _narrow(model)
    # Whatever was declared about the tensors downstream may now be out of date.
    model.graph.ClearField("value_info")
    model.graph.ClearField("output")
    try:
        onnx.shape_inference.infer_shapes(model, check_type=True)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        return False
    return True
