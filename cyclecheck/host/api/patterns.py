"""PopART's graph rewrites. The host applies none, but refuses the selections that PopART does."""

from __future__ import annotations

from typing import Any, Iterable

from cyclecheck.host.enums import PatternsLevel
from cyclecheck.host.exceptions import popart_exception

__all__ = ["Patterns"]

_MANDATORY = """
    AbsGradOp AllReduceToIdentity Atan2Arg0GradOp Atan2Arg1GradOp ConvDataGrad
    ConvFlipWeightsGradOp ConvTranspose CosGradOp CoshOp DivArg0GradOp DivArg1GradOp ExpGradOp
    Expm1GradOp FmodArg0GradOp Log1pGradOp LogGradOp LoopScanOut MatMulLhsGradOp MatMulOp
    MatMulRhsGradOp MulArgGradOp PowArg0GradOp PowArg1GradOp RandomNormalLikeOpPattern
    RandomUniformLikeOpPattern ReciprocalGradOp ScanToLoop SinGradOp SqrtGradOp SubtractArg1GradOp
    ZerosLikeOpPattern
"""
_ON_BY_DEFAULT = """
    ConvFlipWeightsDoubleFlip DecomposeBinaryConstScalar ExpandCast InPlace InitAccumulate
    LambSerialisedWeight NegativeOneScale NlllWithSoftmaxGradDirect OpToIdentity PackedDataBlock
    PadSum PostNRepl PreUniRepl RemoveUnnecessaryLossGradCast SoftmaxGradDirect SplitGradOpToConcat
    SplitOp SumToAdd TransposeToIdentityOrReshapePattern UpsampleToResize
"""
_OFF_BY_DEFAULT = """
    LSTMOp Slice2SliceSubsample SplitGather TiedGather TiedGatherAccumulate
    UpdateInplacePrioritiesForIpu
"""

_LOWEST_LEVEL = {
    **dict.fromkeys(_MANDATORY.split(), PatternsLevel.Minimal),
    **dict.fromkeys(_ON_BY_DEFAULT.split(), PatternsLevel.Default),
    **dict.fromkeys(_OFF_BY_DEFAULT.split(), PatternsLevel.All),
}


def _switch(name: str) -> Any:
    return property(
        lambda self: self.isPatternEnabled(name), lambda self, on: self.enablePattern(name, on)
    )


class Patterns:
    """`Patterns()`, `Patterns(level)` or `Patterns(names)`."""

    InPlace = _switch("InPlace")
    MatMulLhsGradOp = _switch("MatMulLhsGradOp")
    MatMulOp = _switch("MatMulOp")
    MatMulRhsGradOp = _switch("MatMulRhsGradOp")
    MulArgGradOp = _switch("MulArgGradOp")
    NlllWithSoftMaxGradDirect = _switch("NlllWithSoftmaxGradDirect")
    OpToIdentity = _switch("OpToIdentity")
    PostNRepl = _switch("PostNRepl")
    PreUniRepl = _switch("PreUniRepl")
    SoftMaxGradDirect = _switch("SoftmaxGradDirect")
    SubtractArg1GradOp = _switch("SubtractArg1GradOp")

    def __init__(
        self,
        level: PatternsLevel | Iterable[str] = PatternsLevel.Default,
        *,
        patterns: Iterable[str] | None = None,
    ) -> None:
        chosen = level if patterns is None else patterns
        if isinstance(chosen, PatternsLevel):
            chosen = [name for name, lowest in _LOWEST_LEVEL.items() if lowest <= chosen]
        self._enabled = set(map(_known, chosen))
        self._asserts = True

    def isPatternEnabled(self, name: str) -> bool:
        return _known(name) in self._enabled

    def enablePattern(self, name: str, enable: bool) -> Patterns:
        if enable:
            self._enabled.add(_known(name))
        else:
            self._enabled.discard(_known(name))
        return self

    def enableRuntimeAsserts(self, enable: bool) -> Patterns:
        self._asserts = enable
        return self

    def __repr__(self) -> str:
        return " ".join(sorted(self._enabled))


def check_patterns(patterns: Patterns) -> None:
    missing = [name for name in _MANDATORY.split() if not patterns.isPatternEnabled(name)]
    if missing and patterns._asserts:
        raise popart_exception(f"Pattern '{missing[0]}' must be enabled")


def _known(name: str) -> str:
    if name not in _LOWEST_LEVEL:
        raise popart_exception(f"Unknown pattern {name}")
    return name
