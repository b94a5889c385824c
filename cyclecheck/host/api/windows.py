"""The Builder's checks on operators that pad a tensor or slide a window over it."""

from __future__ import annotations

from typing import Mapping

import onnx

from cyclecheck.host.exceptions import popart_exception
from cyclecheck.host.tensorinfo import from_onnx


def check_window(node: onnx.NodeProto, types: Mapping[str, onnx.ValueInfoProto]) -> None:
    if node.op_type not in ("AveragePool", "Conv", "MaxPool", "Pad"):
        return
    infos = [from_onnx(types[name]) for name in node.input[:2]]
    shapes = [info.shape() for info in infos if info]
    if len(shapes) < len(infos):
        return
    given = {attribute.name: list(attribute.ints) for attribute in node.attribute}
    if node.op_type == "Pad":
        if "pads" in given and len(given["pads"]) != 2 * len(shapes[0]):
            raise popart_exception(
                f"Padding vector (length {len(given['pads'])}) doesn't contain 2 entries per input "
                f"dimension {len(shapes[0])}"
            )
        return
    if node.op_type == "Conv":
        kernel = shapes[1][2:]
        if given.setdefault("kernel_shape", kernel) != kernel:
            raise popart_exception(
                f"kernel_shape, {_spaced(given['kernel_shape'])}, does not match inferred shape "
                f"from weight input '{node.input[1]}', {_spaced(kernel)}"
            )
    _check_spatial(shapes[0][2:], given)


def _check_spatial(sizes: list[int], given: dict[str, list[int]]) -> None:
    rank = len(sizes)
    if not rank:
        raise popart_exception("Input tensor has no spatial dimensions")
    for name in ("strides", "dilations", "kernel_shape"):
        if len(given.setdefault(name, [1] * rank)) != rank:
            raise popart_exception(
                f"Length of {name} vector {len(given[name])} != number of spatial dimensions {rank}"
            )
    pads = given.get("pads", [0] * 2 * rank)
    if len(pads) != 2 * rank:
        raise popart_exception(
            f"Padding vector (length {len(pads)}) does not have 2 values for each spatial "
            f"dimension {rank}"
        )
    if min(given["strides"]) < 1:
        raise popart_exception(f"Strides must be positive, and are {_spaced(given['strides'])}")
    spans = [(k - 1) * d + 1 for k, d in zip(given["kernel_shape"], given["dilations"])]
    room = [sizes[i] + pads[i] + pads[rank + i] - spans[i] for i in range(rank)]
    output = [free // stride + 1 for free, stride in zip(room, given["strides"])]
    if min(output) < 0:
        raise popart_exception(
            "Window parameter values combine to give invalid spatial output shape: "
            + _spaced(output)
        )


def _spaced(values: list[int]) -> str:
    return f"[{' '.join(map(str, values))}]"
