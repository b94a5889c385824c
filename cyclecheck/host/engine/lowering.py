"""Turning PopART's nodes into plain ONNX, in order, so that each knows the shapes of its inputs."""

from __future__ import annotations

import copy
import inspect
from collections import ChainMap
from typing import Iterable

import onnx

from cyclecheck.host.engine import dialect, protos
from cyclecheck.host.engine.expander import Expander
from cyclecheck.host.engine.expansions import EXPANSIONS
from cyclecheck.host.exceptions import popart_exception
from cyclecheck.host.sdk_only import needs_sdk


class Lowering:
    """The tensors of one graph so far. Those of the graphs around it are read, and left alone."""

    def __init__(
        self,
        opsets: Iterable[onnx.OperatorSetIdProto],
        types: ChainMap[str, onnx.ValueInfoProto],
        constants: ChainMap[str, onnx.TensorProto],
    ) -> None:
        model = onnx.ModelProto(opset_import=opsets)
        protos.import_onnx(model)
        self._opsets, self._version = model.opset_import, protos.onnx_opset(model) or 0
        self.types, self._constants = types.new_child(), constants.new_child()

    def lower(self, nodes: Iterable[onnx.NodeProto]) -> list[onnx.NodeProto]:
        """The nodes that do the same work. The ones given are not changed."""
        lowered = []
        for node in nodes:
            if node.domain == protos.GRAPHCORE:
                lowered += self.lower(self._expand(node))
            else:
                lowered += self._translate(copy.deepcopy(node))
        return lowered

    def _expand(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        if node.op_type not in EXPANSIONS:
            raise needs_sdk(f"The operator {node.domain}.{node.op_type}")
        expansion, expander = EXPANSIONS[node.op_type], Expander(node, self._version, self.types)
        try:
            inspect.signature(expansion).bind(expander, *node.input)
        except TypeError:
            raise popart_exception(
                f"{node.op_type} has invalid number of inputs {len(node.input)}."
            ) from None
        try:
            results = expansion(expander, *node.input)
        except KeyError as missing:
            raise popart_exception(f"{expander} lacks the attribute {missing}.") from None
        return expander.finish([results] if isinstance(results, str) else results)

    def _translate(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        for graph in protos.subgraphs(node):
            if protos.uses_graphcore(graph.node):
                self._lower_subgraph(graph, node)
        read = protos.reads(node)
        nodes = [*dialect.translate(node, self._version, self.types, self._constants), node]
        inferred = protos.infer_types(
            nodes,
            [self.types[n] for n in read if n in self.types and self.types[n].HasField("type")],
            [self._constants[n] for n in read if n in self._constants],
            self._opsets,
        )
        self.types.update({name: inferred[name] for name in node.output if name in inferred})
        for name, value in protos.constants(onnx.GraphProto(node=nodes)).items():
            value.name, self._constants[name] = name, value
        return nodes

    def _lower_subgraph(self, graph: onnx.GraphProto, owner: onnx.NodeProto) -> None:
        inner = Lowering(self._opsets, self.types, self._constants)
        inner.types.update(protos.declarations(graph))
        inner._constants.update({weight.name: weight for weight in graph.initializer})
        if owner.op_type == "Loop":  # Its body may leave the types to what it starts from.
            for value, start in zip(graph.input, owner.input):
                if not value.HasField("type") and start in self.types:
                    value.type.CopyFrom(self.types[start].type)
        nodes = inner.lower(graph.node)
        del graph.node[:]
        graph.node.extend(nodes)
