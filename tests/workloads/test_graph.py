import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from cyclecheck import InputError, Model, Session, host, workloads
from cyclecheck.workloads.graph import build_graph
from tests.workloads.models import FLOAT, model_of, node


def lookup(rows="rows"):
    """A table, listed among the inputs as old exporters do, gathered at integer indexes."""
    table = onnx.numpy_helper.from_array(np.ones((5, 3), np.float32), "table")
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "ids"], ["y"])],
        "lookup",
        [
            helper.make_tensor_value_info("table", TensorProto.FLOAT, [5, 3]),
            helper.make_tensor_value_info("ids", TensorProto.INT32, [rows]),
        ],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [rows, 3])],
        [table],
    )
    return helper.make_model(graph, ir_version=4, opset_imports=[helper.make_opsetid("", 11)])


def test_a_file_gets_valid_indexes_and_no_data_for_its_weights(tmp_path):
    onnx.save(lookup(rows=2), str(tmp_path / "lookup.onnx"))
    graph = build_graph(tmp_path / "lookup.onnx", host)
    assert graph.anchors == ("y",)
    assert {name: (x.dtype, x.tolist()) for name, x in graph.batch.items()} == {
        "ids": (np.int32, [0, 0])
    }


def test_given_data_fixes_a_symbolic_dimension_in_a_copy():
    model = lookup()
    graph = build_graph(Model(model, inputs={"ids": [4, 1, 2]}), host)
    assert graph.batch["ids"].tolist() == [4, 1, 2]
    assert graph.model.graph.input[1].type.tensor_type.shape.dim[0].dim_value == 3
    assert model == lookup()


@pytest.mark.parametrize(
    ("workload", "reason"),
    [
        (lambda builder: None, "returned None"),
        (42, "got int"),
        ("missing.onnx", "missing.onnx cannot be read"),
        (Model(b"\x08\x04\x3a\xff\xff"), "cut short"),
        (Model(b""), "is empty"),
        (Model(lookup()), r"no fixed shape: \['rows'\]"),
        (Model(lookup(2), anchors=["z"]), "no tensor 'z'"),
        (Model(lookup(2), inputs={"idz": [0]}), r"Its inputs are \['ids'\]"),
        (Model(lookup(2), inputs={"ids": [0]}), r"shape \[2\]; got \[1\]"),
        (Model(lookup(2), inputs={"ids": [0.5, 1.5]}), "takes int32 data"),
    ],
)
def test_a_bad_workload_is_named(workload, reason):
    with pytest.raises(InputError, match=reason):
        build_graph(workload, host)


def test_an_input_may_pass_straight_to_an_output():
    inputs = dict.fromkeys(["x", "state"], (FLOAT, [2]))
    model = model_of([node("Sin", ["x"], ["y"])], inputs, outputs=["y", "state"])
    with Session(Model(model), device="host", batches_per_step=2) as session:
        assert set(session.popart.initAnchorArrays()) == {"y", "state"}
        assert session.run()["outer"] > 0


def test_the_digest_follows_the_computation_and_not_poparts_debug_ids():
    graph = build_graph(workloads.sin_chain, host)
    body = helper.make_graph([node("Sin", ["a"], ["b"])], "body", [], [])
    outer = graph.outline.graph.node[0]
    outer.attribute.append(helper.make_attribute("body", body))
    before = graph.digest()
    for each in (outer.attribute[-1].g.node[0], outer):
        each.attribute.append(helper.make_attribute("__debug_info_id", 7))
    assert graph.digest() == before
    graph.outline.graph.node[0].op_type = "Cos"
    assert graph.digest() != before


def branching(builder):
    x, flag = builder.addInputTensor("FLOAT", [4]), builder.addInputTensor("BOOL", [])
    then, otherwise = builder.createSubgraphBuilder(), builder.createSubgraphBuilder()
    then.addOutputTensor(then.aiOnnx.sin([x]))
    otherwise.addOutputTensor(otherwise.aiOnnx.cos([x]))
    return builder.aiOnnx.logical_if([flag], 1, else_branch=otherwise, then_branch=then)


def test_the_digest_ignores_the_names_of_graphs_and_is_the_one_in_stored_runs():
    graph = build_graph(branching, host)
    branches = [each.g for each in graph.model.graph.node[0].attribute if each.HasField("g")]
    assert len(branches) == 2
    for number, each in enumerate([graph.model.graph, *branches]):
        each.name = f"any name {number}"
    assert graph.digest()[:16] == "de00abc513b2b7ed"
