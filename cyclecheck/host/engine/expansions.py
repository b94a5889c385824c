"""What each `ai.graphcore` operator computes, in ONNX operators that opsets 6 to 11 all have.

An expansion takes the node's inputs by position and its attributes from `e.attributes`.
"""

from __future__ import annotations

import math
from typing import Callable, Mapping, Sequence

import numpy as np

from cyclecheck.host.engine import protos
from cyclecheck.host.engine.expander import Expander
from cyclecheck.host.exceptions import popart_exception
from cyclecheck.host.tensorinfo import Array

_TO_THE_END = np.iinfo(np.int64).max


def _gelu(e: Expander, x: str) -> str:
    """The tanh approximation, as in PopLibs."""
    x, slope = e.widened(x), math.sqrt(2 / math.pi)
    cubic = e.Mul(x, e.Add(e.Mul(e.Mul(x, x), 0.044715 * slope), slope))
    return e.Mul(e.Mul(x, 0.5), e.Add(e.Tanh(cubic), 1.0))


def _swish(e: Expander, x: str) -> str:
    return e.Mul(x, e.Sigmoid(x))


def _scale(e: Expander, x: str) -> str:
    return e.Mul(e.widened(x), e.attributes["scale"])


def _group_normalization(e: Expander, x: str, scale: str, bias: str) -> list[str]:
    shape, groups = e.shape(x), e.attributes["num_groups"]
    if len(shape) < 2 or groups < 1 or shape[1] % groups:
        raise popart_exception(f"{e} cannot split the channels of {shape} into {groups} groups.")
    x, strided = e.widened(x), protos.STRIDED_GROUPS in e.attributes
    order = np.argsort(np.arange(shape[1]) % groups, kind="stable")
    grouped = e.Reshape(e.Gather(x, order, axis=1) if strided else x, [0, groups, -1])
    mean = e.GlobalAveragePool(grouped)
    centred = e.Sub(grouped, mean)
    variance = e.GlobalAveragePool(e.Mul(centred, centred))
    inverse_deviation = e.Reciprocal(e.Sqrt(e.Add(variance, e.attributes.get("epsilon", 1e-5))))
    y = e.Reshape(e.Mul(centred, inverse_deviation), shape)
    y = e.Gather(y, np.argsort(order), axis=1) if strided else y
    by_channel = [shape[1]] + [1] * (len(shape) - 2)
    scale, bias = (e.Reshape(e.widened(each), by_channel) for each in (scale, bias))
    return [e.Add(e.Mul(y, scale), bias), e.Reshape(mean, [-1]), e.Reshape(inverse_deviation, [-1])]


def _reshape(e: Expander, x: str) -> str:
    return e.Reshape(x, e.attributes["shape"])


def _subsample(e: Expander, x: str) -> str:
    steps = e.attributes["strides"]
    rank = len(steps)
    return _strided(e, x, [0] * rank, [_TO_THE_END] * rank, list(range(rank)), steps)


def _slice(e: Expander, x: str) -> str:
    starts, ends = e.attributes["starts"], e.attributes["ends"]
    axes = e.attributes.get("axes", list(range(len(starts))))
    return _strided(e, x, starts, ends, axes, [1] * len(starts))


def _strided(
    e: Expander, x: str, starts: list[int], ends: list[int], axes: list[int], steps: list[int]
) -> str:
    if e.version >= 10:  # The first with steps.
        return e.Slice(x, starts, ends, axes, steps)
    shape = e.shape(x)
    for axis, start, end, step in zip(axes, starts, ends, steps):
        x = e.Gather(x, np.arange(shape[axis])[start:end:step], axis=axis % len(shape))
    return x


def _dynamic_slice(e: Expander, x: str, index: str, like: str = "") -> str:
    for axis, start, size, length in _windows(e, x, index):
        x = e.Gather(x, _wrapped(e, np.arange(size), start, length), axis=axis)
    return e.Reshape(x, e.shape(like)) if like else x


def _dynamic_update(e: Expander, x: str, index: str, update: str) -> str:
    def put(whole: str, windows: list[tuple[int, str, int, int]]) -> str:
        if not windows:
            sizes = dict(zip(e.attributes["axes"], e.attributes["sizes"]))
            return e.Reshape(update, [sizes.get(*each) for each in enumerate(e.shape(x))])
        (axis, start, size, length), *others = windows
        inside = e.Gather(whole, _wrapped(e, np.arange(size), start, length), axis=axis)
        outside = e.Gather(whole, _wrapped(e, np.arange(size, length), start, length), axis=axis)
        rotated = e.Concat(put(inside, others), outside, axis=axis)
        back = _wrapped(e, np.arange(length) + length, e.Neg(start), length)
        return e.Gather(rotated, back, axis=axis)

    return put(x, _windows(e, x, index))


def _windows(e: Expander, x: str, index: str) -> list[tuple[int, str, int, int]]:
    """For each axis that is cut: the axis, where the cut starts, its size, and the axis's own."""
    shape, axes, sizes = e.shape(x), e.attributes["axes"], e.attributes["sizes"]
    fits = all(0 <= a < len(shape) and 0 < size <= shape[a] for a, size in zip(axes, sizes))
    if not fits or not len(axes) == len(sizes) == math.prod(e.shape(index)):
        raise popart_exception(
            f"{e} cannot cut sizes {sizes} from axes {axes} of {shape}, at an index of shape "
            f"{e.shape(index)}. Each axis needs one index, and one size that fits it."
        )
    starts = e.Reshape(e.cast(index, np.int32), [-1])
    return [
        (axis, e.Gather(starts, [i]), size, shape[axis])
        for i, (axis, size) in enumerate(zip(axes, sizes))
    ]


def _wrapped(e: Expander, offsets: Array, start: str, length: int) -> str:
    """Positions on an axis. Past its end they go on from its beginning."""
    positions, period = e.Add(offsets.astype(np.int32), start), np.array(length, np.int32)
    return e.Sub(positions, e.Mul(e.Div(positions, period), period))


def _l1(e: Expander, x: str) -> str:
    return e.Mul(_reduced(e, e.Abs(e.widened(x))), e.attributes["lambda"])


def _identity_loss(e: Expander, x: str) -> str:
    return _reduced(e, e.widened(x))


def _nll(e: Expander, probabilities: str, labels: str) -> str:
    shape = e.shape(probabilities)
    if not shape or e.shape(labels) != shape[:-1]:
        raise popart_exception(
            f"The label tensor ({e.shape(labels)}) must have shape {shape[:-1]} to match all but "
            f"the final dimension of the probabilities tensor ({shape}) in Op {e}."
        )
    if e.dtype(labels).kind not in "iu":
        raise popart_exception(f"Expected the label tensor of {e} to be an integer data type.")
    labels, classes = e.cast(labels, np.int32), np.arange(shape[-1], dtype=np.int32)
    one_hot = e.Not(_differ(e, e.Tile(e.Reshape(labels, [-1, 1]), [1, len(classes)]), classes))
    rows = e.Mul(e.Reshape(e.widened(probabilities), [-1, len(classes)]), e.cast(one_hot))
    picked = e.Reshape(e.ReduceSum(rows, axes=[1]), shape[:-1])
    if not e.attributes.get("inputIsLogProbability"):
        least = 6.104e-5 if e.dtype(probabilities) == np.float16 else 1e-7  # PopART's own floors
        picked = e.Log(e.Add(e.Relu(e.Sub(picked, least)), least))
    if "ignoreIndex" not in e.attributes:
        return e.Neg(_reduced(e, picked))
    kept = e.cast(_differ(e, labels, np.array(e.attributes["ignoreIndex"], np.int32)))
    picked = e.Mul(picked, kept)
    if e.attributes["reduction"] != b"Mean":
        return e.Neg(_reduced(e, picked))
    total, count = (e.ReduceSum(each, keepdims=0) for each in (picked, kept))
    return e.Neg(e.Div(total, e.Max(count, 1.0)))


def _differ(e: Expander, x: str, values: Array) -> str:
    """ONNX cannot convert opset 6's Equal to one that ONNX Runtime has."""
    return e.cast(e.Sub(x, values), bool)


def _reduced(e: Expander, x: str) -> str:
    reduction = e.attributes["reduction"].decode()
    return x if reduction == "None" else e.add(f"Reduce{reduction}", x, keepdims=0)


def _call(e: Expander, *args: str) -> list[str]:
    return e.inline(e.attributes["callee"], args)


def _same(e: Expander, x: str) -> str:
    return x


EXPANSIONS: Mapping[str, Callable[..., str | Sequence[str]]] = {
    "Call": _call,
    "Detach": _same,
    "DynamicSlice": _dynamic_slice,
    "DynamicUpdate": _dynamic_update,
    "Gelu": _gelu,
    "GroupNormalization": _group_normalization,
    "IdentityLoss": _identity_loss,
    "L1": _l1,
    "Nll": _nll,
    "Nop": _same,
    "Reshape": _reshape,
    "Scale": _scale,
    "Slice": _slice,
    "Subsample": _subsample,
    "Swish": _swish,
}
