"""`builder.aiGraphcore`: Graphcore's own operators, added as the nodes that PopART would add."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Callable, Sequence

import onnx
from onnx.defs import OpSchema

from cyclecheck.host.api.operators import CONVERSIONS
from cyclecheck.host.engine import protos
from cyclecheck.host.enums import ReductionType
from cyclecheck.host.exceptions import popart_exception
from cyclecheck.host.sdk_only import SdkOnly

if TYPE_CHECKING:
    from cyclecheck.host.api.builder import Builder

Ids = Sequence[str]
Ints = Sequence[int]

_SDK_ONLY = """
    abort atan2 batchnormalization bitwiseand bitwisenot bitwiseor bitwisexnor bitwisexor bucketize
    copyvarupdate ctcbeamsearchdecoder ctcloss depthtospace dynamicadd dynamiczero expm1 fmod
    geluerf groupedgather groupedscatterreduce incrementmod init log1p lstm multiconv nearbyint
    normalize_image packedDataBlock printtensor reducemedian remainder replicatedallreduce
    replicatedreducescatter reverse round scaledadd scatterreduce sequenceslice shapeddropout sort
    splinebasis splineweighting tensorremap
"""
# Programs written for SDK 1 say `debugPrefix`, and Python cannot name a parameter `lambda`.
_KEYWORDS = {"debugPrefix": "debugContext", "lambda": "lambda_"}
_DEFAULT_EPSILON = 1e-5

_ids = CONVERSIONS[OpSchema.AttrType.STRINGS]
_int, _ints = CONVERSIONS[OpSchema.AttrType.INT], CONVERSIONS[OpSchema.AttrType.INTS]
_float = CONVERSIONS[OpSchema.AttrType.FLOAT]


class AiGraphcore:
    """The methods of `_Methods`, and the rest of PopART's by name only."""

    version = 1

    def __init__(self, builder: Builder) -> None:
        self._methods = _Methods(builder)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in dir(self):
            raise AttributeError(f"'AiGraphcore' object has no attribute '{name}'")
        method = getattr(self._methods, name, SdkOnly(f"aiGraphcore.{name}"))

        @functools.wraps(method)
        def add(*args: Any, **kwargs: Any) -> Any:
            return method(*args, **{_KEYWORDS.get(k, k): value for k, value in kwargs.items()})

        return add

    def __dir__(self) -> list[str]:
        return [name for name in dir(_Methods) if not name.startswith("_")] + _SDK_ONLY.split()


class _Methods:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder

    def gelu(self, args: Ids, debugContext: str = "") -> str:
        return self._add("Gelu", args, debugContext)[0]

    def swish(self, args: Ids, debugContext: str = "") -> str:
        return self._add("Swish", args, debugContext)[0]

    def detach(self, args: Ids, debugContext: str = "") -> str:
        return self._add("Detach", args, debugContext)[0]

    def nop(self, args: Ids, debugContext: str = "") -> str:
        return self._add("Nop", args, debugContext)[0]

    def scale(self, args: Ids, scale: float, debugContext: str = "") -> str:
        return self._add("Scale", args, debugContext, scale=_float(scale))[0]

    def groupnormalization(
        self, args: Ids, num_groups: int, epsilon: float = _DEFAULT_EPSILON, debugContext: str = ""
    ) -> list[str]:
        given = {"num_groups": _int(num_groups)}
        if epsilon != _DEFAULT_EPSILON:
            given["epsilon"] = _float(epsilon)
        return self._add("GroupNormalization", args, debugContext, 3, **given)

    def subsample(self, args: Ids, strides: Ints, debugContext: str = "") -> str:
        steps = _ints(strides)
        if 0 in steps:
            raise popart_exception(f"Strides invalid. 0 stride at index {steps.index(0)}")
        return self._add("Subsample", args, debugContext, strides=steps)[0]

    def reshape(self, args: str, shape: Ints, debugContext: str = "") -> str:
        """Alone among these, it takes a tensor and not a list."""
        return self._add("Reshape", [args], debugContext, shape=_ints(shape))[0]

    def slice(self, args: Ids, ends: Ints, starts: Ints, axes: Ints, debugContext: str = "") -> str:
        given = {"axes": _ints(axes) or None, "ends": _ints(ends), "starts": _ints(starts)}
        return self._add("Slice", args, debugContext, **given)[0]

    def dynamicslice(
        self, args: Ids, axes: Ints, sizes: Ints, noOverlap: int = 0, debugContext: str = ""
    ) -> str:
        given = {"axes": _ints(axes), "sizes": _ints(sizes), "noOverlap": _int(noOverlap)}
        return self._add("DynamicSlice", args, debugContext, **given)[0]

    def dynamicupdate(
        self, args: Ids, axes: Ints, sizes: Ints, noOverlap: int = 0, debugContext: str = ""
    ) -> str:
        given = {"axes": _ints(axes), "sizes": _ints(sizes), "noOverlap": _int(noOverlap)}
        return self._add("DynamicUpdate", args, debugContext, **given)[0]

    def call(self, args: Ids, num_outputs: int, callee: Builder, debugName: str = "") -> list[str]:
        graph, outputs = callee._as_callee(), _int(num_outputs)
        for side, count, declared in (
            ("inputs", len(args), len(graph.input)),
            ("outputs", outputs, len(graph.output)),
        ):
            if count != declared:
                raise popart_exception(
                    f"For CallOp '{debugName}', number of {side} ({count}) does not match that of "
                    f"the callee subgraph ({declared})"
                )
        return self._add("Call", args, debugName, outputs, callee=graph, num_outputs=outputs)

    def l1loss(
        self,
        args: Ids,
        lambda_: float,
        reduction: ReductionType = ReductionType.Mean,
        debugContext: str = "",
    ) -> str:
        given = {"lambda": _float(lambda_), "reduction": _spelt(reduction)}
        return self._add("L1", args, debugContext, **given)[0]

    def nllloss(
        self,
        args: Ids,
        reduction: ReductionType = ReductionType.Mean,
        ignoreIndex: int | None = None,
        inputIsLogProbability: bool = False,
        debugContext: str = "",
    ) -> str:
        given = {
            "reduction": _spelt(reduction),
            "ignoreIndex": None if ignoreIndex is None else _int(ignoreIndex),
            "inputIsLogProbability": int(inputIsLogProbability),
        }
        return self._add("Nll", args, debugContext, **given)[0]

    def identityloss(
        self, args: Ids, reduction: ReductionType = ReductionType.Mean, debugContext: str = ""
    ) -> str:
        return self._add("IdentityLoss", args, debugContext, reduction=_spelt(reduction))[0]

    def _add(self, kind: str, args: Ids, name: str, outputs: int = 1, /, **given: Any) -> list[str]:
        node = onnx.helper.make_node(kind, _ids(args), [], domain=protos.GRAPHCORE)
        node.attribute.extend(
            protos.make_attribute(*item) for item in sorted(given.items()) if item[1] is not None
        )
        return self._builder._add_node(node, AiGraphcore.version, outputs, name)


def _spelt(reduction: ReductionType) -> str:
    if not isinstance(reduction, ReductionType):
        raise TypeError(f"incompatible function arguments: {reduction!r} is not a ReductionType")
    return "None" if reduction is ReductionType.NoReduction else reduction.name
