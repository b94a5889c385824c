"""One batch of data for each input of a graph: the user's, or made up."""

from __future__ import annotations

import math
from typing import Any, Iterator, Mapping, Sequence

import numpy as np
import numpy.typing as npt
import onnx

from cyclecheck.errors import InputError
from cyclecheck.memory import require_memory
from cyclecheck.workloads.shapes import fix_shapes

Array = npt.NDArray[Any]

# The element types that can be streamed. ONNX names most of them as numpy does.
_DTYPES = {
    "float": "float32",
    "double": "float64",
    **{name: name for name in ("float16", "bool")},
    **{f"{kind}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
}
# Operators that fail on an index out of range, and which of their inputs holds it.
_INDEX_AT = {
    **dict.fromkeys(("Gather", "GatherElements", "GatherND", "SequenceAt", "MaxUnpool"), 1),
    **dict.fromkeys(("Scatter", "ScatterElements", "ScatterND"), 1),
    **dict.fromkeys(("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"), 1),
    "RoiAlign": 2,
}


def one_batch(
    model: onnx.ModelProto, given: Mapping[str, Any], shapes: Mapping[str, Sequence[int]]
) -> dict[str, Array]:
    """Also fixes, in `model`, each symbolic dimension: by `shapes`, or by the data given."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = {value.name: value for value in model.graph.input if value.name not in weights}
    dtypes = {name: _dtype(value) for name, value in inputs.items()}
    batch = {}
    for name, data in given.items():
        if name not in inputs:
            raise InputError(f"The graph has no input {name!r}. Its inputs are {list(inputs)}.")
        batch[name] = _converted(name, np.asarray(data), dtypes[name])
        if tuple(shapes.get(name, batch[name].shape)) != batch[name].shape:
            raise InputError(
                f"Input {name!r} was given the shape {list(shapes[name])}, and data of shape "
                f"{list(batch[name].shape)}. Leave the shape out."
            )
    fixed = fix_shapes(inputs, {**shapes, **{name: data.shape for name, data in batch.items()}})
    if fixed and all(0 in shape for shape in fixed.values()):
        raise InputError(
            f"Every input is empty, so there is nothing to measure: {fixed}. Give one of them a "
            "shape with no 0 in it, or one batch of data."
        )
    indexes, rng = _indexes(model.graph), np.random.default_rng(0)
    return {
        name: batch[name] if name in batch else _made_up(name, shape, dtypes[name], indexes, rng)
        for name, shape in fixed.items()
    }


def made_up_integers(batch: Mapping[str, Array], given: Mapping[str, Any]) -> list[str]:
    """A note on them, since an integer can decide how much work is done, as a float seldom does."""
    made_up = [
        f"{name} is all {'ones' if array.any() else 'zeros'}"
        for name, array in batch.items()
        if name not in given and array.size and array.dtype.kind != "f"
    ]
    return [f"made-up inputs: {', '.join(made_up)}"] if made_up else []


def _converted(name: str, array: Array, dtype: np.dtype[Any]) -> Array:
    """Rounding a float is harmless. Any other change of a value is refused."""
    if array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            converted = array.astype(dtype, order="C")
        kept = np.isinf(converted) == np.isinf(array) if dtype.kind == "f" else converted == array
        if np.all(kept):
            return converted
    raise InputError(f"Input {name!r} takes {dtype} data; got {array.dtype} that does not fit it.")


def _made_up(
    name: str, shape: list[int], dtype: np.dtype[Any], indexes: set[str], rng: np.random.Generator
) -> Array:
    drawn = 8 if dtype.kind == "f" else 0  # as float64
    size = math.prod(shape) * (dtype.itemsize + drawn)
    task = f"Input {name!r} of shape {shape} does not fit in memory: making it up"
    require_memory(size, task, "Give it a smaller shape.")
    try:
        if dtype.kind == "f":
            return np.asarray(rng.random(shape), dtype)
        # Zero is the one index that every table has. A mask, a length or a divisor needs a one.
        return np.zeros(shape, dtype) if name in indexes else np.ones(shape, dtype)
    except (MemoryError, ValueError):
        raise InputError(f"Input {name!r} of shape {shape} does not fit in memory.") from None


def _indexes(graph: onnx.GraphProto) -> set[str]:
    """The tensors whose values may end up as an index."""
    found: set[str] = set()
    for node in reversed(graph.node):
        opaque = node.domain not in ("", "ai.onnx") or any(a.HasField("g") for a in node.attribute)
        if opaque or (found.intersection(node.output) and node.op_type not in ("Shape", "Size")):
            divides = node.op_type in ("Div", "Mod")  # and zero divided by one is zero still
            found.update(node.input[:1] if divides else _mentioned(node))
        elif node.op_type in _INDEX_AT:
            found.update(node.input[_INDEX_AT[node.op_type] :][:1])
    return found


def _mentioned(node: onnx.NodeProto) -> Iterator[str]:
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _mentioned(inner)


def _dtype(value: onnx.ValueInfoProto) -> np.dtype[Any]:
    names = {number: name.lower() for name, number in onnx.TensorProto.DataType.items()}
    name = names.get(value.type.tensor_type.elem_type, "unknown")
    if name not in _DTYPES:
        kind = name if value.type.HasField("tensor_type") else value.type.WhichOneof("value")
        raise InputError(
            f"Input {value.name!r} is of type {kind}, which cannot be streamed. Use a float, "
            "integer or boolean tensor."
        )
    return np.dtype(_DTYPES[name])
