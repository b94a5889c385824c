"""Writing down the ONNX nodes that stand for one of Graphcore's."""

from __future__ import annotations

import copy
import functools
from typing import Any, Callable, Mapping, Sequence

import numpy as np
import numpy.typing as npt
import onnx
from onnx import numpy_helper

from cyclecheck.host.engine import protos
from cyclecheck.host.exceptions import popart_exception
from cyclecheck.host.tensorinfo import Array, TensorInfo, from_onnx


class UnknownTensor(popart_exception):
    """An expansion needs a type or a shape that has not been worked out."""


class Expander:
    """`e.Mul(x, 0.5)` adds a node and returns its output. Each is named after the original."""

    def __init__(
        self, node: onnx.NodeProto, version: int, types: Mapping[str, onnx.ValueInfoProto]
    ) -> None:
        self.version = version
        self.attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        self._node, self._types = node, types
        outputs = "+".join(node.output)
        self._name, self._scope = node.name or outputs, f"cyclecheck/expanded/{outputs}"
        self._nodes: list[onnx.NodeProto] = []
        self._widened = False

    def __str__(self) -> str:
        return f"{self._node.domain}.{self._node.op_type} '{self._name}'"

    def __getattr__(self, operator: str) -> Callable[..., str]:
        return functools.partial(self.add, operator)

    def add(self, operator: str, *inputs: str | float | list[int] | Array, **given: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        part = f"{operator}{len(self._nodes)}"
        output, name = f"{self._scope}/{part}", f"{self._name}/{part}"
        self._nodes.append(onnx.helper.make_node(operator, names, [output], name, **given))
        return output

    def inline(self, graph: onnx.GraphProto, args: Sequence[str]) -> list[str]:
        """Add a graph's nodes, with `args` for its inputs, and return its outputs."""
        graph = copy.deepcopy(graph)
        _rename(graph, {}, self._scope, {v.name: arg for v, arg in zip(graph.input, args)})
        for node in protos.walk(graph.node):
            node.name = f"{self._name}/{node.name}"
        self._nodes += graph.node
        return [output.name for output in graph.output]

    def shape(self, tensor: str) -> list[int]:
        if info := from_onnx(self._types.get(tensor, onnx.ValueInfoProto())):
            return info.shape()
        raise self._unknown("shape", tensor)

    def dtype(self, tensor: str) -> np.dtype[Any]:
        element = self._types.get(tensor, onnx.ValueInfoProto()).type.tensor_type.elem_type
        if not element:
            raise self._unknown("type", tensor)
        return np.dtype(TensorInfo(onnx.TensorProto.DataType.Name(element), []).data_type_lcase())

    def cast(self, tensor: str, dtype: npt.DTypeLike | None = None) -> str:
        """By default, to the type that the arithmetic is done in."""
        example = numpy_helper.from_array(np.zeros(0, dtype or self._arithmetic()))
        return self.add("Cast", tensor, to=example.data_type)

    def widened(self, tensor: str) -> str:
        """Sums and squares overflow in float16, so work in float32. The results are cast back."""
        if self.dtype(tensor) != np.float16:
            return tensor
        self._widened = True
        return self.cast(tensor)

    def finish(self, results: Sequence[str]) -> list[onnx.NodeProto]:
        """The nodes, with `results` under the names of the original's outputs."""
        for result, output in zip(results, self._node.output):
            if self._widened:
                result = self.cast(result, self.dtype(self._node.input[0]))
            last = self._nodes[-1].output if self._nodes else []
            if list(last) != [result] or results.count(result) > 1:
                self.add("Identity", result)
            self._nodes[-1].output[0] = output
        return self._nodes

    def _arithmetic(self) -> np.dtype[Any]:
        dtype = self.dtype(self._node.input[0])
        return np.dtype(np.float32) if dtype == np.float16 else dtype

    def _constant(self, value: float | list[int] | Array) -> str:
        if not isinstance(value, np.ndarray):
            value = np.array(value, np.int64 if isinstance(value, list) else self._arithmetic())
        return self.add("Constant", value=numpy_helper.from_array(value))

    def _unknown(self, what: str, tensor: str) -> UnknownTensor:
        return UnknownTensor(
            f"The host needs the {what} of '{tensor}' to run {self}, and ONNX cannot infer it. "
            "Check the operators that compute it, or reshape it to a constant shape first."
        )


def _rename(
    graph: onnx.GraphProto, outer: Mapping[str, str], scope: str, args: Mapping[str, str]
) -> None:
    """Move the names that a graph defines into `scope`, so that two calls of it do not clash."""
    names = {**outer, **{name: f"{scope}/{name}" for name in protos.defined(graph) if name}, **args}
    values: list[Any] = [*graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for value in values:
        value.name = names.get(value.name, value.name)
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
        for subgraph in protos.subgraphs(node):
            _rename(subgraph, names, f"{scope}/inner", {})
