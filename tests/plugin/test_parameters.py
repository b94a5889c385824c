"""pytest's own parameters reach the families and the tables, from any worker."""

import csv
import enum
from types import SimpleNamespace

import numpy as np
import pytest

from cyclecheck import load_history, workloads
from cyclecheck.plugin.parameters import parameters_of


@pytest.mark.usefixtures("no_plots")
def test_the_cases_of_a_closure_are_named_and_so_are_those_that_are_absent(ipu_project):
    ipu_project.write_tests("""
        import numpy as np

        slow = pytest.param(9, marks=pytest.mark.skip("slow"))

        @pytest.mark.parametrize("data", [np.zeros(10**6)])
        @pytest.mark.parametrize("depth", [1, 2, 8, slow])
        def test_chain(cycle_session, depth, data):
            assert depth > 1, "boom"
            cycle_session(lambda builder: workloads.sin_chain(builder, depth=depth)).run()
    """)
    done = ipu_project.pytest("-n1", "-v")
    done.stdout.fnmatch_lines(
        "test_chain: depth=8 costs *x as much per batch as depth=2. "
        "depth=1 was not measured (failed: AssertionError: boom). "
        "depth=9 was not measured (skipped: slow)."
    )
    (run,) = ipu_project.runs()
    assert "depth=1 was not measured" in (run.folder / "index.html").read_text("utf-8")
    for name in ("summary.csv", "scaling.csv"):
        rows = csv.DictReader((run.folder / name).read_text().splitlines())
        cells = [(row["param.depth"], row["param.data"]) for row in rows]
        assert cells == [("2", "ndarray"), ("8", "ndarray")]
    assert list(load_history(run.folder.parent)["param.depth"]) == [2, 8]


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (True, True),
        (np.int64(3), 3),
        (np.float32(0.5), 0.5),
        (float("nan"), "nan"),
        (2**70, "int"),
        (enum.IntEnum("Mode", "FAST").FAST, "FAST"),
        ((2, 3), "2 3"),
        (list(range(99)), "list"),
        (workloads.matmul, "matmul"),
        ("x" * 999, "x" * 79 + "…"),
        ("\udcff", "\\udcff"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_parameter_is_stored_small_and_plain(given, stored):
    item = SimpleNamespace(callspec=SimpleNamespace(params={"p": given}))
    (value,) = parameters_of(item).values()
    assert (value, type(value)) == (stored, type(stored))
