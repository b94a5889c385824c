"""What one repeat of an operator costs: the slope of its count over the number of repeats."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from cyclecheck.devices.device import Device
from cyclecheck.errors import InputError
from cyclecheck.measure.sweep import Sweep
from cyclecheck.operators.cases import OperatorCase
from cyclecheck.progress import progress
from cyclecheck.results.result import Estimate, Result
from cyclecheck.scaling import Budget
from cyclecheck.sources.arguments import plain
from cyclecheck.sources.torch_ipu import import_poptorch
from cyclecheck.workloads.pytorch import TorchModel

_GIB = 2**30
_WIDEST_ON_AN_IPU = 4  # bytes: PopTorch narrows 64-bit types


def measure_case(
    case: OperatorCase, device: Device, tolerance: float, budget: Budget, mhz: float | None = None
) -> Result:
    """A sweep over the repeats. `mhz` overrides the rate that the device reports."""
    from cyclecheck.operators.shipped import Repeated, real_loop  # imports torch

    if mhz and device.unit == "instructions":
        raise InputError("Instructions have no rate. Leave out --clock-mhz, or count cycles.")
    operator = case.build()
    on_ipu = device.kind == "ipu"
    loop = import_poptorch().for_loop if on_ipu else real_loop
    refusals = (import_poptorch().Error,) if on_ipu else ()

    def repeated(repeats: int) -> TorchModel:
        return TorchModel(Repeated(operator, repeats, loop))

    # The third point shows whether each repeat was paid for.
    points = [case.repeats // 4, case.repeats // 2, case.repeats]
    try:
        with Sweep(repeated, case.config, name=case.name, device=device, repeats=points) as sweep:
            progress.debug("sampling %s", case.name, extra={"budget_seconds": budget.seconds})
            sweep.judge("linear", tolerance, budget=budget)
    except refusals as error:
        raise InputError(f"PopTorch could not run {case.name}: {error}") from error
    (result,) = sweep.results(f"bench {case.name}")
    subject = replace(result.subject, workload=case.operator, arguments=plain(case.arguments))
    result = replace(result, subject=subject)
    return with_time(result, _bytes(operator.loop_inputs()[-1], on_ipu), mhz)


def with_time(result: Result, output_bytes: int, mhz: float | None) -> Result:
    """With the time and bandwidth of a repeat, if there is a cost and a rate to get them from."""
    origin, slope = result.origin, result.estimates["slope"]
    if mhz and origin.unit != "ns":
        origin = replace(origin, machine={**origin.machine, "clock_mhz": mhz})
    per_microsecond = 1000 if origin.unit == "ns" else origin.machine.get("clock_mhz")
    estimates = dict(result.estimates)
    if per_microsecond and has_cost(result):
        gib_per_second = output_bytes / _GIB * per_microsecond * 1e6  # at a cost of one count
        low, high = slope.interval or (0, 0)
        estimates["microseconds"] = slope.times(1 / per_microsecond)
        estimates["gib_per_second"] = Estimate(
            gib_per_second / slope.value,
            (gib_per_second / high, gib_per_second / low) if low > 0 else None,
        )
    return replace(result, origin=origin, estimates=estimates)


def has_cost(result: Result) -> bool:
    """Where the count does not grow in step with the repeats, its slope is the cost of nothing."""
    return result.outcome != "fail" and result.estimates["slope"].value > 0


def _bytes(tensor: Any, on_ipu: bool) -> int:
    width = min(tensor.element_size(), _WIDEST_ON_AN_IPU) if on_ipu else tensor.element_size()
    return int(tensor.numel() * width)
