"""Hardware cycle-count profiling for Graphcore IPUs."""

from __future__ import annotations

import argparse
import sys
from typing import Sequence

from cyclecheck import __version__
from cyclecheck.cli import check, doctor, run
from cyclecheck.errors import DeviceError, InputError

_COMMANDS = {"run": run, "check": check, "doctor": doctor}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] == "run":  # pytest parses these, not argparse
        return run.run_pytest(arguments[1:])
    args = _parser().parse_args(arguments)
    try:
        status: int = _COMMANDS[args.command].main(args)
    except (InputError, DeviceError) as error:
        print(f"cyclecheck {args.command}: {error}", file=sys.stderr)
        return 2
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cyclecheck", description=__doc__)
    parser.add_argument("--version", action="version", version=f"cyclecheck {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=summary)
        if module is not run:
            module.add_arguments(command)
    return parser
