"""A step returns what numpy would."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

import cyclecheck.host as popart
from cyclecheck.host.engine.batch import extract_batch, naming_changed_shapes
from tests.host.sessions import BOTH_COUNTERS, build, exp_graph, foreign, ones, replicated, run

FLOAT = onnx.TensorProto.FLOAT


def draw_anchor(random, batches):
    """A return type, and the same in numpy for an array with a row for each batch."""
    n = int(random.choice([n for n in range(1, batches + 1) if batches % n == 0]))
    return [
        (popart.AnchorReturnType("All"), lambda rows: rows),
        (popart.AnchorReturnType("Final"), lambda rows: rows[-1:]),
        (popart.AnchorReturnType("Sum"), lambda rows: rows.sum(0, keepdims=True)),
        (popart.AnchorReturnType("EveryN", n), lambda rows: rows[n - 1 :: n]),
    ][random.integers(4)]


@pytest.mark.parametrize("seed", range(120))
def test_any_mix_of_anchors_replicas_and_batches_agrees_with_numpy(seed):
    random = np.random.default_rng(seed)
    batches, replicas = int(random.choice([1, 2, 3, 6, 12])), int(random.choice([1, 2, 4]))
    shape = [[], [1], [3], [2, 1, 3]][random.integers(4)]
    weight = np.array(random.normal(size=shape), np.float32)
    builder = popart.Builder()
    info = popart.TensorInfo("FLOAT", shape)
    x = builder.addInputTensor(info)
    shared = builder.addInputTensor(
        info, popart.InputSettings(popart.ReplicatedStreamMode.Broadcast)
    )
    w = builder.addInitializedInputTensor(weight)
    product = builder.aiOnnx.mul([x, w])
    y = builder.aiOnnx.add([builder.aiOnnx.sin([product]), shared])
    kinds = {name: draw_anchor(random, batches) for name in (x, w, product, y)}
    options = {**replicated(replicas), **(BOTH_COUNTERS if random.integers(2) else {})}
    flow = {name: art for name, (art, _) in kinds.items()}
    session = build(builder, flow, batches, ipus=replicas, **options)
    session.prepareDevice()
    anchors = session.initAnchorArrays()

    for _ in range(2):  # The second step must start afresh.
        xs = random.normal(size=[batches, replicas, *shape]).astype(np.float32)
        shareds = random.normal(size=[batches, 1, *shape]).astype(np.float32)
        session.run(popart.PyStepIO({x: xs, shared: shareds}, anchors))
        everything = {
            x: xs,
            w: np.broadcast_to(weight, xs.shape),
            product: xs * weight,
            y: np.sin(xs * weight) + shareds,
        }
        for name, (_, select) in kinds.items():
            expected = select(everything[name])
            leading = [n for n in expected.shape[:2] if n != 1]
            assert list(anchors[name].shape) == leading + shape
            np.testing.assert_allclose(anchors[name].ravel(), expected.ravel(), atol=1e-5)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "int64"])
def test_other_types_are_summed_in_their_own_type(dtype):
    data = np.arange(8).reshape(4, 2).astype(dtype)
    builder = popart.Builder()
    x = builder.addInputTensor(popart.TensorInfo(data[0]))
    y = builder.aiOnnx.add([x, x])
    result = run(build(builder, {y: popart.AnchorReturnType("Sum")}, 4), {x: data})[y]
    assert result.dtype == dtype
    assert result.tolist() == [24, 32]


def test_a_graph_with_no_inputs_still_runs_every_batch():
    builder = popart.Builder()
    y = builder.aiOnnx.neg([builder.aiOnnx.constant(ones(2))])
    assert run(build(builder, {y: popart.AnchorReturnType("Sum")}, 5), {})[y].tolist() == [-5, -5]


@pytest.mark.parametrize("version", range(6, 12))
def test_every_opset_of_the_builder_runs(version):
    builder = popart.Builder(opsets={"ai.onnx": version, "ai.graphcore": 1})
    x = builder.addInputTensor("FLOAT", [1, 1, 3, 3])
    kernel = builder.addInitializedInputTensor(ones(1, 1, 2, 2))
    sums = builder.aiOnnx.conv([x, kernel])
    y = builder.aiOnnx.relu([builder.aiOnnx.add([sums, sums])])
    data = np.stack([ones(1, 1, 3, 3), -ones(1, 1, 3, 3)])
    assert run(build(builder, [y], 2), {x: data})[y].ravel().tolist() == [8] * 4 + [0] * 4


def test_a_subgraph_reads_its_parents_tensors():
    builder = popart.Builder()
    flag, x = builder.addInputTensor("BOOL", []), builder.addInputTensor("FLOAT", [1])
    doubled = builder.aiOnnx.add([x, x])
    otherwise, then = builder.createSubgraphBuilder(), builder.createSubgraphBuilder()
    otherwise.addOutputTensor(otherwise.aiOnnx.neg([x]))
    then.addInputTensorFromParentGraph(doubled)
    then.addOutputTensor(then.aiOnnx.neg([doubled]))
    [y] = builder.aiOnnx.logical_if([flag], 1, otherwise, then)
    anchors = run(build(builder, [y], 2), {flag: np.array([True, False]), x: ones(2)})
    assert anchors[y].ravel().tolist() == [-2, -1]


def foreign_model(nodes, shape):
    graph = make_graph(nodes, "g", [make_tensor_value_info("x", FLOAT, shape)], [])
    return make_model(graph, opset_imports=[make_opsetid("", 17)], ir_version=8).SerializeToString()


def test_a_later_opset_runs_and_a_shape_that_onnx_cannot_infer_is_found():
    nodes = [
        make_node("Shape", ["x"], ["shape"]),
        make_node("Add", ["shape", "shape"], ["twice"]),
        make_node("ConstantOfShape", ["twice"], ["y"]),
    ]
    assert run(build(foreign_model(nodes, [3]), ["y"], 2), {"x": ones(2, 3)})["y"].shape == (2, 6)


@pytest.mark.parametrize("make", [lambda builder: builder, foreign])
@pytest.mark.parametrize("operator", ["nonzero", "tile"])
def test_a_shape_that_depends_on_the_data_is_refused(operator, make):
    builder = popart.Builder()
    x, repeats = builder.addInputTensor("FLOAT", [3]), builder.addInputTensor("INT64", [1])
    y = builder.aiOnnx.tile([x, repeats]) if operator == "tile" else builder.aiOnnx.nonzero([x])
    with pytest.raises(popart.popart_exception, match=r"3\] on inputs of ones, and .*0\] on zeros"):
        build(make(builder), [y])


def test_a_shape_that_changes_only_in_a_run_is_explained():
    builder = popart.Builder()
    x = builder.addInputTensor("FLOAT", [3])
    y = builder.aiOnnx.nonzero([builder.aiOnnx.floor([builder.aiOnnx.sin([x])])])
    with pytest.raises(popart.popart_runtime_error, match=f"^The shape of '{y}' depends on the"):
        run(build(builder, [y]), {x: -ones(3)})


@pytest.mark.parametrize(
    ("last", "message"),
    [(2, r"^The shape of 'NonZero:0' depends on the data.*\[1, 1\] on these"), (9, "^as it was$")],
)
def test_a_failed_step_is_blamed_on_a_shape_only_if_one_changed(last, message):
    builder = popart.Builder()
    index = builder.addInputTensor("INT64", [1])
    table = builder.aiOnnx.constant(np.array([0, 0, 1], np.float32))
    y = builder.aiOnnx.nonzero([builder.aiOnnx.gather([table, index])])
    model = onnx.load_from_string(builder.getModelProto())
    batch = extract_batch(model, [y], popart.InputShapeInfo())
    explaining = naming_changed_shapes(batch, {index: np.array([0, 1, 1, last]).reshape(2, 2, 1)})
    with pytest.raises(popart.popart_runtime_error, match=message), explaining:
        raise popart.popart_runtime_error("as it was")


def test_shapes_may_come_from_shapes_and_vary_short_of_an_anchor():
    data = np.random.default_rng(0).integers(2, size=[4, 2, 3]).astype(np.float32)
    builder = popart.Builder()
    ops, x = builder.aiOnnx, builder.addInputTensor("FLOAT", [2, 3])
    last = ops.gather([ops.shape([x]), ops.constant(np.array([1]))])
    y = ops.reshape([x, ops.concat([last, ops.constant(np.array([-1]))], 0)])
    count = ops.size([ops.nonzero([y])])
    anchors = run(build(builder, [y, count], 4), {x: data})
    np.testing.assert_array_equal(anchors[y], data.reshape(4, 3, 2))
    np.testing.assert_array_equal(anchors[count], 2 * np.count_nonzero(data, (1, 2)))


def test_a_symbolic_dimension_must_be_given():
    model = foreign_model([make_node("Neg", ["x"], ["y"])], ["batch", 2])
    arguments = model, popart.DataFlow(1, ["y"]), popart.DeviceManager().createCpuDevice()
    with pytest.raises(popart.popart_exception, match=r"shape \[batch, 2\].*value 'batch'"):
        popart.InferenceSession(*arguments)
    shapes = popart.InputShapeInfo()
    shapes.add("x", popart.TensorInfo("FLOAT", [5, 2]))
    assert run(popart.InferenceSession(*arguments, shapes), {"x": ones(10)})["y"].shape == (5, 2)


def test_an_input_that_no_anchor_depends_on_may_be_left_out():
    builder, y = exp_graph()
    builder.aiOnnx.sin([builder.addInputTensor("FLOAT", [2])])
    np.testing.assert_allclose(run(build(builder, [y]), {"x": ones(2)})[y], np.e, rtol=1e-6)


def test_nodes_may_share_a_name():
    builder, y = exp_graph()
    y = builder.aiOnnx.neg([builder.aiOnnx.neg([y], "same")], "same")
    np.testing.assert_allclose(run(build(builder, [y]), {"x": ones(2)})[y], np.e, rtol=1e-6)


def test_a_failure_in_onnx_runtime_is_raised_and_not_printed(capfd):
    builder = popart.Builder()
    index = builder.addInputTensor("INT32", [1])
    y = builder.aiOnnx.gather([builder.addInitializedInputTensor(ones(3)), index])
    with pytest.raises(popart.popart_runtime_error, match="out of data bounds"):
        run(build(builder, [y]), {index: np.array([7], np.int32)})
    z = builder.aiOnnx.sqrt([index])
    with pytest.raises(popart.popart_exception, match="Sqrt"):
        build(builder, [z]).prepareDevice()
    assert capfd.readouterr() == ("", "")


def test_importing_prints_nothing_even_with_no_home_folder():
    environment = {**os.environ, "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    command = [sys.executable, "-c", "import cyclecheck.host"]
    root = Path(popart.__file__).parents[2]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_shape_that_onnx_cannot_infer_is_found_without_dividing_by_zero():
    builder = popart.Builder()
    x, divisor = (builder.addInputTensor("INT32", [4]) for _ in range(2))
    shape = builder.aiOnnx.abs([builder.aiOnnx.constant(np.array([2, 2], np.int64))])
    y = builder.aiOnnx.reshape([builder.aiOnnx.div([x, divisor]), shape])
    device = popart.DeviceManager().acquireAvailableDevice()
    session = popart.InferenceSession(builder.getModelProto(), popart.DataFlow(1, [y]), device)
    assert session.getInfo(y).shape() == [2, 2]
