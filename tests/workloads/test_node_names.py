"""The names of nodes that PyTorch's default exporter has numbered."""

import onnx
import pytest

from cyclecheck import Model, host
from cyclecheck.results.inventory import paired
from cyclecheck.workloads.graph import build_graph
from cyclecheck.workloads.inventory import operators_of
from cyclecheck.workloads.node_names import name_of
from tests.workloads.models import FLOAT, model_of, node

pytestmark = pytest.mark.skipif(
    not hasattr(onnx.NodeProto(), "metadata_props"), reason="this onnx predates the exporter"
)


def exported(name, scopes, given="x", made="y"):
    made = node("Relu", [given], [made], name)
    made.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=scopes)
    return made


def chain(*modules, metadata=True):
    tensors = ["x", *modules[:-1], "y"]
    nodes = [
        exported(f"node_relu_{at}", repr(["", module, f"relu_{at}"]), *tensors[at : at + 2])
        for at, module in enumerate(modules)
    ]
    if not metadata:
        for each in nodes:
            each.ClearField("metadata_props")
    model = model_of(nodes, {"x": (FLOAT, [4])})
    return operators_of(build_graph(Model(model.SerializeToString()), host))


@pytest.mark.parametrize(
    ("name", "scopes", "expected"),
    [
        ("node_relu_3", "['', 'blocks.0', 'blocks.0.act', 'relu_3']", "blocks/0/act/Relu"),
        ("node_relu", "['', 'relu']", "Relu"),
        ("/mine/relu", "['', 'act', 'relu']", "mine/relu"),
        *(("node_relu", bad, "node_relu") for bad in ("", "[", "7", "['relu']", "[1, 2]", "f()")),
    ],
)
def test_a_node_is_named_by_its_module(name, scopes, expected):
    assert name_of(exported(name, scopes)) == expected


def test_a_module_put_in_front_is_the_one_that_is_new():
    pairs = paired(chain("encoder", "head"), chain("adapter", "encoder", "head"))
    assert [pair.latest.name for pair in pairs if pair.change] == ["adapter/Relu"]


def test_a_baseline_with_the_numbered_names_shows_no_edit():
    pairs = paired(chain("encoder", "head", metadata=False), chain("encoder", "head"))
    assert [(pair.old.name, pair.new.name, pair.change) for pair in pairs] == [
        ("node_relu_0", "encoder/Relu", ""),
        ("node_relu_1", "head/Relu", ""),
    ]
