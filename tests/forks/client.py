"""`python -m` in a process of its own, without the seconds that loading the libraries takes."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.reduction import send_handle
from pathlib import Path

SERVER = Path(__file__).with_name("server.py")

# How the variables begin that Python, libc or a preloaded library reads only as it starts.
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_", "MALLOC_", "HOME", "XDG_", "MPL", "OMP_")


class Forks:
    """Starts its server at first use. The forks of one server share a hash seed."""

    def __init__(self, env):
        self._env = {name: value for name, value in env.items() if name != "PYTHONPATH"}
        self._server = None

    def can_run_in(self, env):
        changed = {name for name, _ in env.items() ^ self._env.items()} - {"PYTHONPATH"}
        return not any(name.startswith(READ_AT_START) for name in changed)

    def run(self, module, arguments, *, cwd, env, timeout):
        if self._server is None:
            self._start()
        self._connection.send((module, arguments, str(cwd), env, timeout))
        with ThreadPoolExecutor() as readers:
            stdout, stderr = readers.map(_read, [self._send_pipe(), self._send_pipe()])
        return subprocess.CompletedProcess(arguments, self._connection.recv(), stdout, stderr)

    def close(self):
        if self._server is not None:
            self._connection.close()
            self._server.communicate()
            self._server = None

    def _start(self):
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, str(SERVER), str(theirs.fileno())],
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,  # so that a child's sys.stdout is set up for a pipe
                pass_fds=[theirs.fileno()],
            )

    def _send_pipe(self):
        """Returns the end to read."""
        ours, theirs = os.pipe()
        send_handle(self._connection, theirs, self._server.pid)
        os.close(theirs)
        return ours


def _read(descriptor):
    with open(descriptor) as pipe:
        return pipe.read()
