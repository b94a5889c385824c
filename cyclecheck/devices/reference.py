"""A fixed piece of work, counted in each round on the host, that shows how fast the CPU is now."""

from __future__ import annotations

from types import ModuleType
from typing import Callable

from cyclecheck.workloads import sin_chain


def host_reference(host: ModuleType) -> Callable[[], float]:
    """On a device of its own, so that it unloads no session.

    Stored baselines are in terms of this work, so it must never change.
    """
    builder, options = host.Builder(), host.SessionOptions()
    flow = host.DataFlow(10, [sin_chain(builder, size=32, depth=20)])
    options.instrumentWithHardwareCycleCounter = True
    options.syntheticDataMode = host.SyntheticDataMode.Zeros
    device = host.DeviceManager().acquireAvailableDevice()
    session = host.InferenceSession(builder.getModelProto(), flow, device, userOptions=options)
    session.prepareDevice()
    stepio = host.PyStepIO({}, {})

    def count() -> float:
        session.run(stepio)
        session.run(stepio)
        return float(session.getCycleCount())

    return count
