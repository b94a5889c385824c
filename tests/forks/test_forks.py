"""A forked run must look like a new Python, or the tests that use one prove nothing."""

import signal

import pytest

LOOKS_AROUND = """
    import atexit, os, sys, tempfile

    def loaded():
        libraries = ("cyclecheck", "popart", "numpy", "onnx", "pandas", "matplotlib", "torch")
        return [name for name in libraries if name in sys.modules]

    print(__name__, sys.argv, sys.path, os.getcwd(), tempfile.gettempdir(), loaded())
    print(sys.stdout.encoding, sys.stdout.isatty(), sys.stdin.read(), sys.dont_write_bytecode)
    print([os.environ.get(name) for name in ("DOUBLE_STATE", "LEFT_BEHIND", "PYTHONPATH")])
    import popart
    print(loaded(), file=sys.stderr)
    os.environ["LEFT_BEHIND"] = "1"
    atexit.register(print, "at exit")
    sys.exit(3)
"""


def seen(result):
    return result.ret, result.outlines, result.errlines


def test_each_fork_sees_what_a_new_python_does(ipu_project):
    ipu_project.write("look.py", LOOKS_AROUND)
    expected = seen(ipu_project.python("-m", "look", "a b"))
    assert expected[0] == 3
    for _ in range(2):
        assert seen(ipu_project.module("look", "a b")) == expected


def test_popart_still_refuses_to_load_after_onnx(ipu_project):
    result = ipu_project.script("import onnx, popart")
    assert "popart must be imported before onnx" in result.stderr.str()


def test_a_signal_shows_in_the_status(project):
    assert project.script("import os; os.kill(os.getpid(), 9)").ret == -signal.SIGKILL
    assert project.script("raise KeyboardInterrupt").ret == -signal.SIGINT


def test_a_variable_that_python_reads_as_it_starts_takes_effect(project):
    project.env["PYTHONIOENCODING"] = "ascii"
    assert project.script("import sys; print(sys.stdout.encoding)").outlines == ["ascii"]


@pytest.mark.parametrize("name", ["mine", "pandas"])
def test_a_module_of_the_project_is_read_anew_and_comes_before_a_library(project, name):
    for word in ("old", "new"):
        project.write(f"{name}.py", f"print({word!r})")
        assert project.script(f"import {name}").outlines == [word]
