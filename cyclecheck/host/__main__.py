"""Run a PopART script on the host CPU. Its counts are the host's, and never IPU cycles."""

from __future__ import annotations

import argparse
import runpy
import sys
from pathlib import Path

from cyclecheck.host.stand_in import stand_in_for_popart


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m cyclecheck.host", usage="%(prog)s SCRIPT [ARGS ...]", description=__doc__
    )
    parser.add_argument("script", metavar="SCRIPT", help="a Python file that imports popart")
    script = Path(parser.parse_args(sys.argv[1:2]).script)  # The rest is the script's own.
    if not script.is_file():
        parser.error(f"{script} is not a file. Give the path of a Python script.")
    stand_in_for_popart()
    del sys.argv[0]
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = str(script.resolve().parent)  # in place of the working directory
    runpy.run_path(str(script.absolute()), run_name="__main__")


if __name__ == "__main__":
    main()
