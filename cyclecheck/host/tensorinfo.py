"""The type and shape of a tensor, as PopART, numpy and ONNX each spell them."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from cyclecheck.host.enums import DataType
from cyclecheck.host.exceptions import popart_exception
from cyclecheck.host.sdk_only import needs_sdk

__all__ = ["InputShapeInfo", "TensorInfo"]

Array = NDArray[Any]

# PopART and ONNX give these types the same names.
_NUMPY_NAMES = {
    "BOOL": "bool",
    "FLOAT16": "float16",
    "FLOAT": "float32",
    "DOUBLE": "float64",
    **{
        f"{kind}{bits}": f"{kind.lower()}{bits}"
        for kind in ("INT", "UINT")
        for bits in (8, 16, 32, 64)
    },
}
_POPART_NAMES = {numpy: popart for popart, numpy in _NUMPY_NAMES.items()}


class TensorInfo:
    """`TensorInfo(dtype, shape)` or `TensorInfo(array)`; a dtype is PopART's or numpy's."""

    def __init__(self, *args: Any) -> None:
        if len(args) == 1 and isinstance(args[0], np.ndarray):
            args = (args[0].dtype, args[0].shape)
        if len(args) != 2:
            raise TypeError(f"Can not create TensorInfo with args {args}")
        self._type = type_name(args[0])
        self._shape = tuple(map(operator.index, args[1]))

    def shape(self) -> list[int]:
        return list(self._shape)

    def rank(self) -> int:
        return len(self._shape)

    def dim(self, i: int) -> int:
        return self._shape[i]

    def nelms(self) -> int:
        return math.prod(self._shape)

    def nbytes(self) -> int:
        return self.nelms() * np.dtype(self.data_type_lcase()).itemsize

    def dataType(self) -> DataType:
        return DataType[self._type]

    def data_type(self) -> str:
        return self._type

    def data_type_lcase(self) -> str:
        return _NUMPY_NAMES[self._type]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorInfo) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"TensorInfo({self._type!r}, {self.shape()})"


class InputShapeInfo:
    """The types and shapes of the inputs that a model leaves open."""

    def __init__(self) -> None:
        self._infos: dict[str, TensorInfo] = {}

    def add(self, name: str, info: TensorInfo) -> None:
        self._infos[name] = info

    def has(self, name: str) -> bool:
        return name in self._infos

    def get(self, name: str) -> TensorInfo:
        if name not in self._infos:
            raise popart_exception(f"No input shape has been given for tensor '{name}'")
        return self._infos[name]


def type_name(dtype: Any) -> str:
    """PopART's name for a type."""
    if isinstance(dtype, DataType):
        name = dtype.name
    elif isinstance(dtype, str):
        name = dtype
    else:
        name = _POPART_NAMES.get(np.dtype(dtype).name, np.dtype(dtype).name)
    check_type(name)
    return name


def check_type(name: str) -> None:
    if name in _NUMPY_NAMES:
        return
    if name in DataType.__members__:
        raise needs_sdk(f"A tensor of type {name}")
    raise popart_exception(f"Unrecognised data type '{name}'. Use one of {', '.join(_NUMPY_NAMES)}")


def to_onnx(name: str, info: TensorInfo, *leading: str) -> onnx.ValueInfoProto:
    """Declare a tensor, behind any dimensions of unknown size."""
    element = onnx.TensorProto.DataType.Value(info.data_type())
    return onnx.helper.make_tensor_value_info(name, element, [*leading, *info.shape()])


def from_onnx(value: onnx.ValueInfoProto) -> TensorInfo | None:
    """What a declaration says, or None unless it gives one of our types and every dimension."""
    tensor = value.type.tensor_type
    element = onnx.TensorProto.DataType.Name(tensor.elem_type)
    shape = [dim.dim_value if dim.HasField("dim_value") else -1 for dim in tensor.shape.dim]
    known = element in _NUMPY_NAMES and tensor.HasField("shape") and min(shape, default=0) >= 0
    return TensorInfo(element, shape) if known else None
