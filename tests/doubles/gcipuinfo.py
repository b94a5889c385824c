"""A double of the SDK's device inventory. DOUBLE_CLOCK is the clock of an attached IPU."""

import os

import ipu_machine as machine


class gcipuinfo:
    def getDevices(self):
        machine.log("inventory")
        ours = {"user process id": str(os.getpid()), "clock": os.getenv("DOUBLE_CLOCK", "1850MHz")}
        return [
            {"id": str(ipu), "clock": "20MHz", **(ours if machine.is_ours(ipu) else {})}
            for ipu in range(machine.IPUS)
        ]
