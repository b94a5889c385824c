"""The built-in transformer encoder."""

import functools

import numpy as np
import pytest
from onnx import numpy_helper

from cyclecheck import InputError, host
from cyclecheck.workloads import encoder
from cyclecheck.workloads.graph import build_graph
from tests.host.sessions import build, run

SMALL = functools.partial(encoder, tokens=5, width=12, layers=2, heads=3)


def normalised(x):
    return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)


def test_it_computes_what_a_transformer_does():
    graph = build_graph(SMALL, host)
    weights = [numpy_helper.to_array(weight) for weight in graph.model.graph.initializer]
    x = graph.batch["embeddings"]
    for *projections, output, expand, contract in (weights[:6], weights[6:]):
        heads = []
        for query, key, value in zip(*(np.hsplit(x @ each, 3) for each in projections)):
            scores = np.exp(query @ key.T / np.sqrt(4))
            heads.append(scores / scores.sum(1, keepdims=True) @ value)
        x = normalised(x + np.hstack(heads) @ output)
        x = normalised(x + np.maximum(x @ expand, 0) @ contract)
    (y,) = run(build(graph.model.SerializeToString(), list(graph.anchors)), graph.batch).values()
    np.testing.assert_allclose(y, x, atol=1e-4)


def test_every_operator_is_plain_onnx_and_named_for_its_layer():
    model = build_graph(SMALL, host).model
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 10)]
    assert {"/".join(node.name.split("/")[:3]) for node in model.graph.node} == {
        f"encoder/layer{layer}/{part}" for layer in (0, 1) for part in ("attention", "feed_forward")
    }


@pytest.mark.parametrize("sizes", [{"heads": 5}, {"heads": 0}, {"tokens": 0}, {"layers": 0}])
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(InputError, match="multiple of its heads; got tokens="):
        encoder(host.Builder(), **sizes)
