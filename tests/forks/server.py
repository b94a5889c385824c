"""Loads the slow libraries once, and forks a child for each `python -m` that the client asks for.

It never imports cyclecheck or the doubles, and runs nothing itself, so every child starts clean.
"""

import gc
import os
import runpy
import signal
import sys
import tempfile
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle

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


def serve(client):
    """Returns only in a child, with its request."""
    while True:
        try:
            request = client.recv()
        except EOFError:
            sys.exit()
        stdout, stderr = recv_handle(client), recv_handle(client)
        child = os.fork()
        if not child:
            client.close()
            os.dup2(stdout, 1)
            os.dup2(stderr, 2)
        os.close(stdout)
        os.close(stderr)
        if not child:
            return request
        _, status = os.waitpid(child, 0)
        client.send(-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))


def run_module(module, arguments, cwd, env, seconds):
    signal.alarm(seconds)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.path[:0] = [cwd, *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    invalidate_caches()
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    del sys.path[0]  # this folder
    for name in PRELOADED:
        import_module(name)
    sys.meta_path.insert(0, HiddenLibraries())
    gc.freeze()  # or each child's collector would touch, and so copy, all that is loaded
    run_module(*serve(Connection(int(sys.argv[1]))))
