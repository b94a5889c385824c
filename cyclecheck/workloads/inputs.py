"""One batch of data for each input of a graph: the user's, or made up."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np
import numpy.typing as npt
import onnx

from cyclecheck.errors import InputError

Array = npt.NDArray[Any]

# ONNX's other element types are named as numpy names them.
_RENAMED = {"float": "float32", "double": "float64"}


def one_batch(model: onnx.ModelProto, given: Mapping[str, Any]) -> dict[str, Array]:
    """Also fixes, in `model`, each symbolic dimension to the size of the data given for it."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = {value.name: value for value in model.graph.input if value.name not in weights}
    for name in given:
        if name not in inputs:
            raise InputError(f"The graph has no input {name!r}. Its inputs are {list(inputs)}.")
    rng = np.random.default_rng(0)
    return {
        name: _fitted(value, given[name]) if name in given else _made_up(value, rng)
        for name, value in inputs.items()
    }


def _fitted(value: onnx.ValueInfoProto, data: Any) -> Array:
    array, dtype, shape = np.asarray(data), _dtype(value), _shape(value)
    if len(shape) != array.ndim or any(
        isinstance(wanted, int) and wanted != size for wanted, size in zip(shape, array.shape)
    ):
        raise InputError(
            f"Input {value.name!r} takes one batch of shape {shape}; got {list(array.shape)}."
        )
    if not np.can_cast(array.dtype, dtype, "same_kind"):
        raise InputError(f"Input {value.name!r} takes {dtype} data; got {array.dtype}.")
    for dimension, size in zip(value.type.tensor_type.shape.dim, array.shape):
        dimension.dim_value = size
    return array.astype(dtype)


def _made_up(value: onnx.ValueInfoProto, rng: np.random.Generator) -> Array:
    dtype, shape = _dtype(value), _shape(value)
    sizes = [size for size in shape if isinstance(size, int)]
    if sizes != shape:
        raise InputError(
            f"Input {value.name!r} has no fixed shape: {shape}. Give one batch of it with "
            f"Model(proto, inputs={{{value.name!r}: array}})."
        )
    if dtype.kind != "f":
        return np.zeros(sizes, dtype)  # the one index that is valid in every table
    return np.asarray(rng.random(sizes), dtype)


def _shape(value: onnx.ValueInfoProto) -> list[int | str]:
    return [
        dim.dim_value if dim.dim_value > 0 else dim.dim_param or "?"
        for dim in value.type.tensor_type.shape.dim
    ]


def _dtype(value: onnx.ValueInfoProto) -> np.dtype[Any]:
    name = onnx.TensorProto.DataType.Name(value.type.tensor_type.elem_type).lower()
    try:
        return np.dtype(_RENAMED.get(name, name))
    except TypeError:
        raise InputError(
            f"Input {value.name!r} is of type {name}, which cannot be streamed. Use a float, "
            "integer or boolean tensor."
        ) from None
