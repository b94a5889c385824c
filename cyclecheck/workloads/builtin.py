"""The built-in workloads. Their defaults keep a sample short on a CPU."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

import numpy as np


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


def _weights(shape: tuple[int, ...], fan_in: int) -> Any:
    return np.random.default_rng(0).normal(0, fan_in**-0.5, shape).astype(np.float32)
