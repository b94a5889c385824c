"""The work of ONNX nodes, against figures worked out by hand."""

import numpy as np
import onnx
import pytest

from cyclecheck import Model, Training, host
from cyclecheck.profilers.graph_work import operators_with_work
from cyclecheck.results.inventory import Operator, rows_of
from cyclecheck.workloads.graph import build_graph
from cyclecheck.workloads.inventory import inventory_of
from cyclecheck.workloads.node_work import Tensor, with_work
from tests.workloads.models import FLOAT, model_of, node


def worked(kind, inputs, output, **attributes):
    """Each input is a shape of float32, or None if it is left out."""
    names = ["" if shape is None else f"x{at}" for at, shape in enumerate(inputs)]
    shapes = {**dict(zip(names, inputs)), "y": output}
    known = {n: Tensor(s, np.dtype("float32")) for n, s in shapes.items() if s is not None}
    return with_work(Operator(kind, kind, ""), node(kind, names, ["y"], **attributes), known)


@pytest.mark.parametrize(
    ("kind", "inputs", "output", "expected"),
    [
        ("MatMul", [(2, 1, 3, 5), (7, 5, 4)], (2, 7, 3, 4), 2 * 7 * 3 * 4 * 5),
        ("MatMul", [(5,), (5,)], (), 5),
        ("MatMulInteger", [(3, 5), (5, 4), (), ()], (3, 4), 60),
        ("QLinearMatMul", [(3, 5), (), (), (5, 4), (), (), (), ()], (3, 4), 60),
        ("Gemm", [(5, 3), (4, 5), (4,)], (3, 4), 60),  # both transposed
        ("Conv", [(1, 8, 9, 9), (16, 2, 3, 3)], (1, 16, 4, 4), 16 * 16 * 2 * 9),  # in 4 groups
        ("QLinearConv", [(1, 2, 5), (), (), (6, 2, 3), (), (), (), ()], (1, 6, 3), 18 * 6),
        ("ConvTranspose", [(1, 8, 9), (8, 4, 3)], (1, 16, 19), 8 * 9 * 4 * 3),
        ("Attention", [(2, 4, 3, 8), (2, 2, 5, 8), (2, 2, 5, 6)], (2, 4, 3, 6), 8 * 15 * (8 + 6)),
        ("Attention", [(1, 3, 8), (1, 3, 8), (1, 3, 8), None, (1, 2, 7, 4)], (1, 3, 8), 30 * 16),
        ("LSTM", [(5, 2, 8), (1, 64, 8), (1, 64, 16)], (5, 1, 2, 16), 10 * 64 * 24),
        ("MatMul", [(3, 5), (5, 4)], None, None),
        ("Relu", [(3, 5)], (3, 5), None),
    ],
)
def test_multiply_adds(kind, inputs, output, expected):
    assert worked(kind, inputs, output).multiply_adds == expected


@pytest.mark.parametrize(
    ("equation", "inputs", "output", "expected"),
    [
        ("bhqd, bhkd -> bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)], (2, 3, 4, 6), 720),
        ("...ij,...jk", [(7, 1, 3, 5), (2, 5, 4)], (7, 2, 3, 4), 14 * 60),
        ("ij,jk,kl->il", [(2, 3), (3, 4), (4, 5)], (2, 5), None),
    ],
)
def test_einsum(equation, inputs, output, expected):
    assert worked("Einsum", inputs, output, equation=equation).multiply_adds == expected


@pytest.mark.parametrize(
    ("kind", "inputs", "output", "numbers"),
    [
        ("Add", [(4, 8), (8,)], (4, 8), 32 + 8 + 32),
        ("Gather", [(30000, 8), (4,)], (4, 8), 32 + 4 + 32),
        ("Gather", [(2, 8), (4,)], (4, 8), 16 + 4 + 32),
        ("Reshape", [(4, 8), (1,)], (32,), 0),
        ("Shape", [(4, 8)], (2,), 0),
    ],
)
def test_bytes(kind, inputs, output, numbers):
    assert worked(kind, inputs, output).bytes == 4 * numbers


@pytest.mark.parametrize("attributes", [{"domain": "mine"}, {"body": onnx.GraphProto(name="b")}])
def test_what_we_cannot_see_into_has_no_work(attributes):
    assert worked("MatMul", [(2, 2), (2, 2)], (2, 2), **attributes) == Operator(*["MatMul"] * 2, "")


def masked():
    """Inference cannot tell how many rows are kept."""
    nodes = [node("Compress", ["x", "kept"], ["rows"], axis=0), node("MatMul", ["rows", "w"], "y")]
    weights = {"kept": np.array([True, False, True]), "w": np.ones((5, 4), np.float32)}
    model = model_of(nodes, {"x": (FLOAT, [3, 5])}, weights)
    return build_graph(Model(model.SerializeToString()), host)


def test_a_shape_that_inference_loses_comes_from_a_batch_and_stays_out_of_the_inventory():
    product = operators_with_work(masked())[-1]
    assert (product.multiply_adds, product.shapes_met) == (2 * 5 * 4, "2x5, 5x4 -> 2x4")
    assert rows_of(inventory_of(masked()))[-1] == ["MatMul", "MatMul", product.shapes]
    assert "?" in product.shapes


def test_a_training_step_has_no_work():
    training = Training(masked, type("Optimizer", (), {})())
    assert {row[5:7] for row in operators_with_work(masked(), training)} == {(None, None)}
