"""Hardware cycle-count profiling for Graphcore IPUs."""

from __future__ import annotations

import argparse
import os
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Sequence

from cyclecheck import __version__, cli
from cyclecheck.cli import run
from cyclecheck.errors import DeviceError, InputError

_ORDER = ("run", "sweep", "bench", "check", "compare", "accept", "report", "doctor")
_PRESENT = {module.name for module in pkgutil.iter_modules(cli.__path__)}
_COMMANDS = {name: import_module(f"cyclecheck.cli.{name}") for name in _ORDER if name in _PRESENT}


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
    except BrokenPipeError:  # as under `| head`; Python would complain again at its last flush
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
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
