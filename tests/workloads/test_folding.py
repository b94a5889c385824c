import numpy as np
import onnx
import pytest

from cyclecheck import Model, host
from cyclecheck.host.engine.runtime import compile_model
from cyclecheck.workloads.graph import build_graph
from tests.workloads.models import FLOAT, encoder, model_of, node

X = {"x": (FLOAT, [2])}
W = {"w": np.array([1, 2], np.float32)}


def operators(graph):
    return [each.op_type for each in graph.model.graph.node]


def test_weights_are_evaluated_at_load_and_the_results_stay_the_same():
    graph = build_graph(Model(encoder(), inputs={"ids": [[3, 1, 4]]}), host)
    assert operators(graph) == ["Gather", "MatMul", "Cast", "MatMul"]
    assert [weight.name for weight in graph.model.graph.initializer] == ["table", "transposed"]
    assert graph.notes[-1].startswith("1 node(s) that depend on weights alone were evaluated")
    folded, whole = (compile_model(m).run(None, graph.batch) for m in (graph.model, encoder()))
    np.testing.assert_allclose(folded, whole, rtol=1e-5)


def test_weights_made_from_a_shape_that_is_listed_as_an_input():
    """As in the light models that come with onnx."""
    two = onnx.numpy_helper.from_array(np.array([2], np.float32))
    nodes = [node("ConstantOfShape", ["size"], ["w"], value=two), node("Mul", ["x", "w"], ["y"])]
    inputs = {**X, "size": (onnx.TensorProto.INT64, [1])}
    model = model_of(nodes, inputs, {"size": np.array([2])}, opset=9)
    model.ir_version = 3
    graph = build_graph(Model(model), host)
    assert operators(graph) == ["Mul"]
    assert [value.name for value in graph.model.graph.input] == ["x"]
    (y,) = compile_model(graph.model).run(None, graph.batch)
    np.testing.assert_allclose(y, 2 * graph.batch["x"])


@pytest.mark.parametrize(
    "first",
    [
        node("RandomUniformLike", ["w"], ["v"]),
        node("Dropout", ["w"], ["v"]),
        node("Gelu", ["w"], ["v"], domain="ai.graphcore"),
    ],
    ids=lambda first: first.op_type,
)
def test_what_is_random_or_unknown_is_left_in(first):
    model = model_of([first, node("Add", ["x", "v"], ["y"])], X, W)
    graph = build_graph(Model(model), host)
    assert operators(graph) == [first.op_type, "Add"]
    assert graph.notes == ()


def test_a_branch_that_reads_an_input_is_left_in_with_the_weights_it_reads():
    branch = model_of([node("Add", ["x", "v"], ["z"])], {}, outputs=["z"]).graph
    nodes = [
        node("Neg", ["w"], ["v"]),
        node("If", ["flag"], ["chosen"], then_branch=branch, else_branch=branch),
        node("Neg", ["chosen"], ["y"]),
    ]
    graph = build_graph(Model(model_of(nodes, X, {**W, "flag": np.array(True)})), host)
    assert operators(graph) == ["If", "Neg"]
    assert {weight.name for weight in graph.model.graph.initializer} == {"flag", "v"}


def test_an_anchor_keeps_its_node():
    model = model_of([node("Neg", ["w"], ["v"]), node("Sin", ["v"], ["y"])], {}, W)
    assert operators(build_graph(Model(model), host)) == ["Sin"]


def test_what_onnx_runtime_cannot_evaluate_stays_with_a_note():
    model = model_of([node("Unheard", ["w"], ["v"]), node("Add", ["x", "v"], ["y"])], X, W)
    graph = build_graph(Model(model), host)
    assert operators(graph) == ["Unheard", "Add"]
    assert "stay in the graph" in graph.notes[0]


def test_weights_in_training_and_a_builders_graph_are_left_alone():
    def built(builder):
        weights = builder.aiOnnx.neg([builder.addInitializedInputTensor(W["w"])])
        return builder.aiOnnx.add([builder.addInputTensor("FLOAT", [2]), weights])

    assert operators(build_graph(built, host)) == ["Neg", "Add"]
    model = Model(encoder(), shapes={"ids": (1, 2)})
    assert "Transpose" in operators(build_graph(model, host, training=True))
