"""An ONNX model under every combination of some settings, for `sweep --over` and `--vary`."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import product
from typing import TYPE_CHECKING, Any, Collection, Iterator, Mapping, Sequence

from cyclecheck.config.fields import field_names
from cyclecheck.config.tables import leaves, poplar_options
from cyclecheck.errors import InputError
from cyclecheck.frameworks.config import Config
from cyclecheck.results.identity import SeriesId
from cyclecheck.sources.setup import Setup, items_per_batch
from cyclecheck.weights import Weights
from cyclecheck.workloads import Model

if TYPE_CHECKING:
    import onnx

MOST_VARIANTS = 64  # each holds a compiled session for every point


@dataclass(frozen=True)
class Variant:
    subject: SeriesId
    setups: Mapping[float, Setup]
    values: Mapping[str, Any]  # of the settings that are varied


@dataclass(frozen=True)
class Grid:
    """Each name is that of a Config field, or else of an input or a symbolic dimension."""

    model: Model
    config: Config
    over: str = "batches_per_step"
    vary: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (size := math.prod(map(len, self.vary.values()))) > MOST_VARIANTS:
            raise InputError(
                f"--vary gives {size} variants, and {MOST_VARIANTS} is the most. Give fewer values."
            )

    def variants(self, points: Sequence[float], name: str | None) -> list[Variant]:
        """This may read the model, so a device must have been chosen."""
        sized = [each for each in (self.over, *self.vary) if not _is_field(each)]
        batch = _batch_dimension(self.model, sized) if sized else None
        if batch and self.config.items_per_batch:
            raise InputError(
                f"{batch} changes the size of a batch, so no one number of items fits them all. "
                "Leave out items_per_batch, and each batch counts as many items as it has rows."
            )
        variants: list[Variant] = []
        for combination in product(*self.vary.values()):
            values = dict(zip(self.vary, combination))
            setups = {x: self._setup({**values, self.over: x}, batch) for x in points}
            variant = Variant(self._subject(list(setups.values()), name), setups, values)
            for twin in (each for each in variants if each.subject == variant.subject):
                raise InputError(
                    f"{describe(twin.values)} and {describe(values)} would count the same thing. "
                    "Leave one of them out of --vary."
                )
            variants.append(variant)
        return variants

    def _setup(self, values: Mapping[str, Any], batch: str | None) -> Setup:
        model, changes = self.model, {n: value for n, value in values.items() if _is_field(n)}
        sizes = {name: value for name, value in values.items() if name not in changes}
        try:
            if sizes:
                model = Model(model.proto, model.anchors, model.inputs, {**model.shapes, **sizes})
            if batch:
                changes["items_per_batch"] = model.shapes[batch][0]
            config = _changed(self.config, changes)
            return Setup(model, replace(config, counters={*config.counters, "outer"}))
        except InputError as error:
            raise InputError(f"With {describe(values)}: {error}") if self.vary else error from None

    def _subject(self, setups: Sequence[Setup], name: str | None) -> SeriesId:
        subject = setups[0].subject(name, self.over)
        return replace(
            subject,
            arguments=_without(subject.arguments, f"shapes.{self.over}"),
            config=_without(subject.config, self.over),
            items_per_batch=items_per_batch(setups),
        )


def describe(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def _is_field(name: str) -> bool:
    return name.partition(".")[0] in vars(Config())


def _changed(config: Config, changes: Mapping[str, Any]) -> Config:
    """All at once, since some fields are only valid together. A dotted name is in a table."""
    fields: dict[str, Any] = {}
    for name, value in changes.items():
        head, _, key = name.partition(".")
        table = fields.get(head, getattr(config, head))
        if key and not isinstance(table, Mapping):
            raise InputError(f"{head} is not a table, so it has no {key}. Name {head} by itself.")
        fields[head] = {**dict(leaves(table)), key: value} if key else value
        if key and head == "engine_options":
            fields[head] = poplar_options(fields[head])
    return replace(config, **fields)


def _without(table: Mapping[str, Any], path: str) -> dict[str, Any]:
    """Less the entry of that dotted name, and any table that it leaves empty."""
    kept = dict(table)
    for key, value in table.items():
        inside = path.startswith(f"{key}.") and isinstance(value, Mapping)
        if inside:
            kept[key] = _without(value, path[len(key) + 1 :])
        if key == path or (inside and not kept[key]):
            del kept[key]
    return kept


def _batch_dimension(model: Model, names: Collection[str]) -> str | None:
    """The one of these whose size leads every input. Refuses any that would change nothing."""
    from cyclecheck.workloads.shapes import dimensions_of  # imports onnx, which must follow popart

    inputs = dict(_streamed_inputs(model))
    dimensions = {
        name: [dim.dim_param for dim in value.type.tensor_type.shape.dim]
        for name, value in inputs.items()
    }
    for name in names:
        holders = [each for each in inputs if name == each or name in dimensions_of(inputs[each])]
        if not holders:
            raise _unknown(name, inputs)
        given = [each for each in holders if each in {*model.shapes, *(model.inputs or ()), *names}]
        if given and name not in inputs:
            raise InputError(
                f"{name} cannot vary while {given[0]} is given whole. Give --shape for "
                "each of the other dimensions by its name, and leave out --inputs."
            )
    leading = {(shape or [""])[0] for shape in dimensions.values()}
    whole = [name for name in names if name in inputs and len(inputs) == 1]
    batch = [name for name in names if leading == {name}]
    return next(iter(batch or whole), None)


def _streamed_inputs(model: Model) -> Iterator[tuple[str, onnx.ValueInfoProto]]:
    from cyclecheck.workloads.loading import load_outline  # imports onnx, which must follow popart

    graph = load_outline(model.proto, Weights()).graph
    weights = {tensor.name for tensor in graph.initializer}
    return ((value.name, value) for value in graph.input if value.name not in weights)


def _unknown(name: str, inputs: Mapping[str, onnx.ValueInfoProto]) -> InputError:
    from cyclecheck.workloads.shapes import fix_shapes

    near = "".join(f" (did you mean {n}?)" for n in get_close_matches(name, field_names(), 1, 0.8))
    text = f"{name} is not a Config field{near}."
    try:
        fix_shapes(inputs, {name: [1]})
    except InputError as error:  # it lists the dimensions, and says how to make one symbolic
        text = f"{text} {error}"
    return InputError(text)
