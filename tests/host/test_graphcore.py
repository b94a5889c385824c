"""Graphcore's operators: PopART's nodes in the model, and numpy's results from the session."""

import numpy as np
import onnx
import pytest

import cyclecheck.host as popart
from cyclecheck.host import ReductionType
from cyclecheck.host.engine import protos
from cyclecheck.host.engine.batch import extract_batch
from tests.host.sessions import build, foreign, ones, run

RNG = np.random.default_rng(0)
X = RNG.normal(0, 2, (2, 6, 5)).astype(np.float32)
GAIN, BIAS = RNG.normal(size=(2, 6)).astype(np.float32)
PATCH = RNG.normal(size=(2, 2, 3)).astype(np.float32)
PROBABILITIES = RNG.dirichlet(np.ones(4), (2, 3)).astype(np.float32)
LABELS = np.array([[0, 3, 1], [1, 2, 1]], np.int32)
LOSSES = -np.log(np.take_along_axis(PROBABILITIES, LABELS[..., None], -1))[..., 0]
SUM, NONE = ReductionType.Sum, ReductionType.NoReduction


def index(*starts):
    return np.array(starts, np.uint32)


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def group_norm(x, groups, epsilon=1e-5):
    grouped = x.reshape(len(x) * groups, -1).astype(float)
    mean, inverse = grouped.mean(1), (grouped.var(1) + epsilon) ** -0.5
    normal = ((grouped - mean[:, None]) * inverse[:, None]).reshape(x.shape)
    return [(normal.swapaxes(1, -1) * GAIN + BIAS).swapaxes(1, -1), mean, inverse]


def patched(rows, columns):
    x = X.copy()
    x[np.ix_([0, 1], rows, columns)] = PATCH
    return x


# The method, its inputs, its other arguments, and the result.
CASES = [
    ("gelu", [X], [], gelu(X)),
    ("swish", [X], [], X / (1 + np.exp(-X))),
    ("detach", [X], [], X),
    ("nop", [LABELS], [], LABELS),
    ("scale", [X], [-2.5], X * -2.5),
    ("scale", [LABELS], [3], LABELS * 3),
    ("groupnormalization", [X, GAIN, BIAS], [3], group_norm(X, 3)),
    ("groupnormalization", [X[..., 0], GAIN, BIAS], [1, 0.5], group_norm(X[..., 0], 1, 0.5)),
    ("subsample", [X], [[1, 4, 2]], X[:, ::4, ::2]),
    ("reshape", [X], [[0, -1, 3]], X.reshape(2, 10, 3)),
    ("slice", [X], [[99, -1], [2, 1], [2, 1]], X[:, 1:-1, 2:]),
    ("slice", [X], [[1, 4], [0, 2], []], X[:1, 2:4]),
    ("dynamicslice", [X, index(3, 1)], [[1, 2], [2, 3]], X[:, 3:5, 1:4]),
    ("dynamicslice", [X, index(5)], [[1], [2]], X[:, [5, 0]]),
    ("dynamicslice", [X, index(1), X[0]], [[0], [1]], X[1]),
    ("dynamicupdate", [X, index(3, 1), PATCH], [[1, 2], [2, 3]], patched([3, 4], [1, 2, 3])),
    ("dynamicupdate", [X, index(4, 5), PATCH], [[2, 1], [3, 2]], patched([5, 0], [4, 0, 1])),
    ("dynamicupdate", [X, index(0), X[1]], [[0], [1]], X[[1, 1]]),
    ("dynamicupdate", [X, index(0), -X], [[1], [6]], -X),
    ("l1loss", [X], [0.1], abs(X).mean() / 10),
    ("l1loss", [X], [0.1, SUM], abs(X).sum() / 10),
    ("l1loss", [X], [0.1, NONE], abs(X) / 10),
    ("identityloss", [X], [], X.mean()),
    ("identityloss", [X], [SUM], X.sum()),
    ("identityloss", [X], [NONE], X),
    ("nllloss", [PROBABILITIES, LABELS], [], LOSSES.mean()),
    ("nllloss", [PROBABILITIES, LABELS.astype(np.uint32)], [SUM], LOSSES.sum()),
    ("nllloss", [PROBABILITIES, LABELS], [NONE, 1], LOSSES * (LABELS != 1)),
    ("nllloss", [PROBABILITIES, LABELS], [ReductionType.Mean, 1], LOSSES[LABELS != 1].mean()),
    ("nllloss", [PROBABILITIES, LABELS * 0 - 100], [ReductionType.Mean, -100], np.float32(0)),
    ("nllloss", [np.log(PROBABILITIES), LABELS], [NONE, None, True], LOSSES),
]


def added(method, arrays, arguments, version=10):
    builder = popart.Builder(opsets={"ai.onnx": version, "ai.graphcore": 1})
    feeds = {builder.addInputTensor(popart.TensorInfo(a)): a.copy() for a in arrays}
    first, *others = feeds
    first = builder.aiOnnx.identity([first])  # puts the version in the model
    args = first if method == "reshape" else [first, *others]
    outputs = getattr(builder.aiGraphcore, method)(args, *arguments)
    return builder, feeds, [outputs] if isinstance(outputs, str) else outputs


@pytest.mark.parametrize(
    ("version", "real"), [(6, "float32"), (9, "float32"), (10, "float16"), (11, "float32")]
)
@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_results_and_shapes(case, version, real):
    method, arrays, arguments, expected = case
    arrays = [a.astype(real) if a.dtype.kind == "f" else a for a in arrays]
    builder, feeds, outputs = added(method, arrays, arguments, version)
    results = run(build(builder, outputs), feeds)
    tolerance = 1e-2 if real == "float16" else 1e-5
    for output, value in zip(outputs, expected if isinstance(expected, list) else [expected]):
        assert tuple(builder.getTensorShape(output)) == results[output].shape == value.shape
        assert builder.getTensorDtypeString(output) == results[output].dtype == arrays[0].dtype
        np.testing.assert_allclose(results[output], value, tolerance, tolerance)


def test_pytorch_agrees():
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    for method, arrays, arguments, reference in [
        ("gelu", [X], [], lambda x: functional.gelu(x, approximate="tanh")),
        ("swish", [X], [], functional.silu),
        ("groupnormalization", [X, GAIN, BIAS], [2], lambda x, *w: functional.group_norm(x, 2, *w)),
        (
            "nllloss",
            [PROBABILITIES[0], LABELS[0]],
            [ReductionType.Mean, 3],
            lambda p, labels: functional.nll_loss(p.log(), labels.long(), ignore_index=3),
        ),
    ]:
        builder, feeds, (y, *_) = added(method, arrays, arguments)
        expected = reference(*map(torch.tensor, arrays)).numpy()
        np.testing.assert_allclose(run(build(builder, [y]), feeds)[y], expected, 1e-5, 1e-5)


def test_strided_groups_take_every_nth_channel():
    builder, feeds, (y, mean, _) = added("groupnormalization", [X, GAIN, BIAS], [3])
    results = run(build(builder, [y, mean], groupNormStridedChannelGrouping=True), feeds)
    grouped = X.reshape(2, 2, 3, 5)
    means, deviations = (f(grouped, (1, 3), keepdims=True) for f in (np.mean, np.std))
    normal = ((grouped - means) / deviations).reshape(X.shape)
    np.testing.assert_allclose(results[mean], means.ravel(), atol=1e-5)
    np.testing.assert_allclose(results[y], normal * GAIN[:, None] + BIAS[:, None], atol=1e-4)


def test_half_precision_does_not_overflow_in_the_statistics():
    arrays = [a.astype(np.float16) for a in (X * 1000, GAIN, BIAS)]
    builder, feeds, (y, *_) = added("groupnormalization", arrays, [3])
    np.testing.assert_allclose(run(build(builder, [y]), feeds)[y], group_norm(X, 3)[0], atol=0.01)


@pytest.mark.parametrize(("real", "least"), [("float32", 1e-7), ("float16", 6.104e-5)])
def test_a_probability_of_zero_has_a_finite_loss(real, least):
    builder, feeds, (y,) = added("nllloss", [np.zeros((1, 4), real), LABELS[0, :1]], [])
    assert run(build(builder, [y]), feeds)[y] == pytest.approx(-np.log(least), 1e-3)


def test_the_model_holds_poparts_own_nodes():
    builder = popart.Builder()
    x, labels = builder.addInputTensor("FLOAT", [3, 4]), builder.addInputTensor("INT32", [3])
    with builder.nameScope("head"):
        builder.aiGraphcore.nllloss([x, labels], NONE, ignoreIndex=0, debugPrefix="loss")
    builder.aiGraphcoreOpset1.l1loss([x], **{"lambda": 0.5})
    model = onnx.load_from_string(foreign(builder))
    assert [(o.domain, o.version) for o in model.opset_import] == [("ai.graphcore", 1)]
    assert list(model.graph.node) == [
        onnx.helper.make_node(
            "Nll",
            [x, labels],
            ["head/Nll:0"],
            "head/loss",
            domain="ai.graphcore",
            ignoreIndex=0,
            inputIsLogProbability=0,
            reduction="None",
        ),
        onnx.helper.make_node(
            "L1", [x], ["L1:0"], domain="ai.graphcore", reduction="Mean", **{"lambda": 0.5}
        ),
    ]


def test_expanded_nodes_carry_their_originals_name_and_do_only_what_is_needed():
    builder, _, outputs = added("groupnormalization", [X, GAIN, BIAS], [3])

    def nodes(anchors):
        model = protos.load_model(builder.getModelProto())
        return extract_batch(model, anchors, popart.InputShapeInfo()).model.graph.node[1:]

    assert all(node.name.startswith("+".join(outputs) + "/") for node in nodes(outputs))
    assert "Sqrt" in {node.op_type for node in nodes(outputs[:1])}
    assert "Sqrt" not in {node.op_type for node in nodes(outputs[1:2])}


def test_a_callee_runs_on_each_calls_arguments():
    builder = popart.Builder()
    x = builder.addInputTensor(popart.TensorInfo(X))
    weights = [builder.addInitializedInputTensor(each) for each in (GAIN, BIAS)]
    inner = builder.createSubgraphBuilder()
    inner.addInputTensorFromParentGraph(x)
    inner.addOutputTensor(inner.aiGraphcore.groupnormalization([x, *weights], 3)[0])
    outer = builder.createSubgraphBuilder()
    given = outer.addUntypedInputTensor()
    (normal,) = outer.aiGraphcore.call([outer.aiGraphcore.gelu([given])], 1, inner)
    doubled = outer.aiOnnx.concat([normal, normal], -1)
    for output in (doubled, given, doubled):
        outer.addOutputTensor(output)
    first = builder.aiGraphcore.call([x], 3, outer)
    second = builder.aiGraphcore.call(first[:1], 3, outer)
    assert builder.getTensorShape(second[0]) == [2, 6, 20]

    results = run(build(builder, second), {x: X})
    once = np.tile(group_norm(gelu(X), 3)[0], 2)
    twice = np.tile(group_norm(gelu(once), 3)[0], 2)
    for name, expected in zip(second, [twice, once, twice]):
        np.testing.assert_allclose(results[name], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("ipu", "message"), [(None, "does not have a virtual graph id"), (0, r"not match .* id \(1\)")]
)
def test_a_pipelined_callee_must_be_on_its_callers_ipu(ipu, message):
    def pipelined(ipu):
        builder = popart.Builder()
        callee = builder.createSubgraphBuilder()
        inner = callee.aiGraphcore.gelu([callee.addUntypedInputTensor()])
        callee.addOutputTensor(inner)
        if ipu is not None:
            callee.virtualGraph(inner, ipu)
        with builder.virtualGraph(0):
            x = builder.aiOnnx.sin([builder.addInputTensor("FLOAT", [2])])
        with builder.virtualGraph(1):
            outputs = builder.aiGraphcore.call([x], 1, callee)
        manual = popart.VirtualGraphMode.Manual
        return build(builder, outputs, 2, ipus=2, enablePipelining=True, virtualGraphMode=manual)

    pipelined(1)
    with pytest.raises(popart.popart_exception, match=message):
        pipelined(ipu)


def test_a_callee_may_return_nothing():
    builder = popart.Builder()
    assert builder.aiGraphcore.call([], 0, builder.createSubgraphBuilder()) == []


def test_operators_in_the_body_of_a_loop():
    builder = popart.Builder()
    x = builder.addInputTensor(popart.TensorInfo(X))
    body = builder.createSubgraphBuilder()
    body.addInputTensor("INT64", [])
    body.addOutputTensor(body.addInputTensor("BOOL", []))
    body.addOutputTensor(body.aiGraphcore.scale([body.addUntypedInputTensor()], 2))
    trips, go = (builder.aiOnnx.constant(np.array(value)) for value in (3, True))
    (y,) = builder.aiOnnx.loop([trips, go, x], 1, body)
    np.testing.assert_array_equal(run(build(builder, [y]), {x: X})[y], X * 8)


def from_file(operator, **attributes):
    node = onnx.helper.make_node(operator, ["x"], ["y"], domain="ai.graphcore", **attributes)
    x = onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [2])
    graph = onnx.helper.make_graph([node], "file", [x], [])
    opsets = [onnx.helper.make_opsetid("ai.graphcore", 1)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=4).SerializeToString()


def test_a_file_of_graphcores_operators():
    assert list(run(build(from_file("Scale", scale=3.0), ["y"]), {"x": ones(2)})["y"]) == [3, 3]
    with pytest.raises(popart.popart_exception, match="Scale 'y' lacks the attribute 'scale'"):
        build(from_file("Scale"), ["y"])
    with pytest.raises(popart.NeedsPoplarSdk, match=r"ai\.graphcore\.Round needs"):
        build(from_file("Round"), ["y"])


@pytest.mark.parametrize(
    ("method", "arrays", "arguments", "message"),
    [
        ("gelu", [X, X], [], "Gelu has invalid number of inputs 2"),
        ("subsample", [X], [[1, 0, 1]], "0 stride at index 1"),
        ("groupnormalization", [X, GAIN, BIAS], [4], r"\[2, 6, 5\] into 4 groups"),
        ("dynamicslice", [X, index(0)], [[1], [7]], "one size that fits"),
        ("dynamicslice", [X, index(0)], [[0, 1], [1, 1]], "needs one index"),
        ("nllloss", [PROBABILITIES, LABELS[0]], [], r"must have shape \[2, 3\]"),
        ("nllloss", [PROBABILITIES, LOSSES], [], "integer data type"),
        ("call", [X], [0, popart.Builder()], r"number of inputs \(1\) does not match"),
    ],
)
def test_refusals(method, arrays, arguments, message):
    with pytest.raises(popart.popart_exception, match=message):
        added(method, arrays, arguments)


def test_a_shape_that_cannot_be_inferred_is_named():
    builder = popart.Builder()
    x, shape = builder.addInputTensor("FLOAT", [4]), builder.addInputTensor("INT64", [2])
    labels = builder.addInputTensor("INT32", [2])
    y = builder.aiGraphcore.nllloss([builder.aiOnnx.reshape([x, shape]), labels])
    with pytest.raises(popart.popart_exception, match="needs the shape of 'Reshape:0'"):
        build(builder, [y])


def test_a_misspelt_operator_is_not_blamed_on_the_sdk():
    assert not hasattr(popart.Builder().aiGraphcore, "gleu")
