"""Show what each operator of an ONNX model costs, or how that differs from another model."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Iterator

from cyclecheck.cli import arguments, folded

if TYPE_CHECKING:
    from cyclecheck.results.profile import Profile

_LISTED = 15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="an ONNX file")
    add("--against", type=Path, metavar="OTHER", help="an earlier version of it")
    add("--json", action="store_true", help="print every operator, as JSON")
    add("--folded", metavar="FILE", type=Path, help="write MODEL's stacks, for a flame graph")
    add("--config", metavar="FILE", type=Path, help="a Config in TOML")
    arguments.add_model_arguments(add)
    arguments.add_device_arguments(parser)
    arguments.add_wait_argument(parser)


def main(args: argparse.Namespace) -> int:
    from cyclecheck.devices.choice import choose_device
    from cyclecheck.frameworks.config import Config
    from cyclecheck.profilers.profiler import profile_models
    from cyclecheck.report.terminal.progress import progress_bar
    from cyclecheck.report.terminal.text import print_lines
    from cyclecheck.report.words.wording import HOST_CAVEAT
    from cyclecheck.workloads import Model

    config = Config.load(args.config) if args.config else Config()
    paths = filter(None, [args.model, args.against])
    models = [Model(path, inputs=args.inputs, shapes=dict(args.shape or ())) for path in paths]
    if args.folded:
        folded.check(args.folded, inputs=[args.model, args.against, args.config, args.inputs])
    device = choose_device(args.cycle_device, args.cycle_clock, args.cycle_wait)
    with progress_bar():
        profiles, notes = profile_models(models, config, device)
    if args.json:
        print(
            json.dumps({"unit": device.unit, "device": device.kind, **_data(*profiles)}, indent=1)
        )
    else:
        lines = _lines(str(args.model), device.unit, *profiles)
        print_lines([*lines, *notes])
        if device.kind == "host":
            print_lines([HOST_CAVEAT])
    if args.folded:
        folded.write(args.folded, profiles[0])
    return 0


def _data(new: Profile, old: Profile | None = None) -> dict[str, object]:
    from cyclecheck.results.profile import changes, cost, dearest_first, record, rise
    from cyclecheck.results.rates import shortfall_record, shortfalls

    if old is None:
        operators = list(map(record, dearest_first(new.rows())))
        slow = list(map(shortfall_record, shortfalls(new)))
        return {"total": new.total, "operators": operators, "slow": slow}
    operators = [
        dict(record(pair.latest), count=cost(pair.new), change=rise(pair), graph=pair.change)
        for pair in changes(old, new)
    ]
    return {"total": new.total, "change": new.total - old.total, "operators": operators}


def _lines(name: str, unit: str, new: Profile, old: Profile | None = None) -> Iterator[str]:
    from cyclecheck.report.words.findings import of_profiles
    from cyclecheck.report.words.profile import report_lines
    from cyclecheck.report.words.wording import with_unit

    if old is None:
        yield f"{name}: {with_unit(new.total, unit)} per batch"
        yield from report_lines(new, _LISTED, unit)
        return
    account = of_profiles(old, new, unit, _LISTED)
    yield f"{name}: {account.sentence}"
    yield from (f"  {line}" for line in account.explanation)
