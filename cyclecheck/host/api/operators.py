"""`builder.aiOnnx`: a method for each ONNX operator, derived from its schema."""

from __future__ import annotations

import functools
import operator
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, Callable, SupportsFloat

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.defs import OpSchema

from cyclecheck.host.engine import protos
from cyclecheck.host.exceptions import popart_exception
from cyclecheck.host.sdk_only import needs_sdk
from cyclecheck.host.tensorinfo import type_name

if TYPE_CHECKING:
    from cyclecheck.host.api.builder import Builder

OPSETS = range(6, 12)

_CPP_KEYWORDS = {"And", "If", "Not", "Or", "Xor"}
_HIDDEN_ATTRIBUTES = {"auto_pad", "consumed_inputs", "sparse_value"}
_UNBOUNDED = 2**31 - 1


class Opset:
    """The operators of one version of ai.onnx."""

    def __init__(self, builder: Builder, version: int) -> None:
        self._builder = builder
        self.version = version

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or name not in _schemas(self.version):
            raise AttributeError(f"'{self}' object has no attribute '{name}'")
        return functools.partial(self._add, name)

    def __dir__(self) -> list[str]:
        return list(_schemas(self.version))

    def __str__(self) -> str:
        return f"AiOnnx{self.version}"

    def _add(self, method: str, /, *args: Any, **kwargs: Any) -> str | list[str]:
        schema = _schemas(self.version)[method]
        parameters = signature(method, self.version)
        try:
            given = dict(parameters.bind(*args, **kwargs).arguments)
            inputs = _list_of(_text)(given.pop("args", []))
            outputs = operator.index(given.pop("num_outputs", schema.min_output))
            name = _text(given.pop("debugContext", given.pop("name", "")))
            attributes = _attributes(schema, given)
        except TypeError as error:
            raise TypeError(
                f"{method}(): incompatible function arguments. The following argument types are "
                f"supported:\n    {method}{parameters}\nInvoked wrongly: {error}"
            ) from None
        _check_counts(schema, len(inputs), outputs)
        node = onnx.helper.make_node(schema.name, inputs, [])
        node.attribute.extend(protos.make_attribute(*item) for item in sorted(attributes.items()))
        names = self._builder._add_node(node, self.version, outputs, name)
        return names[0] if schema.max_output == 1 else names


@functools.lru_cache(maxsize=None)
def _schemas(version: int) -> dict[str, OpSchema]:
    history = sorted(onnx.defs.get_all_schemas_with_history(), key=lambda s: s.since_version)
    return {
        ("logical_" if schema.name in _CPP_KEYWORDS else "") + schema.name.lower(): schema
        for schema in history
        if schema.domain == "" and schema.since_version <= version
    }


@functools.lru_cache(maxsize=None)
def signature(method: str, version: int) -> Signature:
    """Inputs, the output count if it can vary, required attributes, the others, and a name."""
    schema = _schemas(version)[method]
    attributes = sorted(set(schema.attributes) - _HIDDEN_ATTRIBUTES)
    required = ["args"] if schema.max_input else []
    required += ["num_outputs"] if schema.min_output != schema.max_output else []
    required += [name for name in attributes if _is_required(schema.attributes[name])]
    optional = [a for a in attributes if a not in required]
    optional += ["is_value_sparse"] if "sparse_value" in schema.attributes else []
    kind = Parameter.POSITIONAL_OR_KEYWORD
    return Signature(
        [
            *(Parameter(name, kind) for name in required),
            *(Parameter(name, kind, default=None) for name in optional),
            Parameter("name" if schema.name == "If" else "debugContext", kind, default=""),
        ]
    )


def _is_required(attribute: OpSchema.Attribute) -> bool:
    return attribute.required or attribute.type == OpSchema.AttrType.TENSOR


def _attributes(schema: OpSchema, given: dict[str, Any]) -> dict[str, Any]:
    if given.pop("is_value_sparse", False):
        raise needs_sdk("A sparse constant")
    if schema.name == "Cast":
        given["to"] = onnx.TensorProto.DataType.Value(type_name(_text(given["to"]).upper()))
    converted = {
        name: CONVERSIONS[schema.attributes[name].type](value)
        for name, value in given.items()
        if value is not None
    }
    if schema.name.startswith("Reduce"):
        return converted
    # An empty list is how PopART leaves any other operator's attribute to its default.
    return {name: value for name, value in converted.items() if value != []}


def _check_counts(schema: OpSchema, inputs: int, outputs: int) -> None:
    for problem, count, least, most in (
        ("invalid number of inputs", inputs, schema.min_input, schema.max_input),
        ("an invalid number of outputs", outputs, schema.min_output, schema.max_output),
    ):
        if not least <= count <= most:
            limits = f"{least}..{'inf' if most == _UNBOUNDED else most}"
            raise popart_exception(f"{schema.name} has {problem} {count}. Must be between {limits}")


def _expect(kind: Any, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{value!r} has the wrong type")
    return value


def _text(value: Any) -> str:
    return str(_expect(str, value))


def _real(value: Any) -> float:
    return float(_expect(SupportsFloat, value))


def _integer(value: Any) -> int:
    return int(operator.index(value))


def _graph(builder: Any) -> onnx.GraphProto:
    if not hasattr(builder, "getModelProto"):
        raise TypeError(f"{builder!r} is not a Builder")
    return onnx.load_from_string(builder.getModelProto()).graph


def _list_of(convert: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda values: [convert(v) for v in _expect((list, tuple, range, np.ndarray), values)]


CONVERSIONS: dict[OpSchema.AttrType, Callable[[Any], Any]] = {
    OpSchema.AttrType.INT: _integer,
    OpSchema.AttrType.INTS: _list_of(_integer),
    OpSchema.AttrType.FLOAT: _real,
    OpSchema.AttrType.FLOATS: _list_of(_real),
    OpSchema.AttrType.STRING: _text,
    OpSchema.AttrType.STRINGS: _list_of(_text),
    OpSchema.AttrType.TENSOR: lambda array: numpy_helper.from_array(np.asarray(array)),
    OpSchema.AttrType.GRAPH: _graph,
}
