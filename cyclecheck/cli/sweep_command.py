"""The part of `cyclecheck sweep` that measures a command."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from cyclecheck.cli import arguments
from cyclecheck.numbers import MARKS

if TYPE_CHECKING:
    from cyclecheck.frameworks.config import Config
    from cyclecheck.measure.request import SweepRequest
    from cyclecheck.measure.variants import Swept

FLAGS = ("points", "pattern", "unit", "take", "decimal", "timeout")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for a command").add_argument
    add("--points", metavar="X,X,X", type=arguments.points, help="three or more values for {x}")
    add("--pattern", metavar="REGEX", help="its group is the count (default: the SDK's lines)")
    add("--unit", help="to store the count in, such as ms (default: cycles, ns, B or count)")
    add("--take", choices=("last", "sum"), help="what to do with several counts from one run")
    add("--decimal", choices=MARKS, help="the decimal mark, where 1,234 could be read two ways")
    add("--timeout", metavar="SECONDS", type=arguments.seconds, help="for a run (default: 3600)")


def measure(args: argparse.Namespace, config: Config, request: SweepRequest) -> Swept:
    from cyclecheck.measure.request import sweep_command
    from cyclecheck.measure.variants import Swept
    from cyclecheck.sources.command import Command
    from cyclecheck.sources.parse_output import CountReader

    reader = CountReader(args.unit, args.pattern, args.take, MARKS.get(args.decimal))
    timeout = 3600 if args.timeout is None else args.timeout
    return Swept(sweep_command(Command(args.line, reader, timeout, config), request))
