"""Hardware cycle-count profiling for Graphcore IPUs."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import traceback
from typing import Sequence

from cyclecheck import __version__
from cyclecheck.cli import accept, bench, check, compare, doctor, profile, report, run, sweep, tune
from cyclecheck.errors import DeviceError, InputError

_COMMANDS = {
    module.__name__.rpartition(".")[2]: module
    for module in (run, sweep, tune, profile, bench, check, compare, accept, report, doctor)
}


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
    except Exception as error:  # Python would exit with 1, which says that a claim failed
        if isinstance(error, MemoryError):
            cause = "there is not enough memory. Use a smaller model, fewer points or less data."
        else:
            traceback.print_exc()
            cause = "stopped by the unexpected error above, so nothing was judged."
        print(f"cyclecheck {args.command}: {cause}", file=sys.stderr)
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
