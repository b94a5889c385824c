"""A Builder's node means what it does to PopART, and any other node what it does to ONNX."""

import numpy as np
import onnx
import pytest

import cyclecheck.host as popart
from tests.host.sessions import build, foreign, run

REDUCTIONS = {
    "reducel1": np.abs,
    "reducel2": np.abs,
    "reducelogsum": np.log,
    "reducelogsumexp": np.array,
    "reducemax": np.array,
    "reducemean": np.array,
    "reducemin": np.array,
    "reduceprod": np.array,
    "reducesum": np.array,
    "reducesumsquare": np.square,
}


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def start(data, version=10):
    builder = popart.Builder(opsets={"ai.onnx": version, "ai.graphcore": 1})
    return builder, builder.aiOnnx, builder.addInputTensor(popart.TensorInfo(data), "x")


def check(builder, y, inputs, expected):
    result = run(build(builder, [y]), inputs)[y]
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-6)


def counted(builder, y):
    nodes = build(builder, [y])._step.batch.model.graph.node
    return [node.op_type for node in nodes if node.op_type != "Constant"]


@pytest.mark.parametrize("version", [7, 10, 11])
@pytest.mark.parametrize("axes", [[3, 1], [-1, 1], [-1, -3]])
def test_axes_to_squeeze_come_in_any_order(axes, version):
    data = normal(2, 1, 3, 1)
    builder, ops, x = start(data, version)
    y = ops.squeeze([x], axes)
    assert builder.getTensorShape(y) == [2, 3]
    check(builder, y, {x: data}, data.squeeze(tuple(axes)))


@pytest.mark.parametrize("version", [7, 10, 11])
def test_an_axis_may_count_from_the_back(version):
    data = normal(2, 3, 4)
    builder, ops, x = start(data, version)
    y = ops.flatten([ops.concat([x, x], -1)], axis=-1)
    assert counted(builder, y) == ["Concat", "Flatten"]
    check(builder, y, {x: data}, np.concatenate([data, data], -1).reshape(6, 8))


def test_an_axis_beyond_the_front_does_not_wrap_round():
    builder, ops, x = start(normal(2, 3), 11)
    with pytest.raises(popart.popart_exception, match="axis"):
        build(builder, [ops.flatten([x], axis=-3)])


@pytest.mark.parametrize(("version", "keepdims"), [(7, 0), (10, None), (11, 1)])
@pytest.mark.parametrize("name", REDUCTIONS)
def test_reducing_over_no_axes_combines_nothing(name, version, keepdims):
    data = np.abs(normal(2, 3)) if name == "reducelogsum" else normal(2, 3)
    builder, ops, x = start(data, version)
    y = getattr(ops, name)([x], axes=[], keepdims=keepdims)
    assert builder.getTensorShape(y) == [2, 3]
    check(builder, y, {x: data}, REDUCTIONS[name](data))


def test_no_axes_in_another_tool_s_model_are_all_of_them():
    data = normal(2, 3)
    builder, ops, x = start(data)
    y = ops.reducesum([x], axes=[])
    check(foreign(builder), y, {x: data}, data.sum(keepdims=True))


def test_a_subgraph_is_read_in_the_same_way():
    data = normal(2, 3)
    builder, ops, x = start(data)
    flag, shape = builder.addInputTensor("BOOL", []), ops.constant(np.array([3, 2], np.int32))
    otherwise, then = builder.createSubgraphBuilder(), builder.createSubgraphBuilder()
    otherwise.addOutputTensor(otherwise.aiOnnx.reshape([x, shape]))
    squares = then.aiOnnx.reducesumsquare([x], axes=[])
    then.addOutputTensor(then.aiOnnx.reshape([squares, shape]))
    [y] = ops.logical_if([flag], 1, otherwise, then)
    check(builder, y, {x: data, flag: np.array(True)}, np.square(data).reshape(3, 2))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64"])
def test_a_constant_shape_of_any_width_costs_nothing(dtype):
    data = normal(6)
    builder, ops, x = start(data)
    column = ops.reshape([x, ops.constant(np.array([6, 1], dtype))])
    shape = builder.addInitializedInputTensor(np.array([6, 2], dtype))
    twos = ops.constantofshape([shape], np.array([2], np.float32))
    y = ops.mul([ops.expand([column, shape]), twos])
    assert builder.getTensorShape(y) == [6, 2]
    assert "Cast" not in counted(builder, y)
    check(builder, y, {x: data}, 2 * np.stack([data, data], 1))


def test_a_computed_shape_may_have_32_bits():
    data = normal(6)
    builder, ops, x = start(data)
    shape = ops.concat([ops.constant(np.array([n], np.int32)) for n in (2, 3)], 0)
    check(builder, ops.reshape([x, shape]), {x: data}, data.reshape(2, 3))


@pytest.mark.parametrize(("dtype", "casts"), [("int32", 0), ("int64", 0), ("uint32", 1)])
def test_streamed_indexes_are_cast_only_if_they_must_be(dtype, casts):
    data, indexes = normal(5, 2), np.random.default_rng(0).integers(5, size=4).astype(dtype)
    builder, ops, x = start(indexes)
    y = ops.gather([builder.addInitializedInputTensor(data), x])
    assert counted(builder, y).count("Cast") == casts
    check(builder, y, {x: indexes}, data[indexes])


@pytest.mark.parametrize("value", ["float16", "float32", "int32", "int64"])
@pytest.mark.parametrize("depth", ["int32", "uint32", "int64"])
@pytest.mark.parametrize("index", ["int32", "uint32", "int64"])
def test_one_hot_takes_any_width(index, depth, value):
    indexes, values = np.random.default_rng(0).integers(5, size=4), np.array([2, 7], value)
    builder, ops, x = start(indexes.astype(index))
    y = ops.onehot([x, ops.constant(np.array(5, depth)), ops.constant(values)])
    if index == "int64" or (index, value) == ("int32", "float32"):
        assert counted(builder, y) == ["OneHot"]
    check(builder, y, {x: indexes.astype(index)}, values[np.eye(5, dtype=int)[indexes]])


def test_half_precision_indexes_gain_no_cast():
    indexes = np.random.default_rng(0).integers(5, size=4)
    builder, ops, x = start(indexes.astype(np.float16))
    y = ops.onehot([x, ops.constant(np.array(5)), ops.constant(np.array([0, 1]))])
    assert counted(builder, y) == ["OneHot"]
    check(builder, y, {x: indexes.astype(np.float16)}, np.eye(5, dtype=np.int64)[indexes])


def test_the_ipu_of_a_constant_is_not_taken_for_its_value():
    indexes = np.random.default_rng(0).integers(5, size=4)
    builder, ops, x = start(indexes)
    with builder.virtualGraph(0):
        y = ops.onehot([x, ops.constant(np.array(5)), ops.constant(np.array([0, 1]))])
    check(builder, y, {x: indexes}, np.eye(5, dtype=np.int64)[indexes])


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_resize_may_leave_out_its_scales(dtype):
    data = normal(2, 3)
    builder, ops, x = start(data, 11)
    y = ops.resize([x, "", "", ops.constant(np.array([4, 3], dtype))])
    check(builder, y, {x: data}, data.repeat(2, 0))


@pytest.mark.parametrize("told", [False, True])
def test_the_hidden_size_may_be_added_afterwards(told):
    data, w, r = normal(1, 1, 2), normal(1, 3, 2), normal(1, 3, 3)
    builder, ops, x = start(data)
    [y] = ops.rnn([x, *map(builder.addInitializedInputTensor, (w, r))], 1)
    if told:
        builder.addNodeAttribute("hidden_size", 3, {y})
    check(builder, y, {x: data}, np.tanh(data @ w[0].T)[None])


def test_the_saved_model_is_as_it_was_written():
    builder, ops, x = start(normal(6))
    build(builder, [ops.reducesum([x], axes=[])])
    [node] = onnx.load_from_string(builder.getModelProto()).graph.node
    assert builder.getInt64VectorNodeAttribute("axes", node.output) == []
