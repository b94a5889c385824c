"""Hands its command line to the server and ends as the fork did, or else becomes a new Python."""

import os
import signal
import socket
import sys
from multiprocessing.connection import Connection
from multiprocessing.reduction import sendfds


def ask_server(address, arguments):
    """The fork's wait status, or None if only a new Python would do."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        sendfds(server, [0, 1, 2])
        with Connection(server.detach()) as connection:
            connection.send((arguments, os.getcwd(), dict(os.environ)))  # noqa: PTH109 - pathlib is slow to load
            return connection.recv()


if __name__ == "__main__":
    _, address, *arguments = sys.argv
    status = ask_server(address, arguments)
    if status is None:
        os.execv(sys.executable, [sys.executable, *arguments])
    if os.WIFSIGNALED(status):
        for handled_by_python in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(handled_by_python, signal.SIG_DFL)
        signal.raise_signal(os.WTERMSIG(status))
    sys.exit(os.WEXITSTATUS(status))
