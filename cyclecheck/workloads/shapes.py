"""Fixing the shape of every input, since an IPU compiles for one shape."""

from __future__ import annotations

import shlex
from collections import defaultdict
from typing import Mapping, Sequence

import onnx

from cyclecheck.errors import InputError

_UNNAMED = "?"


def fix_shapes(
    inputs: Mapping[str, onnx.ValueInfoProto], given: Mapping[str, Sequence[int]]
) -> dict[str, list[int]]:
    """The shape of each input, also written into its declaration.

    `given` names inputs, or symbolic dimensions. Either way, a dimension's size carries over to
    the inputs that were not named.
    """
    declared = {name: _declared(value) for name, value in inputs.items()}
    sizes = _symbol_sizes(declared, given)
    shapes = {}
    for name, value in inputs.items():
        shapes[name] = list(given[name]) if name in given else _filled(name, declared[name], sizes)
        shape = value.type.tensor_type.shape
        shape.Clear()
        shape.dim.extend(onnx.TensorShapeProto.Dimension(dim_value=size) for size in shapes[name])
    return shapes


def _declared(value: onnx.ValueInfoProto) -> list[int | str] | None:
    """None if not even the rank is known."""
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return [
        d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else d.dim_param or _UNNAMED
        for d in tensor.shape.dim
    ]


def _symbol_sizes(
    declared: Mapping[str, list[int | str] | None], given: Mapping[str, Sequence[int]]
) -> dict[int | str, set[int]]:
    """The sizes given for each symbol. Exporters do reuse a name for sizes that differ."""
    dims = {dim for shape in declared.values() for dim in shape or () if isinstance(dim, str)}
    symbols = sorted(dims - {_UNNAMED})
    sizes: dict[int | str, set[int]] = defaultdict(set)
    for name, shape in given.items():
        if name not in declared and name not in symbols:
            raise InputError(
                f"The graph has no input or dimension {name!r}. Its inputs are {list(declared)}, "
                f"and its symbolic dimensions {symbols}.{_if_fixed(name, declared)}"
            )
        wanted = declared.get(name, [name])
        if wanted is None:
            continue
        mismatch = f"{name!r} takes one batch of shape {wanted}; got {list(shape)}."
        if len(wanted) != len(shape):
            raise InputError(mismatch)
        for axis, (dim, size) in enumerate(zip(wanted, shape)):
            if dim in symbols:
                sizes[dim].add(size)
            elif dim not in (size, _UNNAMED, 0):  # Some exporters write 0 for a size left open.
                cure = _export_again(name, axis, "length" if axis else "batch")
                raise InputError(f"{mismatch} The model fixes that size at {dim}. {cure}")
    return sizes


def _if_fixed(symbol: str, declared: Mapping[str, list[int | str] | None]) -> str:
    """Whoever names a dimension that is not there most often means a batch size that is fixed."""
    for name, shape in declared.items():
        if shape and isinstance(shape[0], int):
            cure = _export_again(name, 0, symbol)
            return f" The model fixes the first size of {name!r}, of shape {shape}. {cure}"
    return ""


def _export_again(name: str, axis: int, symbol: str) -> str:
    return (
        "To vary it, export the model again with a symbolic size, as with "
        f"torch.onnx.export(..., dynamic_axes={ {name: {axis: symbol}} })."
    )


def _filled(
    name: str, declared: list[int | str] | None, sizes: Mapping[int | str, set[int]]
) -> list[int]:
    shape = [min(sizes[dim]) if len(sizes.get(dim, ())) == 1 else dim for dim in declared or ()]
    fixed = [size for size in shape if isinstance(size, int)]
    if declared is not None and fixed == shape:
        return fixed
    example = [size if isinstance(size, int) else 1 for size in shape] or [1, 1]
    flag = shlex.quote(f"{name}={'x'.join(map(str, example))}")
    raise InputError(
        f"Input {name!r} has no fixed shape: {shape or 'not even a rank'}. Give its sizes, as in "
        f"--shape {flag}, or Model(path, shapes={{{name!r}: {example}}})."
    )
