"""Run the hardware suites, or the tests you name. Every argument goes to pytest."""

from __future__ import annotations

import os
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, Sequence

if TYPE_CHECKING:
    import pytest

_PACKAGE = Path(__file__).resolve().parent.parent


def run_pytest(arguments: Sequence[str]) -> NoReturn:
    """Become pytest, so that signals and the exit code are pytest's own."""
    ours = ["-p", "cyclecheck.plugin"]
    if not _names_tests([*ours, *arguments]):
        # A wheel has the suites inside the package, and a checkout beside it. Either way their
        # ids start at suites/, so that both give the same series.
        root = _PACKAGE if (_PACKAGE / "suites").is_dir() else _PACKAGE.parent
        ours += [str(root / "suites"), f"--rootdir={root}", f"--confcutdir={root}"]
        ours += ["-m", "requires_ipu", "-c", os.devnull]
        ours += ["-o", f"cache_dir={Path('.pytest_cache').absolute()}"]
    os.execv(sys.executable, [sys.executable, "-m", "pytest", *ours, *arguments])


class _Parsed(Exception):
    """Stops pytest once it has parsed the command line, with the paths that it found there."""


def _names_tests(arguments: list[str]) -> bool:
    """Only pytest can tell a test path from the value of an option, so ask it."""
    import pytest

    class Probe:
        @pytest.hookimpl(tryfirst=True)
        def pytest_load_initial_conftests(self, parser: pytest.Parser) -> None:
            raise _Parsed(*parser.parse_known_args(arguments).file_or_dir)

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the real run gives those that matter
            sys.exit(pytest.main(arguments, plugins=[Probe()]))  # only if it never gets that far
    except _Parsed as parsed:
        return bool(parsed.args)
