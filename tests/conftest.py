"""A user's project outside the checkout, on a machine with or without (a double of) the SDK."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

import pytest
from _pytest.pytester import RunResult  # public only from pytest 7, and the SDK pins 6

from cyclecheck.runs.folder import list_runs, read_run
from tests.forks.program import forking_python

ROOT = Path(__file__).resolve().parent.parent
DOUBLES = ROOT / "tests" / "doubles"

collect_ignore = ["doubles", "formats"]

# Bytecode is always cached, since compiling cyclecheck would be a quarter of every little run.
FOREIGN = ("PYTEST_", "POPLAR_", "POPART_", "POPXL_", "IPUOF_", "GITHUB_", "PYTHONDONTWRITE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)}

_until_the_end = ExitStack()


@lru_cache(maxsize=None)
def quick_python():
    return _until_the_end.enter_context(forking_python(ENVIRONMENT))


def pytest_unconfigure():
    _until_the_end.close()


def pytest_collection_modifyitems(items):
    """The slow tests go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)


class Project:
    def __init__(self, path):
        self.path = path / "project"
        self.state = path / "machine"
        self.path.mkdir()
        self.state.mkdir()
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(FOREIGN)}
        self.env.update(PYTHONPATH=str(ROOT), COLUMNS="200", TMPDIR=str(self.state))
        self.write("pytest.ini", "[pytest]\naddopts = -p cyclecheck.plugin -p no:cacheprovider")

    def enable_sdk(self, ipus=4):
        self.env.update(
            PYTHONPATH=os.pathsep.join([str(ROOT), str(DOUBLES)]),
            POPLAR_SDK_ENABLED="/opt/poplar",
            DOUBLE_STATE=str(self.state),
            DOUBLE_IPUS=str(ipus),
        )
        return self

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def write_tests(self, text, name="test_mine.py"):
        imports = "import pytest\nfrom cyclecheck import Budget, Config, check_scaling, workloads\n"
        return self.write(name, imports + textwrap.dedent(text))

    def python(self, *arguments):
        """A new Python, which takes seconds. Only for what a fork cannot show, such as start-up."""
        return self._run(sys.executable, *arguments)

    def module(self, name, *arguments):
        """`python -m name`, in a fork that has the libraries loaded and nothing of ours."""
        return self._run(quick_python(), "-m", name, *arguments)

    def _run(self, *command):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.path,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        # Bytecode would outlive an edit that keeps a file's size and comes within the second.
        for cache in list(self.path.rglob("__pycache__")):
            shutil.rmtree(cache)
        print(done.stdout, done.stderr)  # shown if the test fails
        return RunResult(done.returncode, done.stdout.splitlines(), done.stderr.splitlines(), 0)

    def start(self, *arguments):
        """Python in the background. The caller ends it."""
        command = [sys.executable, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.path, env=self.env)

    def pytest(self, *arguments):
        return self.module("pytest", *arguments)

    def cyclecheck(self, *arguments):
        return self.module("cyclecheck", *arguments)

    def script(self, text):
        self.write("script.py", text)
        return self.module("script")

    def runs(self, folder="reports"):
        return [read_run(path) for path in list_runs(self.path / folder)]

    def events(self, *kinds):
        log = self.state / "events.jsonl"
        events = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        return [event for event in events if event["event"] in kinds]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def ipu_project(project):
    return project.enable_sdk()


@pytest.fixture
def no_plots(project):
    project.env["PYTEST_PLUGINS"] = "tests.no_plots"
