"""The parts of PopART that only the SDK can provide. Each can be named, and raises when used."""

from __future__ import annotations

from typing import NoReturn

__all__ = [
    "SGD",
    "Adam",
    "Adaptive",
    "ClipNormSettings",
    "ConstSGD",
    "NeedsPoplarSdk",
    "Optimizer",
    "OptimizerValue",
    "PyStepIOCallback",
    "PyWeightsIO",
    "TrainingSession",
    "VariableSettings",
    "reservedGradientPrefix",
]


class NeedsPoplarSdk(NotImplementedError):
    """Not a `popart_exception`, so that a test which expects one cannot pass on this."""


def needs_sdk(feature: str) -> NeedsPoplarSdk:
    return NeedsPoplarSdk(
        f"{feature} needs the Poplar SDK: cyclecheck.host only runs inference on ONNX operators."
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


Adam = SdkOnly("Adam")
Adaptive = SdkOnly("Adaptive")
ClipNormSettings = SdkOnly("ClipNormSettings")
ConstSGD = SdkOnly("ConstSGD")
Optimizer = SdkOnly("Optimizer")
OptimizerValue = SdkOnly("OptimizerValue")
PyStepIOCallback = SdkOnly("PyStepIOCallback")
PyWeightsIO = SdkOnly("PyWeightsIO")
SGD = SdkOnly("SGD")
TrainingSession = SdkOnly("TrainingSession")
VariableSettings = SdkOnly("VariableSettings")
reservedGradientPrefix = SdkOnly("reservedGradientPrefix")
