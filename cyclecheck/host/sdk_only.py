"""The parts of PopART that only the SDK can provide. Each can be named, and raises when used."""

from __future__ import annotations

from typing import NoReturn

__all__ = ["SGD", "Adam", "Adaptive", "ConstSGD", "NeedsPoplarSdk", "Optimizer"]

_NAMES = """
    ClipNormSettings GraphTransformer NumericsReport OptimizerValue OptimizerValueMap
    PyStepIOCallback PyWeightsIO TrainingSession VariableSettings closePoplarDebugInfo
    getSupportedOperations getSupportedOperationsDefinition getUnsupportedOperations
    initializePoplarDebugInfo
"""
# Each is a `reserved<...>Prefix`. An optimizer's value has a default one and a specific one.
_TRAINING_TENSORS = """
    Accl Accl1 Accl2 Accl3 AcclFinalOut AcclToReduce AcclToUpdate Accum AdamUpdater
    AutomaticLossScale FinalReducedGrad Gradient LambR1Sq LambR2Sq LossScaling RandomSeed RemoteArg
    Restored SeedModifier Stashed Step UpdatedVar
"""
_OPTIMIZER_VALUES = """
    AdamBeta1 AdamBeta2 AdamEps DampeningScaleFactor1 LearningRate LossScaling MaxWeightNorm
    ScaledLearningRate0 ScaledLearningRate1 ScaledMomentum1 ScaledWeightDecay1 Step WeightDecay
    WeightDecayScaleFactor0
"""


class NeedsPoplarSdk(NotImplementedError):
    """Not a `popart_exception`, so that a test which expects one cannot pass on this."""


def needs_sdk(feature: str) -> NeedsPoplarSdk:
    return NeedsPoplarSdk(
        f"{feature} needs the Poplar SDK: cyclecheck.host only runs inference, on ONNX's operators "
        "and the commonest of aiGraphcore's."
    )


class SdkOnly:
    """Stands for a class, function, method or namespace."""

    def __init__(self, name: str = "") -> None:
        self._name = name

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = f"{owner.__name__}.{name}"

    def __getattr__(self, name: str) -> SdkOnly:
        if name.startswith("_"):
            raise AttributeError(name)
        return SdkOnly(f"{self._name}.{name}")

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise needs_sdk(self._name)


class Optimizer:
    """Only a description, so one can be made: it is `TrainingSession` that needs the SDK.

    Code that also trains often makes its optimizer on import, or as a default argument.
    """

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __getattr__(self, name: str) -> SdkOnly:
        return SdkOnly(type(self).__name__).__getattr__(name)


class Adam(Optimizer): ...


class Adaptive(Optimizer): ...


class SGD(Optimizer): ...


class ConstSGD(SGD): ...


_stems = [kind + value for kind in ("Default", "Specific") for value in _OPTIMIZER_VALUES.split()]
_names = [*_NAMES.split(), *(f"reserved{s}Prefix" for s in [*_TRAINING_TENSORS.split(), *_stems])]
globals().update({name: SdkOnly(name) for name in _names})
__all__ += _names
