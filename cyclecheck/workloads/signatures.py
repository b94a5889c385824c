"""Every form that a workload can take, and the parameters that it has."""

from __future__ import annotations

import inspect
import os
import re
from dataclasses import replace
from functools import partial
from typing import Any, Collection, Mapping, Union

from cyclecheck.errors import InputError
from cyclecheck.workloads.model import Model, Workload
from cyclecheck.workloads.pytorch import TorchModel, is_module
from cyclecheck.workloads.training import Training

AnyWorkload = Union[Workload, Training, TorchModel]

_BATCH_SIZE = re.compile(r"(micro_?)?batch(_?size)?", re.IGNORECASE)


def check_form(workload: object) -> None:
    """A module can be called, so it would otherwise be handed PopART's Builder."""
    if is_module(workload):
        raise InputError(
            f"{type(workload).__name__} needs example inputs to be measured. Wrap it: "
            "TorchModel(module, inputs)."
        )


def is_factory(workload: object, given: Collection[str] = ()) -> bool:
    """Whether this is a function that has no parameter left for a Builder, once `given` are set.

    Such a function makes the thing to measure: a Model, say, or a session of the user's own.
    """
    if not callable(workload):
        return False
    first = next(iter(inspect.signature(workload).parameters.values()), None)
    if first is None:
        return True
    if first.name == "builder" or first.kind is first.VAR_POSITIONAL:
        return False
    by_keyword = first.kind in (first.KEYWORD_ONLY, first.VAR_KEYWORD)
    return by_keyword or first.default is not first.empty or first.name in given


def parameters(workload: AnyWorkload, given: Collection[str]) -> tuple[list[str], bool]:
    """The names that a workload takes besides the Builder, and whether it takes any other too."""
    if isinstance(workload, Training):
        return parameters(workload.workload, given)
    if not callable(workload):
        return [], False
    taken = list(inspect.signature(workload).parameters.values())
    taken = taken if is_factory(workload, given) else taken[1:]
    named = [p.name for p in taken if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return named, any(p.kind is p.VAR_KEYWORD for p in taken)


def is_batch_size(name: str) -> bool:
    """Whether an argument or a dimension of this name counts the items of a batch."""
    return bool(_BATCH_SIZE.fullmatch(name))


def model_of(workload: AnyWorkload) -> Model | None:
    """None unless the workload is an ONNX model that exists already, and so may have dimensions."""
    if isinstance(workload, Training):
        return model_of(workload.workload)
    if isinstance(workload, (str, os.PathLike)):
        return Model(workload)
    return workload if isinstance(workload, Model) else None


def with_arguments(workload: AnyWorkload, arguments: Mapping[str, Any]) -> Any:
    """The arguments of a function, or the sizes of a model's dimensions."""
    if not arguments:
        return workload
    if isinstance(workload, Training):
        return replace(workload, workload=with_arguments(workload.workload, arguments))
    if model := model_of(workload):
        return Model(model.proto, model.anchors, model.inputs, {**model.shapes, **arguments})
    return partial(workload, **arguments) if callable(workload) else workload


def arguments_of(workload: AnyWorkload) -> dict[str, Any]:
    """What tells this workload from another of the same name."""
    inner = workload.workload if isinstance(workload, Training) else workload
    arguments = dict(getattr(inner, "keywords", {}))
    if isinstance(inner, partial) and inner.args:
        arguments["*args"] = inner.args
    if isinstance(workload, (Training, TorchModel)) and workload.optimizer is not None:
        arguments["optimizer"] = type(workload.optimizer).__name__
    return arguments
