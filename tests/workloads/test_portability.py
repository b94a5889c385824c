from types import ModuleType

import numpy as np
import pytest

from cyclecheck import InputError, Model, host
from cyclecheck.workloads.graph import build_graph
from tests.workloads.models import INT64, encoder, model_of, node

IPU = ModuleType("popart")
SHAPES = {"ids": (1, 2)}


def shifted():
    nodes = [node("Add", ["ids", "one"], ["y"])]
    return model_of(nodes, {"ids": (INT64, [1, 2])}, {"one": np.ones(1, np.int64)})


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("popart", "dtype"), [(IPU, np.int32), (host, np.int64)])
def test_only_an_ipu_gets_narrower_inputs(popart, dtype):
    graph = build_graph(Model(encoder(), inputs={"ids": [[63, 1]]}), popart)
    assert {array.dtype for array in graph.batch.values()} == {np.dtype(dtype)}
    assert graph.batch["ids"].tolist() == [[63, 1]]


def test_what_else_onnx_dislikes_is_not_blamed_on_the_width():
    model = encoder()
    model.graph.node.append(node("Max", ["ids", "ids"], ["highest"]))  # PopART takes integers
    assert build_graph(Model(model, shapes=SHAPES), IPU).batch["ids"].dtype == np.int32


def test_data_that_needs_its_64_bits_is_not_cut():
    with pytest.raises(InputError, match="takes int32 data; got int64 that does not fit"):
        build_graph(Model(encoder(), inputs={"ids": [[2**40, 1]]}), IPU)


@pytest.mark.parametrize(
    ("proto", "fault", "cure"),
    [(encoder(13), "opset 13", "opset 11"), (shifted(), "ids in 64 bits", "32-bit inputs")],
    ids=["opset", "width"],
)
def test_what_an_ipu_refuses_the_host_warns_of(proto, fault, cure):
    with pytest.raises(InputError, match=f"{fault}.*Export it again with {cure}"):
        build_graph(Model(proto, shapes=SHAPES), IPU)
    with pytest.warns(UserWarning, match=f"an IPU would refuse.*{fault}") as warned:
        graph = build_graph(Model(proto, shapes=SHAPES), host)
    assert str(warned[0].message) in graph.notes
