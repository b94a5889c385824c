"""The work that an ONNX node's shapes imply. It never stands for a count."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Callable, Mapping, NamedTuple, Sequence, TypeVar

import numpy as np

from cyclecheck.results.inventory import Operator, format_shapes

if TYPE_CHECKING:
    import onnx

_ONNX = ("", "ai.onnx")
# Of any other operator from outside ONNX, we do not know what it reads.
_PLAIN = {("ai.graphcore", kind) for kind in ("Gelu", "GroupNormalization", "Scale", "Swish")}
_MOVE_NOTHING = {"Flatten", "Identity", "Reshape", "Shape", "Size", "Squeeze", "Unsqueeze"}
_READ_WHAT_THEY_RETURN = {"Compress", "Gather", "GatherElements", "GatherND", "Slice"}
_INPUT_NOT_READ = {"CastLike": 1, "EyeLike": 0, "RandomNormalLike": 0, "RandomUniformLike": 0}

_T = TypeVar("_T")


class Tensor(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


class _Unknown(Exception):
    """The work depends on a shape that we do not have."""


class _Node:
    """A node with the tensors that it reads and writes."""

    def __init__(self, proto: onnx.NodeProto, tensors: Mapping[str, Tensor]) -> None:
        self.proto, self._tensors = proto, tensors

    def tensor(self, name: str) -> Tensor:
        if name not in self._tensors:
            raise _Unknown
        return self._tensors[name]

    def has_input(self, at: int) -> bool:
        return any(self.proto.input[at : at + 1])

    def input(self, at: int) -> Tensor:
        return self.tensor(self.proto.input[at] if self.has_input(at) else "")

    @property
    def output(self) -> Tensor:
        return self.tensor(self.proto.output[0])


def with_work(operator: Operator, proto: onnx.NodeProto, tensors: Mapping[str, Tensor]) -> Operator:
    """What is unknown stays empty, as does all of a node that has a body."""
    understood = proto.domain in _ONNX or (proto.domain, proto.op_type) in _PLAIN
    if not understood or any(attribute.HasField("g") for attribute in proto.attribute):
        return operator
    node = _Node(proto, tensors)
    operator = operator._replace(bytes=_if_known(_bytes, node), shapes_met=_if_known(_shapes, node))
    formula = _MULTIPLY_ADDS.get(proto.op_type)
    multiply_adds = _if_known(formula, node) if formula else None
    if multiply_adds is None or proto.input[0] not in tensors:
        return operator
    return operator._replace(multiply_adds=multiply_adds, precision=node.input(0).dtype.name)


def _if_known(formula: Callable[[_Node], _T], node: _Node) -> _T | None:
    try:
        return formula(node)
    except _Unknown:
        return None


def _shapes(node: _Node) -> str:
    def listed(names: Sequence[str]) -> str:
        return format_shapes(node.tensor(name).shape for name in names if name)

    return f"{listed(node.proto.input)} -> {listed(node.proto.output)}"


def _bytes(node: _Node) -> int:
    """Each tensor once, however often a kernel may come back to it."""
    kind, inputs = node.proto.op_type, list(node.proto.input)
    if kind in _MOVE_NOTHING:
        return 0
    if kind in _INPUT_NOT_READ:
        del inputs[_INPUT_NOT_READ[kind]]
    read = {name: node.tensor(name).nbytes for name in inputs if name}
    written = sum(node.tensor(name).nbytes for name in node.proto.output if name)
    if kind in _READ_WHAT_THEY_RETURN:
        read[inputs[0]] = min(read[inputs[0]], written)
    return sum(read.values()) + written


def _matmul(node: _Node) -> int:
    """The output has the batch dimensions of both sides, broadcast."""
    return node.output.size * node.input(0).shape[-1]


def _gemm(node: _Node) -> int:
    return node.input(0).size * node.output.shape[-1]


def _convolution(node: _Node) -> int:
    """A kernel spans the channels of one group."""
    kernel = node.input(3 if node.proto.op_type == "QLinearConv" else 1)
    return node.output.size * math.prod(kernel.shape[1:])


def _transposed_convolution(node: _Node) -> int:
    return node.input(0).size * math.prod(node.input(1).shape[1:])


def _attention(node: _Node) -> int:
    """Each query meets each key and each value, past ones too, whatever a mask then hides."""
    keys = node.input(1).shape[-2] + (node.input(4).shape[-2] if node.has_input(4) else 0)
    return (node.input(0).size + node.output.size) * keys


def _recurrence(node: _Node) -> int:
    if node.has_input(4):  # the sequences have lengths of their own
        raise _Unknown
    steps = math.prod(node.input(0).shape[:2])
    return steps * (node.input(1).size + node.input(2).size)


def _einsum(node: _Node) -> int:
    """Of two operands. With more, the work depends on the order in which they are taken."""
    equation = next(each.s for each in node.proto.attribute if each.name == "equation")
    operands, _, result = equation.decode().replace(" ", "").partition("->")
    terms = operands.split(",")
    if len(terms) != 2:
        raise _Unknown
    left, right = (_sizes(term, node.input(at).shape) for at, term in enumerate(terms))
    summed = (left.keys() & right.keys()) - set(result)
    return node.output.size * math.prod(max(left[index], right[index]) for index in summed)


def _sizes(term: str, shape: Sequence[int]) -> dict[str, int]:
    """Of each index that has a letter."""
    before, _, after = term.partition("...")
    return {**dict(zip(before, shape)), **dict(zip(reversed(after), reversed(shape)))}


_MULTIPLY_ADDS: dict[str, Callable[[_Node], int]] = {
    **dict.fromkeys(["MatMul", "MatMulInteger", "QLinearMatMul"], _matmul),
    **dict.fromkeys(["Conv", "ConvInteger", "QLinearConv"], _convolution),
    **dict.fromkeys(["GRU", "LSTM", "RNN"], _recurrence),
    "Attention": _attention,
    "ConvTranspose": _transposed_convolution,
    "Einsum": _einsum,
    "Gemm": _gemm,
}
