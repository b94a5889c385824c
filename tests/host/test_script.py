"""`python -m cyclecheck.host SCRIPT`."""

import os
import subprocess
import sys

from tests.conftest import ROOT

SCRIPT = """
import colorsys
import sys
import popart
import sibling

try:
    import popart.ir
except ModuleNotFoundError as error:
    print(error)
if __name__ == "__main__":
    print(popart.__name__, popart.__version__, sibling.NAME, sys.argv[1:])
    sys.exit(7)
"""


def host(folder, *args):
    return subprocess.run(
        [sys.executable, "-m", "cyclecheck.host", *args],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )


def test_a_script_runs_as_under_python_with_the_host_for_popart(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "main.py").write_text(SCRIPT)
    (tmp_path / "app" / "sibling.py").write_text("NAME = 'beside'")
    (tmp_path / "colorsys.py").write_text("raise SystemExit('found in the working directory')")
    done = host(tmp_path, "app/main.py", "--help", "--", "a b")
    assert done.stdout.splitlines() == [
        "popart.ir needs the Poplar SDK.",
        "cyclecheck.host 3.4.0 beside ['--help', '--', 'a b']",
    ]
    assert done.returncode == 7


def test_a_missing_script_is_a_usage_error(tmp_path):
    done = host(tmp_path, "absent.py")
    assert "absent.py is not a file" in done.stderr
    assert done.returncode == 2
