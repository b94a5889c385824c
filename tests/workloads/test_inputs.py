import io
import zipfile

import numpy as np
import pytest
from onnx import TensorProto

from cyclecheck import InputError, Model, host
from cyclecheck.workloads.graph import build_graph
from tests.host.sessions import build, run
from tests.workloads.models import FLOAT, INT64, encoder, model_of, node


def shapes_of(model):
    graph = build_graph(model, host)
    declared = {
        value.name: tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim)
        for value in graph.model.graph.input
    }
    assert declared == {name: array.shape for name, array in graph.batch.items()}
    return declared


def sine(shape, kind=FLOAT):
    return model_of([node("Sin", ["x"], ["y"])], {"x": (kind, shape)})


@pytest.mark.parametrize(
    "given",
    [
        {"shapes": {"ids": (2, 7)}},
        {"shapes": {"batch": 2, "tokens": [7]}},
        {"inputs": {"mask": np.ones((2, 7), int)}},
    ],
)
def test_a_size_holds_in_every_input_with_that_dimension(given):
    assert shapes_of(Model(encoder(), **given)) == {"ids": (2, 7), "mask": (2, 7)}


@pytest.mark.parametrize(
    ("old", "given"),
    [("old", {"shapes": {"old": 0}}), ("old", {"inputs": {"past": np.zeros((0, 3))}}), (0, {})],
)
@pytest.mark.parametrize("data", [host.SyntheticDataMode.Off, host.SyntheticDataMode.Zeros])
def test_a_dimension_may_be_zero(old, given, data):
    inputs = {"past": (FLOAT, [old, 3]), "x": (FLOAT, [2, 3])}
    model = model_of([node("Concat", ["past", "x"], ["y"], axis=0)], inputs)
    graph = build_graph(Model(model, **given), host)
    assert graph.batch["past"].shape == (0, 3)
    session = build(graph.model.SerializeToString(), ["y", "past"], 4, syntheticDataMode=data)
    results = run(session, {name: np.stack([array] * 4) for name, array in graph.batch.items()})
    assert results["past"].shape == (4, 0, 3)
    assert data or (results["y"] == graph.batch["x"]).all()


def test_a_declared_zero_may_stand_for_any_size():
    assert shapes_of(Model(sine([0, 3]), shapes={"x": (2, 3)})) == {"x": (2, 3)}


def test_inputs_that_share_a_name_may_differ_if_both_are_given():
    shapes = {"ids": (1, 7), "mask": (3, 7)}
    assert shapes_of(Model(encoder(), shapes=shapes)) == shapes


@pytest.mark.parametrize(
    ("given", "flags"),
    [({}, "--shape batch=1 --shape tokens=1"), ({"tokens": 7}, "--shape batch=1")],
)
def test_open_dimensions_are_asked_for_by_name(given, flags):
    with pytest.raises(InputError, match=f"as in {flags}, or Model"):
        build_graph(Model(encoder(), shapes=given), host)


@pytest.mark.parametrize("declared", [None, [None, 3], [-1, 3], ["rows", None], ["x", 3]])
def test_a_shape_that_names_cannot_fix_is_asked_for_and_taken(declared):
    with pytest.raises(InputError, match=r"no fixed shape.*--shape x=1x"):
        build_graph(Model(sine(declared)), host)
    assert shapes_of(Model(sine(declared), shapes={"x": (2, 3)})) == {"x": (2, 3)}


def test_a_scalar_stays_one():
    assert shapes_of(Model(sine([]))) == {"x": ()}


def test_shapes_tell_one_series_from_another():
    short, long = (Model("a.onnx", shapes={"ids": [1, n]}).keywords for n in (8, 9))
    assert short != long
    assert short == Model("a.onnx", inputs={"ids": np.zeros((1, 8))}).keywords
    assert Model("a.onnx").keywords == {}


@pytest.mark.filterwarnings("ignore:an IPU would refuse")
def test_an_index_is_zero_and_any_other_integer_is_one():
    nodes = [
        node("Add", ["ids", "offset"], ["shifted"]),
        node("Shape", ["divisor"], ["size"]),
        node("Mul", ["shifted", "size"], ["index"]),
        node("Div", ["index", "divisor"], ["bucket"]),
        node("Gather", ["table", "bucket"], ["row"]),
        node("Div", ["row", "divisor"], ["y"]),
    ]
    inputs = dict.fromkeys(["ids", "offset", "divisor"], (INT64, [1]))
    graph = build_graph(Model(model_of(nodes, inputs, {"table": np.array([5])})), host)
    assert {name: array.item() for name, array in graph.batch.items()} == {
        "ids": 0,
        "offset": 0,
        "divisor": 1,
    }
    assert "ids is all zeros, offset is all zeros, divisor is all ones" in graph.notes[-1]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("dtype", ["<i8", ">i4", "u1", "f8"])
def test_an_npz_gives_one_batch_however_it_was_saved(tmp_path, save, dtype):
    ids = np.arange(6).reshape(3, 2).astype(dtype).T
    save(tmp_path / "batch.npz", ids=ids)
    graph = build_graph(Model(encoder(), inputs=tmp_path / "batch.npz"), host)
    assert graph.batch["ids"].dtype == np.int64
    assert graph.batch["ids"].tolist() == [[0, 2, 4], [1, 3, 5]]
    assert "made-up inputs: mask is all ones" in graph.notes


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def zipped_text():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("ids.txt", "1 2 3")
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"ids\n1\n",
        saved(np.save, np.ones(3)),
        saved(np.savez),
        saved(np.savez, ids=np.ones(300))[:-40],
        saved(np.savez, ids=np.array([{}])),
        zipped_text(),
    ],
    ids=["empty", "text", "npy", "no arrays", "cut short", "pickled", "another zip"],
)
def test_what_is_not_an_npz_of_numbers_is_refused(tmp_path, content):
    (tmp_path / "batch.npz").write_bytes(content)
    with pytest.raises(InputError, match=r"batch\.npz is .*numpy\.savez"):
        Model(encoder(), inputs=tmp_path / "batch.npz")


@pytest.mark.parametrize(
    ("proto", "given", "reason"),
    [
        (encoder(), {"shapes": {"batch": 1}}, r"\[1, 'tokens'\]"),
        (encoder(), {"shapes": {"token": 1}}, r"dimensions \['batch', 'tokens'\]"),
        (encoder(), {"shapes": {"tokens": (1, 2)}}, r"shape \['tokens'\]; got \[1, 2\]"),
        (encoder(), {"shapes": {"ids": (-1, 2)}}, "0 or more"),
        (encoder(), {"shapes": {"ids": (10**20, 2)}}, "below 2"),
        (encoder(), {"shapes": {"ids": (0, 2)}}, "Every input is empty"),
        (sine([0, 3]), {}, "Every input is empty"),
        (sine([1, 3]), {"shapes": {"n": 4}}, r"first size of 'x'.*symbolic.*'x': {0: 'n'}"),
        (sine([1, 3]), {"shapes": {"x": (4, 3)}}, r"size at 1.*symbolic.*'x': {0: 'batch'}"),
        (sine(["n", 3]), {"inputs": {"x": [[1]]}}, r"size at 3.*symbolic.*'x': {1: "),
        (encoder(), {"shapes": {"ids": "1x2"}}, "whole numbers"),
        (encoder(), {"shapes": {"ids": (1, 2)}, "inputs": {"ids": [[1]]}}, "Leave the shape out"),
        (encoder(), {"inputs": {"ids": [[]]}}, "is empty"),
        (encoder(), {"inputs": {"ids": [["a"]]}}, "takes int64"),
        (encoder(), {"inputs": [[1]]}, "must be a mapping"),
        (encoder(), {"inputs": "missing.npz"}, "missing.npz cannot be read"),
        (sine([1], TensorProto.INT32), {"inputs": {"x": [2**40]}}, "does not fit"),
        (sine([1], TensorProto.FLOAT16), {"inputs": {"x": [1e9]}}, "does not fit"),
        (sine([1], TensorProto.STRING), {}, "type string"),
        (sine([1], TensorProto.BFLOAT16), {}, "type bfloat16"),
        (sine([2**40, 2**40]), {}, "does not fit in memory"),
    ],
)
def test_bad_shapes_and_data_are_named(proto, given, reason):
    with pytest.raises(InputError, match=reason):
        build_graph(Model(proto, **given), host)
