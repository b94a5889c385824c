"""A double of pva. It reads the made-up reports that the other doubles write, which are JSON."""

import json
from enum import Enum
from pathlib import Path
from types import SimpleNamespace


class Program:
    Type = Enum("Type", "OnTileExecute DoExchange GlobalExchange StreamCopyMid Sync")


def openReport(profile):
    if not isinstance(profile, str):
        raise TypeError("openReport(): incompatible function arguments")
    runs = [
        SimpleNamespace(steps=[_step(*step) for step in steps])
        for steps in json.loads(Path(profile).read_text())
    ]
    return SimpleNamespace(execution=SimpleNamespace(runs=runs))


def _step(name, kind, cycles):
    program = SimpleNamespace(name=name, type=Program.Type[kind])
    return SimpleNamespace(program=program, ipus=[SimpleNamespace(cycles=n) for n in cycles])
