import gc

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from cyclecheck.weights import Weights, pieces, whole_size
from tests.workloads.models import encoder, model_of, node

VALUES = np.arange(5000)


def everywhere():
    """Large tensors in every field that holds numbers, and every place that holds tensors."""
    kinds = ["FLOAT", "FLOAT16", "INT8", "INT64", "DOUBLE", "UINT64"]
    typed = [
        helper.make_tensor(kind, getattr(TensorProto, kind), [5000], (VALUES % 100).tolist())
        for kind in kinds
    ]
    raw = [numpy_helper.from_array(VALUES + index, f"raw{index}") for index in range(3)]
    constant = node("Constant", [], ["c"], value=raw[0])
    branch = helper.make_graph([constant], "branch", [], [], [raw[1]])
    model = model_of([node("If", ["x"], ["y"], then_branch=branch, else_branch=branch)], {})
    model.graph.initializer.extend([*typed, raw[2]])
    return model.SerializeToString()


def test_a_model_comes_back_byte_for_byte_through_protobuf():
    whole, weights = everywhere(), Weights()
    outline = onnx.load_from_string(weights.outline(whole)).SerializeToString()
    assert len(outline) < 2000
    assert b"".join(pieces(outline)) == whole
    assert whole_size(outline) == pytest.approx(len(whole), abs=2000)


def test_indexes_and_small_tensors_stay_readable():
    arrays = {"indexes": VALUES.astype(np.int32), "shape": VALUES[:512]}
    whole = model_of([], {}, arrays).SerializeToString()
    assert Weights().outline(whole) == whole


def test_equal_weights_are_kept_once_and_only_while_they_are_held():
    first, second = Weights(), Weights()
    outlines = [
        first.outline(encoder(10).SerializeToString()),
        second.outline(encoder(11).SerializeToString()),
    ]
    ours, theirs = ([p for p in pieces(each) if len(p) > 4096] for each in outlines)
    assert [a is b for a, b in zip(ours, theirs)] == [True, True]

    unique = model_of([], {}, {"w": VALUES * 0.37}).SerializeToString()
    outline = first.outline(unique)
    second.outline(outline)
    del first
    assert b"".join(pieces(outline)) == unique
    del second
    gc.collect()
    with pytest.raises(KeyError):
        pieces(outline)
