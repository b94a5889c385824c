"""Small ONNX models, as exporters write them."""

import numpy as np
import onnx
import onnx.numpy_helper
from onnx import TensorProto, helper

FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64
node = helper.make_node


def model_of(nodes, inputs, weights=None, opset=11, outputs=("y",)):
    """`inputs` maps a name to its type and shape, and `weights` to its array."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info(name, *declared) for name, declared in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [onnx.numpy_helper.from_array(array, name) for name, array in (weights or {}).items()],
    )
    return helper.make_model(graph, ir_version=6, opset_imports=[helper.make_opsetid("", opset)])


def encoder(opset=11):
    """Token ids and a mask, of symbolic shape, through an embedding and a transposed weight."""
    rng = np.random.default_rng(0)
    nodes = [
        node("Gather", ["table", "ids"], ["embedded"]),
        node("Transpose", ["dense"], ["transposed"]),
        node("MatMul", ["embedded", "transposed"], ["hidden"]),
        node("Cast", ["mask"], ["kept"], to=FLOAT),
        node("MatMul", ["kept", "hidden"], ["y"]),
    ]
    weights = {name: rng.random((64, 64), np.float32) for name in ("table", "dense")}
    return model_of(
        nodes, dict.fromkeys(["ids", "mask"], (INT64, ["batch", "tokens"])), weights, opset
    )
