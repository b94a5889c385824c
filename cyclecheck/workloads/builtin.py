"""The built-in workloads. Their defaults keep a sample short on a CPU."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

import numpy as np

from cyclecheck.errors import InputError


def sin_chain(builder: Any, size: int = 32, depth: int = 20, stages: int = 1) -> str:
    """`depth` sines of a `size` x `size` matrix, cut into `stages` virtual graphs."""
    x: str = builder.addInputTensor("FLOAT", [size, size])
    for layer in range(depth):
        with builder.virtualGraph(layer * stages // depth) if stages > 1 else nullcontext():
            x = builder.aiOnnx.sin([x])
    return x


def matmul(builder: Any, size: int = 256) -> str:
    """A `size` x `size` matrix times a fixed one."""
    x = builder.addInputTensor("FLOAT", [size, size])
    weights = builder.addInitializedInputTensor(_weights((size, size), fan_in=size))
    product: str = builder.aiOnnx.matmul([x, weights])
    return product


def convolution(builder: Any, size: int = 32, channels: int = 32) -> str:
    """A 3 x 3 convolution of a `size` x `size` image, with `channels` in and out."""
    image = builder.addInputTensor("FLOAT", [1, channels, size, size])
    kernel = builder.addInitializedInputTensor(
        _weights((channels, channels, 3, 3), fan_in=9 * channels)
    )
    features: str = builder.aiOnnx.conv(
        [image, kernel], dilations=[1, 1], kernel_shape=[3, 3], pads=[1, 1, 1, 1], strides=[1, 1]
    )
    return features


def encoder(
    builder: Any, tokens: int = 32, width: int = 64, layers: int = 2, heads: int = 2
) -> str:
    """A transformer encoder of one sequence of `tokens` embeddings, each of `width` numbers.

    Its operators are named under `encoder/layer<i>/attention` and `encoder/layer<i>/feed_forward`.
    Attention makes its cost a sum of a linear and a quadratic term in `tokens`.
    """
    if min(tokens, width, layers, heads) < 1 or width % heads:
        raise InputError(
            "An encoder needs sizes above zero, and a width that is a multiple of its heads; got "
            f"tokens={tokens}, width={width}, layers={layers}, heads={heads}."
        )
    x: str = builder.addInputTensor("FLOAT", [tokens, width], "embeddings")
    for layer in range(layers):
        with builder.nameScope(f"encoder/layer{layer}/attention"):
            x = _add_and_normalise(builder, x, _attention(builder, x, heads))
        with builder.nameScope(f"encoder/layer{layer}/feed_forward"):
            hidden = builder.aiOnnx.relu([_dense(builder, x, 4 * width, "expand")])
            x = _add_and_normalise(builder, x, _dense(builder, hidden, width, "contract"))
    return x


def _attention(builder: Any, x: str, heads: int) -> str:
    ops, (tokens, width) = builder.aiOnnx, builder.getTensorShape(x)

    def by_head(name: str, order: list[int]) -> Any:
        projected = _dense(builder, x, width, name)
        with builder.nameScope(name):
            split = builder.reshape_const(ops, [projected], [tokens, heads, width // heads])
            return ops.transpose([split], order)

    query = ops.mul([by_head("query", [1, 0, 2]), _scalar(builder, (width // heads) ** -0.5)])
    key, value = by_head("key", [1, 2, 0]), by_head("value", [1, 0, 2])
    with builder.nameScope("scores"):
        scores = ops.softmax([ops.matmul([query, key])], axis=2)
    with builder.nameScope("context"):
        context = ops.transpose([ops.matmul([scores, value])], [1, 0, 2])
        context = builder.reshape_const(ops, [context], [tokens, width])
    return _dense(builder, context, width, "output")


def _dense(builder: Any, x: str, size: int, name: str) -> str:
    fan_in = builder.getTensorShape(x)[1]
    with builder.nameScope(name):
        weights = _weights((fan_in, size), fan_in, seed=len(builder.getInputTensorIds()))
        y: str = builder.aiOnnx.matmul([x, builder.addInitializedInputTensor(weights, "weights")])
    return y


def _add_and_normalise(builder: Any, x: str, change: str) -> str:
    ops = builder.aiOnnx
    with builder.nameScope("norm"):
        x = ops.add([x, change])
        x = ops.sub([x, ops.reducemean([x], axes=[1])])
        variance = ops.reducemean([ops.mul([x, x])], axes=[1])
        y: str = ops.div([x, ops.sqrt([ops.add([variance, _scalar(builder, 1e-5)])])])
    return y


def _scalar(builder: Any, value: float) -> Any:
    return builder.aiOnnx.constant(np.array(value, np.float32))


def _weights(shape: tuple[int, ...], fan_in: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).normal(0, fan_in**-0.5, shape).astype(np.float32)
