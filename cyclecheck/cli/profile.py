"""Show what each operator of an ONNX model costs, or how that differs from another model."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator, NamedTuple, Sequence

from cyclecheck.cli import arguments, folded

if TYPE_CHECKING:
    from cyclecheck.devices.device import Device
    from cyclecheck.profilers.files import ModelFile
    from cyclecheck.results.profile import Profile

_LISTED = 15


class _Answer(NamedTuple):
    profile: Profile  # of MODEL
    data: dict[str, Any]  # for --json
    lines: list[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="an ONNX file")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--against", type=Path, metavar="OTHER", help="an earlier version of it")
    either("--stages", type=_stages, metavar="N", help="propose a cut into N pipeline stages")
    add("--json", action="store_true", help="print every operator, as JSON")
    add("--folded", metavar="FILE", type=Path, help="write MODEL's stacks, for a flame graph")
    add("--config", metavar="FILE", type=Path, help="a Config in TOML")
    arguments.add_model_arguments(add)
    arguments.add_device_arguments(parser)
    arguments.add_wait_argument(parser)


def main(args: argparse.Namespace) -> int:
    from cyclecheck.devices.choice import choose_device
    from cyclecheck.frameworks.config import Config
    from cyclecheck.profilers.files import open_files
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
        files = open_files(models, config, device)
        profile, data, lines = (_against if args.against else _alone)(args, device, *files)
    if args.json:
        print(json.dumps({"unit": device.unit, "device": device.kind, **data}, indent=1))
    else:
        print_lines([*lines, *_notes(files)])
        if device.kind == "host":
            print_lines([HOST_CAVEAT])
    if args.folded:
        folded.write(args.folded, profile)
    return 0


def _alone(args: argparse.Namespace, device: Device, file: ModelFile) -> _Answer:
    from cyclecheck.report.words.profile import report_lines, total_words
    from cyclecheck.report.words.stages import cut_lines, placement_lines
    from cyclecheck.results.profile import dearest_first, record
    from cyclecheck.results.rates import shortfalls
    from cyclecheck.results.stages import placement_of

    profile, cut = file.cut(args.stages) if args.stages else (file.profile(), None)
    placement = placement_of(profile, pipelined=file.config.pipelining)
    on_host = device.kind == "host"
    data = {
        "total": profile.total,
        "operators": list(map(record, dearest_first(profile.rows()))),
        "slow": [each.record() for each in shortfalls(profile)],
    }
    lines = [
        f"{args.model}: {total_words(profile, device.unit)}",
        *report_lines(profile, _LISTED, device.unit),
        *placement_lines(placement, device.unit, on_host=on_host),
    ]
    if cut:
        data["stages"] = [stage.record() for stage in cut.stages]
        lines += ["", *cut_lines(cut, device.unit, on_host=on_host)]
    return _Answer(profile, data, lines)


def _against(args: argparse.Namespace, device: Device, new: ModelFile, old: ModelFile) -> _Answer:
    from cyclecheck.report.words import profile_change
    from cyclecheck.results.profile import by_scope, by_type

    change = new.against(old)
    data = {
        "total": change.new.profile.total,
        "change": change.rise,
        "changed": change.changed,
        "interval": change.interval,
        "operators": [
            dict(move.record(), graph=move.pair.change) for move in change.of_operators()
        ],
        "scopes": [move.record() for move in change.of_groups(by_scope)],
        "types": [move.record() for move in change.of_groups(by_type)],
    }
    lines = profile_change.lines(str(args.model), change, device.kind, device.unit)
    return _Answer(change.new.profile, data, list(lines))


def _notes(files: Sequence[ModelFile]) -> Iterator[str]:
    """One that holds for only one of two files names it."""
    for note in dict.fromkeys(note for file in files for note in file.graph.notes):
        holders = [file.label for file in files if note in file.graph.notes]
        yield note if len(holders) == len(files) else f"{holders[0]}: {note}"


def _stages(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of stages. Give 1 or more.")
    return int(text)
