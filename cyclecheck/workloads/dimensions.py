"""The symbolic dimensions of an ONNX model: which can be set, and which is the batch.

This module imports `onnx`, so import it only once a device is chosen.
"""

from __future__ import annotations

from difflib import get_close_matches
from typing import Collection, Mapping, NamedTuple, Sequence

import onnx

from cyclecheck.config.fields import field_names
from cyclecheck.errors import InputError
from cyclecheck.weights import Weights
from cyclecheck.workloads.loading import load_outline
from cyclecheck.workloads.model import Model
from cyclecheck.workloads.shapes import dimensions_of, fix_shapes
from cyclecheck.workloads.signatures import is_batch_size


class BatchAxis(NamedTuple):
    dimension: str  # empty if the model gives it no name
    input: str
    axis: int


def batch_axis(model: onnx.ModelProto) -> BatchAxis | None:
    """The open dimension that is called the batch size, or else one that leads every input."""
    axes = [
        BatchAxis(dim.dim_param, name, axis)
        for name, value in _streamed_inputs(model).items()
        for axis, dim in enumerate(value.type.tensor_type.shape.dim)
        if dim.dim_value <= 0
    ]
    found = [each for each in axes if is_batch_size(each.dimension)]
    leading = [each for each in axes if each.axis == 0]
    leads_all = len(leading) == len(_streamed_inputs(model))
    if leads_all and len({each.dimension for each in leading}) == 1:
        found += leading
    return next(iter(found), None)


def check_dimensions(model: Model, names: Collection[str]) -> list[str]:
    """Refuse a name that would change nothing. Returns those that set the size of a batch."""
    outline = load_outline(model.proto, Weights())
    inputs = _streamed_inputs(outline)
    for name in names:
        holders = [each for each in inputs if name == each or name in dimensions_of(inputs[each])]
        if not holders:
            raise _unknown(name, inputs)
        given = [each for each in holders if each in {*model.shapes, *(model.inputs or ()), *names}]
        if given and name not in inputs:
            raise InputError(
                f"{name} cannot vary while {given[0]} is given whole. Give each of the other "
                "dimensions a size by its name, and give no inputs."
            )
    batch = batch_axis(outline)
    if batch is None:
        return []
    return [name for name in names if name == batch.dimension or [name] == list(inputs)]


def with_own_names(models: Sequence[Model]) -> list[Model]:
    """Each without the shapes and inputs that are meant for another.

    A name that none of them has stays, to be refused when the graph is built.
    """
    names = list(map(_names, models))
    known = set().union(*names)

    def without(model: Model, others: Collection[str]) -> Model:
        inputs = {name: data for name, data in (model.inputs or {}).items() if name not in others}
        shapes = {name: shape for name, shape in model.shapes.items() if name not in others}
        return Model(model.proto, model.anchors, inputs, shapes)

    return [without(model, known - own) for model, own in zip(models, names)]


def _names(model: Model) -> set[str]:
    """Of its inputs, and of their symbolic dimensions."""
    inputs = _streamed_inputs(load_outline(model.proto, Weights()))
    return set(inputs).union(*map(dimensions_of, inputs.values()))


def _streamed_inputs(model: onnx.ModelProto) -> dict[str, onnx.ValueInfoProto]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return {value.name: value for value in model.graph.input if value.name not in weights}


def _unknown(name: str, inputs: Mapping[str, onnx.ValueInfoProto]) -> InputError:
    near = "".join(f" (did you mean {n}?)" for n in get_close_matches(name, field_names(), 1, 0.8))
    text = f"{name} is not a Config field{near}."
    try:
        fix_shapes(inputs, {name: [1]})
    except InputError as error:  # it lists the dimensions, and says how to make one symbolic
        text = f"{text} {error}"
    return InputError(text)
