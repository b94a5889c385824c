import numpy as np
import onnx
import pytest

import cyclecheck.host as popart
from cyclecheck.host.api.operators import signature
from tests.host.sessions import build, exp_graph, foreign, ones, run


def proto(builder):
    return onnx.load_from_string(builder.getModelProto())


@pytest.mark.parametrize(
    ("version", "count"), [(6, 95), (7, 102), (8, 104), (9, 123), (10, 137), (11, 156)]
)
def test_an_opset_has_as_many_operators_as_popart_s(version, count):
    assert len(dir(getattr(popart.Builder(), f"aiOnnxOpset{version}"))) == count


@pytest.mark.parametrize(
    ("method", "version", "parameters"),
    [
        ("add", 6, "args axis broadcast"),
        ("add", 10, "args"),
        ("constant", 11, "value is_value_sparse"),
        ("conv", 10, "args dilations group kernel_shape pads strides"),
        ("loop", 10, "args num_outputs body"),
        ("lrn", 10, "args size alpha beta bias"),
        ("pad", 10, "args pads mode value"),
    ],
)
def test_parameters_come_in_popart_s_order(method, version, parameters):
    assert list(signature(method, version).parameters) == [*parameters.split(), "debugContext"]


def test_names_shapes_and_types_are_known_as_nodes_are_added():
    builder = popart.Builder()
    x, other = (builder.addInputTensor("FLOAT", [4, 6]) for _ in range(2))
    with builder.nameScope("a"), builder.nameScope("b"):
        halves = builder.aiOnnx.split([x], 2, axis=1)
    flat = builder.reshape_const(builder.aiOnnx, [halves[0]], [-1])
    cast = builder.aiOnnx.cast([flat], "INT32")
    assert [x, other, *halves] == ["input", "input/1", "a/b/Split:0", "a/b/Split:1"]
    assert (builder.getTensorShape(cast), builder.getTensorDtypeString(cast)) == ([12], "int32")
    assert builder.getNameScope("c") == "c"


def test_scopes_write_popart_s_attributes():
    builder, y = exp_graph()
    with builder.virtualGraph(1), builder.pipelineStage(2):
        with builder.virtualGraph(3):
            y = builder.aiOnnx.sin([y])
        y = builder.aiOnnx.sin([y])
    nodes = onnx.load_from_string(foreign(builder)).graph.node
    assert [{a.name: a.i for a in node.attribute} for node in nodes] == [
        {},
        {"__ipu_number": 3, "__pipeline_stage": 2},
        {"__ipu_number": 1, "__pipeline_stage": 2},
    ]
    assert (builder.getVirtualGraph(y), builder.hasVirtualGraph()) == (1, False)


def test_input_settings_become_metadata_unless_the_type_is_a_string():
    builder = popart.Builder()
    settings = popart.InputSettings(popart.TileSet.IO, popart.ExchangeStrategy.OverlapLoops)
    builder.addInputTensor(popart.TensorInfo("FLOAT", [1]), settings, "kept")
    builder.addInputTensor("FLOAT", [1], settings, "lost")
    assert {entry.key: entry.value for entry in proto(builder).metadata_props} == {
        "__tile_set/kept": "1",
        "__exchange_strategy/kept": "2",
        "__replicated_stream_mode/kept": "1",
        "__tile_set/lost": "0",
        "__exchange_strategy/lost": "0",
        "__replicated_stream_mode/lost": "1",
    }


def test_node_attributes_can_be_added_read_and_removed():
    builder, y = exp_graph()
    builder.addNodeAttribute("tags", ["a", "b"], {y})
    assert builder.getStringVectorNodeAttribute("tags", {y}) == ["a", "b"]
    with pytest.raises(popart.popart_exception, match="is not an integer"):
        builder.getInt64NodeAttribute("tags", {y})
    with pytest.raises(popart.popart_exception, match="already has attribute"):
        builder.addNodeAttribute("tags", 1, {y})
    builder.removeNodeAttribute("tags", {y})
    assert builder.getAllNodeAttributeNames({y}) == ["__debug_info_id"]
    builder.addNodeAttribute("none", [], {y})
    assert builder.getInt64VectorNodeAttribute("none", {y}) == []


def test_hints_are_recorded_and_change_no_result():
    data = np.random.default_rng(0).normal(size=2).astype(np.float32)
    builder, y = exp_graph()
    builder.setInplacePreferences(y, {"ExpInplace": 10, "Any": -1})
    builder.excludePatterns(y, ["InPlace"])
    assert builder.getStringVectorNodeAttribute("__inplace_op_names", y) == ["Any", "ExpInplace"]
    assert builder.getFloatVectorNodeAttribute("__inplace_op_priorities", y) == [-1, 10]
    np.testing.assert_allclose(run(build(builder, [y]), {"x": data})[y], np.exp(data), rtol=1e-6)


def test_a_saved_model_loads_and_grows(tmp_path):
    builder, y = exp_graph()
    builder.addOutputTensor(y)
    builder.saveModelProto(str(tmp_path / "model.onnx"))
    loaded = popart.Builder(str(tmp_path / "model.onnx"))
    assert loaded.getModelProto() == builder.getModelProto()
    z = loaded.aiOnnx.exp([y])
    assert z == "Exp:0/1"
    np.testing.assert_allclose(run(build(loaded, [z]), {"x": 0 * ones(2)})[z], np.e, rtol=1e-6)


@pytest.mark.parametrize("source", [b"", b"\xff\xff", "no-such-file.onnx"])
def test_what_is_not_a_model_is_refused(source):
    with pytest.raises(popart.popart_exception, match="Failed to load a ModelProto"):
        popart.Builder(source)


def test_one_model_has_one_opset_from_6_to_11():
    builder, _ = exp_graph()
    model = proto(builder)
    assert (model.ir_version, model.opset_import[0].version) == (4, 10)
    with pytest.raises(RuntimeError, match="already defined as 10"):
        builder.aiOnnxOpset11.exp(["x"])
    with pytest.raises(popart.popart_exception, match="already defined as 10"):
        popart.Builder(builder.getModelProto()).aiOnnxOpset11.exp(["x"])
    with pytest.raises(KeyError, match="graphcore"):
        popart.Builder(opsets={"ai.onnx": 11})
    model.opset_import[0].version = 12
    with pytest.raises(popart.popart_exception, match="opset version 12"):
        popart.Builder(model.SerializeToString())


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda ops: ops.exp(["y"]), "Unknown tensor 'y'"),
        (lambda ops: ops.add(["x"]), "invalid number of inputs 1"),
        (lambda ops: ops.dropout(["x"], 3), "invalid number of outputs 3"),
        (lambda ops: ops.pad(["x"], [1, 1]), r"Padding vector \(length 2\)"),
        (lambda ops: ops.conv(["x", "x"], strides=[1]), "Length of strides vector 1"),
        (lambda ops: ops.conv(["x", "x"], kernel_shape=[2, 2]), "does not match inferred"),
        (lambda ops: ops.averagepool(["x"], [9, 9]), r"invalid spatial output shape: \[-4 -4\]"),
    ],
)
def test_a_refused_node_is_not_added(add, message):
    builder = popart.Builder()
    builder.addInputTensor("FLOAT", [1, 1, 4, 4], "x")
    with pytest.raises(popart.popart_exception, match=message):
        add(builder.aiOnnx)
    assert not proto(builder).graph.node


@pytest.mark.parametrize(("args", "kwargs"), [(["x"], {}), ([["x"]], {"axis": 1.5}), ([], {})])
def test_arguments_of_the_wrong_type_are_a_type_error(args, kwargs):
    with pytest.raises(TypeError, match=r"^softmax\(\): incompatible function arguments"):
        exp_graph()[0].aiOnnx.softmax(*args, **kwargs)


def test_a_recurrent_operator_takes_its_size_from_its_weights():
    builder = popart.Builder()
    x = builder.addInputTensor("FLOAT", [5, 1, 2])
    weights = [builder.addInitializedInputTensor(ones(1, 3, n)) for n in (2, 3)]
    [y] = builder.aiOnnx.rnn([x, *weights], 1)
    assert run(build(builder, [y]), {x: ones(10)})[y].shape == (5, 1, 1, 3)


def test_graphs_are_numbered_through_the_process():
    first = popart.Builder()
    builders = [first, first.createSubgraphBuilder(), popart.Builder(), popart.Builder()]
    builders[-1].setGraphName("")
    names = [onnx.load_from_string(each.getModelProto()).graph.name for each in builders]
    n = int(names[0].rpartition("_")[2])
    assert names == [*(f"BuilderGraph_{n + i}" for i in range(3)), f"_{n + 4}"]
