"""Fixing the shape of every input, since an IPU compiles for one shape."""

from __future__ import annotations

import shlex
from collections import defaultdict
from typing import Container, Mapping, Sequence

import onnx

from cyclecheck.errors import InputError
from cyclecheck.workloads.formulas import is_formula, names_in, value_of

_UNNAMED = "?"


def fix_shapes(
    inputs: Mapping[str, onnx.ValueInfoProto], given: Mapping[str, Sequence[int]]
) -> dict[str, list[int]]:
    """The shape of each input, also written into its declaration.

    `given` names inputs, or symbolic dimensions. Either way, a dimension's size carries over to
    the inputs that were not named, and to the dimensions that follow from it, such as `2*n`.
    """
    declared = {name: _declared(value) for name, value in inputs.items()}
    sizes = _symbol_sizes(declared, given)
    shapes = {}
    for name, value in inputs.items():
        shapes[name] = list(given[name]) if name in given else _filled(name, declared, sizes)
        shape = value.type.tensor_type.shape
        shape.Clear()
        shape.dim.extend(onnx.TensorShapeProto.Dimension(dim_value=size) for size in shapes[name])
    return shapes


def dimensions_of(value: onnx.ValueInfoProto) -> set[str]:
    """The symbolic dimensions that this input's shape depends on."""
    written = [dim.dim_param for dim in value.type.tensor_type.shape.dim]
    return {name for dim in written for name in (dim, *names_in(dim))}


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
) -> dict[str, set[int]]:
    """The sizes given for each symbol. Exporters do reuse a name for sizes that differ."""
    dims = {dim for shape in declared.values() for dim in shape or () if isinstance(dim, str)}
    dims |= {name for dim in filter(is_formula, dims) for name in names_in(dim)}
    symbols = sorted(dims - {_UNNAMED})
    sizes: dict[str, set[int]] = defaultdict(set)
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
                sizes[str(dim)].add(size)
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
    name: str, declared: Mapping[str, list[int | str] | None], sizes: Mapping[str, set[int]]
) -> list[int]:
    known = {symbol: min(given) for symbol, given in sizes.items() if len(given) == 1}
    shape = [_size(name, dim, known) for dim in declared[name] or ()]
    fixed = [size for size in shape if isinstance(size, int)]
    if declared[name] is not None and fixed == shape:
        return fixed
    cure = _cure(name, shape, sizes, declared)
    raise InputError(f"Input {name!r} has no fixed shape: {shape or 'not even a rank'}. {cure}")


def _size(name: str, dim: int | str, known: Mapping[str, int]) -> int | str:
    """The dimension itself, if its size is not known."""
    if isinstance(dim, int):
        return dim
    if dim in known:
        return known[dim]
    size = value_of(dim, known)
    if size is None:
        return dim
    if not (size.is_integer() and 0 <= size < 2**53):
        given = ", ".join(f"{each}={known[each]}" for each in dict.fromkeys(names_in(dim)))
        raise InputError(
            f"Input {name!r} has the size {dim!r}, which is {size:g} at {given or 'any size'}. "
            "Choose sizes that make it a whole number, 0 or more and below 2^53."
        )
    return int(size)


def _cure(
    name: str, shape: Sequence[int | str], sizes: Mapping[str, set[int]], inputs: Container[str]
) -> str:
    unsized = [dim for dim in shape if isinstance(dim, str)]
    for formula in filter(is_formula, unsized):
        if missing := {each: 64 for each in names_in(formula) if each not in sizes}:
            return f"Give the sizes that {formula!r} follows from, as in {_by_name(missing)}."
    # A name cannot size a dimension that has two sizes already, or that shares it with an input.
    named = [dim for dim in unsized if names_in(dim) == [dim]]
    if unsized and named == unsized and not any(dim in sizes or dim in inputs for dim in named):
        return f"Give each dimension a size, as in {_by_name(dict.fromkeys(named, 1))}."
    example = [size if isinstance(size, int) else 1 for size in shape] or [1, 1]
    flag = shlex.quote(f"{name}={'x'.join(map(str, example))}")
    cure = f"Give its sizes, as in --shape {flag}, or Model(path, shapes={{{name!r}: {example}}})."
    for dim in unsized:
        if followed := [each for each in names_in(dim) if each != dim and each in sizes]:
            return (
                f"{dim!r} cannot be worked out from {followed[0]}. {cure} To sweep {followed[0]}, "
                "give cycle_sweep a function that makes the Model with both sizes."
            )
    return cure


def _by_name(sizes: Mapping[str, int]) -> str:
    flags = " ".join(f"--shape {shlex.quote(f'{name}={size}')}" for name, size in sizes.items())
    return f"{flags}, or Model(path, shapes={sizes})"
