"""The half of `Builder` that annotates nodes: after the fact, or by scope as they are added."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Iterable, Iterator, Mapping, Union

import onnx

from cyclecheck.host.engine.protos import PIPELINE_STAGE, VIRTUAL_GRAPH, make_attribute
from cyclecheck.host.exceptions import popart_exception

Outputs = Union[str, Iterable[str]]
"""A node is named by all of its outputs."""

_EXECUTION_PHASE = "__execution_phase"
_PARTIALS_TYPE = "__partials_type"


def _getter(kind: int, description: str) -> Any:
    def get(self: Annotator, attributeName: str, nodeOutputNames: Outputs) -> Any:
        attribute = self._attribute(attributeName, nodeOutputNames)
        if attribute.type != kind:
            raise popart_exception(f"Attribute {attributeName} is not {description}.")
        value = onnx.helper.get_attribute_value(attribute)
        if kind == onnx.AttributeProto.STRINGS:
            return [item.decode() for item in value]
        return value.decode() if kind == onnx.AttributeProto.STRING else value

    return get


class Annotator:
    getInt64NodeAttribute = _getter(onnx.AttributeProto.INT, "an integer")
    getInt64VectorNodeAttribute = _getter(onnx.AttributeProto.INTS, "an integer vector")
    getFloatNodeAttribute = _getter(onnx.AttributeProto.FLOAT, "a float")
    getFloatVectorNodeAttribute = _getter(onnx.AttributeProto.FLOATS, "a float vector")
    getStringNodeAttribute = _getter(onnx.AttributeProto.STRING, "a string")
    getStringVectorNodeAttribute = _getter(onnx.AttributeProto.STRINGS, "a string vector")

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._scoped: dict[str, Any] = {}
        self._prefix = ""

    @contextmanager
    def nameScope(self, name: str) -> Iterator[None]:
        outer, self._prefix = self._prefix, f"{self._prefix}{name}/"
        try:
            yield
        finally:
            self._prefix = outer

    def getNameScope(self, name: str = "") -> str:
        return self._prefix + name

    def virtualGraph(self, nodeOutputNames: Outputs | int | None = None, value: int = 0) -> Any:
        """`virtualGraph(outputs, ipu)` places a node; `with virtualGraph(ipu):` all those added."""
        return self._place(VIRTUAL_GRAPH, nodeOutputNames, value)

    def pipelineStage(self, nodeOutputNames: Outputs | int | None = None, value: int = 0) -> Any:
        return self._place(PIPELINE_STAGE, nodeOutputNames, value)

    def executionPhase(self, nodeOutputNames: Outputs | int | None = None, value: int = 0) -> Any:
        return self._place(_EXECUTION_PHASE, nodeOutputNames, value)

    def schedulePriority(self, value: float) -> Any:
        return self._scope("__schedule_priority", float(value))

    def hasVirtualGraph(self) -> bool:
        return VIRTUAL_GRAPH in self._scoped

    def hasPipelineStage(self) -> bool:
        return PIPELINE_STAGE in self._scoped

    def hasExecutionPhase(self) -> bool:
        return _EXECUTION_PHASE in self._scoped

    def getVirtualGraph(self, nodeOutputNames: Outputs | None = None) -> int:
        if nodeOutputNames is None:
            return self._current(VIRTUAL_GRAPH, "Virtual graph")
        return self._attribute(VIRTUAL_GRAPH, nodeOutputNames).i

    def getPipelineStage(self) -> int:
        return self._current(PIPELINE_STAGE, "Pipeline stage")

    def getExecutionPhase(self) -> int:
        return self._current(_EXECUTION_PHASE, "Execution phase")

    def setPartialsType(self, nodeOutputName: str, partialsType: str) -> None:
        self.addNodeAttribute(_PARTIALS_TYPE, partialsType, nodeOutputName)

    def getPartialsType(self, nodeOutputName: str) -> str:
        if not self.nodeHasAttribute(_PARTIALS_TYPE, nodeOutputName):
            return "FLOAT"
        return self._attribute(_PARTIALS_TYPE, nodeOutputName).s.decode()

    def setAvailableMemoryProportion(
        self, nodeOutputName: Outputs, availableMemoryProportion: float
    ) -> None:
        if not 0 < availableMemoryProportion <= 1:
            raise popart_exception("availableMemoryProportion must be in (0,1]")
        self.addNodeAttribute(
            "__available_memory", float(availableMemoryProportion), nodeOutputName
        )

    def setInplacePreferences(self, nodeOutputName: str, prefs: Mapping[str, float]) -> None:
        names = sorted(prefs)
        priorities = [float(prefs[name]) for name in names]
        self.addNodeAttribute("__inplace_op_names", names, nodeOutputName)
        self.addNodeAttribute("__inplace_op_priorities", priorities, nodeOutputName)

    def excludePatterns(self, nodeOutputName: str, patternNames: Iterable[str]) -> None:
        self.addNodeAttribute("__exclude_patterns", list(patternNames), nodeOutputName)

    def addNodeAttribute(
        self, attributeName: str, attributeValue: Any, nodeOutputNames: Outputs
    ) -> None:
        if self.nodeHasAttribute(attributeName, nodeOutputNames):
            raise popart_exception(f"Node already has attribute {attributeName}.")
        self._node(nodeOutputNames).attribute.append(make_attribute(attributeName, attributeValue))

    def removeNodeAttribute(self, attributeName: str, nodeOutputNames: Outputs) -> None:
        names = self.getAllNodeAttributeNames(nodeOutputNames)
        if attributeName not in names:
            raise popart_exception(f"Cannot remove attribute {attributeName} as it does not exist.")
        del self._node(nodeOutputNames).attribute[names.index(attributeName)]

    def nodeHasAttribute(self, attributeName: str, nodeOutputNames: Outputs) -> bool:
        return attributeName in self.getAllNodeAttributeNames(nodeOutputNames)

    def getAllNodeAttributeNames(self, nodeOutputNames: Outputs) -> list[str]:
        return [attribute.name for attribute in self._node(nodeOutputNames).attribute]

    def _place(self, attribute: str, target: Outputs | int | None, value: int) -> Any:
        if isinstance(target, Iterable):
            return self.addNodeAttribute(attribute, int(value), target)
        return self._scope(attribute, int(value if target is None else target))

    @contextmanager
    def _scope(self, attribute: str, value: Any) -> Iterator[None]:
        outer, self._scoped = self._scoped, {**self._scoped, attribute: value}
        try:
            yield
        finally:
            self._scoped = outer

    def _current(self, attribute: str, description: str) -> int:
        if attribute not in self._scoped:
            raise popart_exception(f"{description} not set in current scope.")
        return int(self._scoped[attribute])

    def _node(self, outputs: Outputs) -> onnx.NodeProto:
        wanted = {outputs} if isinstance(outputs, str) else set(outputs)
        node: onnx.NodeProto
        for node in reversed(self._graph.node):
            if set(node.output) == wanted:
                return node
        raise popart_exception(
            f"Could not find a node with outputs {' ,'.join(sorted(wanted))}. "
            "Must specify all outputs of a node"
        )

    def _attribute(self, name: str, outputs: Outputs) -> onnx.AttributeProto:
        attribute: onnx.AttributeProto
        for attribute in self._node(outputs).attribute:
            if attribute.name == name:
                return attribute
        raise popart_exception(f"Node does not have an attribute {name}.")
