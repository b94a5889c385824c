"""Marks: each operator's index, put where Poplar will make it part of its programs' names."""

from __future__ import annotations

import re
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Iterator

from cyclecheck.sources.torch_ipu import import_poptorch
from cyclecheck.workloads import TorchModel, Training

if TYPE_CHECKING:
    import onnx

    from cyclecheck.workloads.graph import Graph

_MARK = "cyclecheck_op"
_MAY_HAVE_A_BIAS = ("Conv", "ConvTranspose")


def marked_graph(graph: Graph, training: Training | None) -> Graph:
    """A copy whose nodes are named by their marks, as their own names may be empty or shared."""
    # Not at the top: this imports onnx, which may only follow the device's popart.
    from cyclecheck.workloads.inventory import working_nodes
    from cyclecheck.workloads.loading import copy_model

    marked = replace(graph, outline=copy_model(graph.outline))
    for index, node in enumerate(working_nodes(marked, training)):
        _rename(node, f"{_MARK}{index}")
    _separate_biases(marked.outline.graph)
    return marked


@contextmanager
def marking_calls(model: TorchModel) -> Iterator[None]:
    """Meanwhile, what PopTorch traces of each submodule lies in a name scope with its mark."""
    poptorch = import_poptorch()
    with ExitStack() as hooks:
        for index, module in enumerate(model.module.modules()):
            _scope_calls(module, poptorch.NameScope(f"{_MARK}{index}"), hooks)
        yield


def innermost_mark(name: str) -> int | None:
    marks = re.findall(rf"{_MARK}(\d+)", name)
    return int(marks[-1]) if marks else None


def _rename(node: onnx.NodeProto, name: str) -> None:
    """With all that is inside it, as PopART names the ops of a body after their own nodes."""
    node.name = name
    for attribute in node.attribute:
        if attribute.name == "callee":  # PopART builds one for each name, from its first Call
            attribute.g.name += f"_{name}"
        for inner in attribute.g.node:
            _rename(inner, name)


def _separate_biases(graph: onnx.GraphProto) -> None:
    """Into the nodes that PopART would make of them, except that ours have a name."""
    for at, node in reversed(list(enumerate(graph.node))):
        for attribute in node.attribute:
            _separate_biases(attribute.g)
        if node.op_type in _MAY_HAVE_A_BIAS and len(node.input) > 2 and node.input[2]:
            result, unbiased = node.output[0], f"{node.output[0]}__cyclecheck_unbiased"
            addition = type(node)(
                name=node.name,
                op_type="AddBias",
                domain="ai.graphcore",
                input=[unbiased, node.input.pop()],
                output=[result],
                attribute=[each for each in node.attribute if each.name.startswith("__")],
            )
            node.output[0] = unbiased
            graph.node.insert(at + 1, addition)


def _scope_calls(module: Any, scope: Any, hooks: ExitStack) -> None:
    hooks.enter_context(module.register_forward_pre_hook(lambda *_: scope.__enter__()))
    hooks.enter_context(module.register_forward_hook(lambda *_: scope.__exit__(None, None, None)))
