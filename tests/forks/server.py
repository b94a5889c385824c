"""Loads the slow libraries once, and forks a child for each `python -m` that a client asks for.

It never imports cyclecheck or the doubles, and runs nothing itself, so every child starts clean.
The children do share its hash seed.
"""

import atexit
import gc
import os
import runpy
import select
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from functools import partialmethod
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from multiprocessing.connection import Connection
from multiprocessing.reduction import recvfds

PRELOADED = (
    "pytest",
    "numpy",
    "onnx",
    "pandas",
    "jinja2",
    "matplotlib.style",
    "matplotlib.figure",
    "matplotlib.backends.backend_agg",
)
HIDDEN = ("numpy", "onnx", "pandas", "jinja2", "matplotlib")
NEED_NUMPY = ("onnx", "pandas", "matplotlib")

# How the variables begin that Python, libc or a preloaded library reads only as it starts.
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_", "MALLOC_", "HOME", "XDG_", "MPL", "OMP_")
APPLIED_BY_A_CHILD = {"PYTHONPATH", "PYTHONDONTWRITEBYTECODE"}
TIMEOUT = 600  # seconds


class HiddenLibraries:
    """Keeps each out of sys.modules until it is imported, so the order of imports still shows."""

    def __init__(self):
        self._modules = {library: {} for library in HIDDEN}
        for name in list(sys.modules):
            library = name.partition(".")[0]
            if library in HIDDEN:
                self._modules[library][name] = sys.modules.pop(name)

    def find_spec(self, name, path, target=None):
        if name not in self._modules:
            return None
        spec = PathFinder.find_spec(name)
        if spec.origin == self._modules[name][name].__file__:  # a project may shadow it
            spec.loader = self
        return spec

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        if module.__name__ in NEED_NUMPY:
            import_module("numpy")
        sys.modules.update(self._modules.pop(module.__name__))


def cache_templates(folder):
    """Compiling the report's templates would be a quarter of a little run."""
    jinja2 = import_module("jinja2")
    cache = jinja2.FileSystemBytecodeCache(folder)
    jinja2.Environment.__init__ = partialmethod(jinja2.Environment.__init__, bytecode_cache=cache)


def serve(listener):
    """Returns only in a child, with its request."""
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        streams = recvfds(client, 3)
        with Connection(client.detach()) as connection:
            arguments, cwd, env = connection.recv()
            status = None
            if can_fork(arguments, env):
                child = os.fork()
                if child == 0:
                    listener.close()
                    take_streams(streams)
                    return arguments, cwd, env
                _, status = os.waitpid(child, 0)
            for stream in streams:
                os.close(stream)
            with suppress(BrokenPipeError):  # a client that was killed
                connection.send(status)
    sys.exit()


def can_fork(arguments, env):
    changed = {name for name, _ in set(env.items()) ^ set(os.environ.items())} - APPLIED_BY_A_CHILD
    return arguments[:1] == ["-m"] and not any(name.startswith(READ_AT_START) for name in changed)


def take_streams(streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)


def run_module(arguments, cwd, env):
    signal.alarm(TIMEOUT)
    atexit.register(gc.freeze)  # the last collection would be a tenth of a little run
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.dont_write_bytecode = bool(env.get("PYTHONDONTWRITEBYTECODE"))
    given = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    sys.path[:] = [cwd, *dict.fromkeys([*given, *sys.path])]  # `site` lists a folder once
    invalidate_caches()
    _, module, *sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _, descriptor, folder = sys.argv
    del sys.path[0]  # which holds this file
    for name in PRELOADED:
        import_module(name)
    cache_templates(folder)
    sys.meta_path.insert(0, HiddenLibraries())
    gc.freeze()  # or each child's collector would touch, and so copy, all that is loaded
    run_module(*serve(socket.socket(fileno=int(descriptor))))
