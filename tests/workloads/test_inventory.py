"""What an inventory lists, and so which edits it can see."""

from functools import partial

import numpy as np
import onnx
import pytest
from onnx.helper import make_function, make_graph, make_model, make_node, make_opsetid

from cyclecheck import Model, TorchModel, Training, host
from cyclecheck.results.inventory import paired
from cyclecheck.workloads import submodules
from cyclecheck.workloads.graph import build_graph
from cyclecheck.workloads.inventory import operators_of, working_nodes


def listed(workload, **keywords):
    return operators_of(build_graph(partial(workload, **keywords), host))


def changes(old, new):
    return [(pair.change, pair.latest.name) for pair in paired(old, new) if pair.change]


def ones(builder, *shape):
    return builder.aiOnnx.constant(np.ones(shape, np.float32))


def two_heads(builder, second=False):
    first = builder.aiOnnx.sin([builder.addInputTensor("FLOAT", [4])])
    return [first, builder.aiOnnx.cos([first])][second]


def test_a_node_is_listed_only_if_an_anchor_needs_it():
    assert changes(listed(two_heads), listed(two_heads, second=True)) == [("new", "Cos")]


def test_a_loss_needs_its_nodes_as_an_anchor_does():
    graph = build_graph(two_heads, host, training=True)
    optimizer = type("Optimizer", (), {})()
    training = Training(two_heads, optimizer, loss=graph.outline.graph.node[-1].output[0])
    assert [each.type for each in operators_of(graph, training)] == ["Sin", "Cos"]
    assert [node.op_type for node in working_nodes(graph, training)] == ["Sin", "Cos"]


def called(builder, width=8, repeats=1, name="", spare=False):
    x, body = builder.addInputTensor("FLOAT", [4, 8]), builder.createSubgraphBuilder()
    y = body.aiOnnx.matmul([body.addInputTensor("FLOAT", [4, 8]), ones(body, 8, width)], name)
    if spare:
        body.aiOnnx.sin([y])
    y = body.aiOnnx.tile([y, body.aiOnnx.constant(np.array([1, repeats], np.int64))])
    body.addOutputTensor(body.aiOnnx.reducesum([y], axes=[1]))
    return builder.aiGraphcore.call([x], 1, body)[0]


@pytest.mark.parametrize("edit", [{"width": 16}, {"repeats": 2}])
def test_a_shape_inside_a_call_reshapes_it(edit):
    assert changes(listed(called), listed(called, **edit)) == [("reshaped", "Call")]


def test_names_and_pruned_nodes_inside_a_call_change_nothing():
    assert listed(called) == listed(called, name="other", spare=True)


def looped(builder, function="relu", width=8):
    x, body = builder.addInputTensor("FLOAT", [4, 1]), builder.createSubgraphBuilder()
    outer = builder.aiOnnx.exp([builder.addInputTensor("FLOAT", [4, width])])
    body.addInputTensor("INT64", [])
    body.addOutputTensor(body.aiOnnx.identity([body.addInputTensor("BOOL", [])]))
    body.addInputTensor("FLOAT", [4, 1])
    body.addInputTensorFromParentGraph(outer)
    y = getattr(body.aiOnnx, function)([outer])
    body.addOutputTensor(body.aiOnnx.reducesum([y], axes=[1]))
    trips, go = (builder.aiOnnx.constant(each) for each in (np.array(4, np.int64), np.array(True)))
    return builder.aiOnnx.loop([trips, go, x], 1, body)[0]


def test_a_loop_shows_its_body_and_what_that_reads_from_outside():
    old = listed(looped)
    assert "around Identity, ReduceSum, Relu (" in old[-1].shapes
    assert changes(old, listed(looped, function="tanh")) == [("reshaped", "Loop")]
    assert changes(old, listed(looped, width=16)) == [("reshaped", "Exp"), ("reshaped", "Loop")]


def with_function(kind, domain=""):
    opsets = [make_opsetid("", 11), make_opsetid("my", 1)]
    inner = make_node(kind, ["a"], ["b"], domain=domain)
    function = make_function("my", "Block", ["a"], ["b"], [inner], opsets)
    x, y = (onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [4]) for n in "xy")
    graph = make_graph([make_node("Block", ["x"], ["y"], domain="my")], "g", [x], [y])
    model = make_model(graph, opset_imports=opsets, functions=[function], ir_version=8)
    return operators_of(build_graph(Model(model.SerializeToString()), host))


def test_a_models_own_function_is_a_body():
    assert changes(with_function("Sin"), with_function("Cos")) == [("reshaped", "Block")]


def test_a_function_that_calls_itself_is_left_for_the_runtime_to_refuse():
    assert [each.type for each in with_function("Block", "my")] == ["Block"]


def test_a_modules_inputs_reshape_it():
    torch = pytest.importorskip("torch")
    module = torch.nn.Sequential(torch.nn.Linear(8, 2))
    old, new = (submodules.operators_of(TorchModel(module, torch.ones(n, 8))) for n in (4, 16))
    assert [each.shapes for each in new] == ["given 16x8", "2x8, 2"]
    assert changes(old, new) == [("reshaped", "Sequential")]
