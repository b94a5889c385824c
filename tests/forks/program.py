"""A program that does what `python -m` does, without the seconds that libraries take to load."""

import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).parent


@contextmanager
def forking_python(env):
    """Yields the program's path. It runs one module at a time, and passes no signal on."""
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        address, program = Path(folder, "socket"), Path(folder, "python")
        client = [sys.executable, "-I", "-S", str(HERE / "client.py"), str(address)]
        program.write_text(f'#!/bin/sh\nexec {shlex.join(client)} "$@"\n')
        program.chmod(0o755)
        listener.bind(str(address))
        listener.listen()
        with subprocess.Popen(
            [sys.executable, HERE / "server.py", str(listener.fileno()), folder],
            env={name: value for name, value in env.items() if name != "PYTHONPATH"},
            stdin=subprocess.PIPE,  # the server ends when this closes
            stdout=subprocess.PIPE,  # so that a fork's sys.stdout is set up for a pipe
            pass_fds=[listener.fileno()],
        ):
            listener.close()  # or clients would wait for a server that had died
            yield program
