"""Say which device and clock would be used and why, and how to mend a broken SDK set-up."""

from __future__ import annotations

import argparse
from itertools import chain

from cyclecheck.cli.arguments import add_device_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from cyclecheck.devices.choice import choose_device
    from cyclecheck.devices.diagnosis import attempt, findings

    for topic, finding in chain(findings(), [("host memory", attempt(_memray))]):
        print(f"{topic:<15} {finding}", flush=True)
    print(f"\nWould measure on the {choose_device(args.cycle_device, args.cycle_clock)}.")
    return 0


def _memray() -> str:
    from cyclecheck.footprints.allocations import peak_of, usable_memray

    peak_of(lambda: None)
    return f"works, with memray {usable_memray().__version__}"
